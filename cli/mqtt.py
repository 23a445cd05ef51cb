from typing import Any

import click

from . import options, running


@click.command()
@click.option(
    "--broker",
    metavar="URL",
    default="mqtt://127.0.0.1:1883",
    help="mqtt://[USER@]HOST:PORT, or mqtts:// for TLS. The password is $GENRED_MQTT_PASSWORD.",
)
@click.option("--ca-file", metavar="F", help="Trust these certificates instead of the system's.")
@click.option("--prefix", metavar="TOPIC", default="genred", help="Where states are published.")
@click.option("--discovery-prefix", metavar="TOPIC", default="homeassistant", help="Where Home Assistant looks.")
@options.subscription
def mqtt(broker: str, ca_file: str | None, prefix: str, discovery_prefix: str, **subscription: Any) -> None:
    """Bridge to MQTT. Each stream appears in Home Assistant as a device."""
    import os
    from contextlib import closing

    from ..common.system import start_logging

    with running.extra("mqtt"):
        from ..clients.mqtt import Bridge, make_topics

    topics = make_topics(prefix, discovery_prefix, [*subscription["endpoints"], *subscription["streams"]])
    with running.subscribe(subscription) as subscriber:
        start_logging()
        with closing(
            Bridge(broker, topics, password=os.environ.get("GENRED_MQTT_PASSWORD"), ca_file=ca_file)
        ) as bridge:
            running.serve(subscriber, bridge.update)
