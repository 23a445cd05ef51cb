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
@click.option("--ca-file", metavar="F", help="Trust the CA certificates in this PEM file, not the system's.")
@click.option("--prefix", metavar="TOPIC", default="genred", help="The start of every state topic.")
@click.option("--discovery-prefix", metavar="TOPIC", default="homeassistant", help="Home Assistant's discovery prefix.")
@options.subscription
def mqtt(broker: str, ca_file: str | None, prefix: str, discovery_prefix: str, **subscription: Any) -> None:
    """Publish each stream's genre, tempo and mood to an MQTT broker, for Home Assistant and others.

    Values go to retained topics such as genred/DAEMON/STREAM/genre. Home Assistant finds each stream by MQTT discovery,
    as a device with a sensor for each value. Each ENDPOINT is the address of a daemon (`genred run`); the default is
    tcp://127.0.0.1:5577.

    \b
    Example:
      GENRED_MQTT_PASSWORD=secret genred mqtt --broker mqtt://genred@homeassistant.local:1883
    """
    import os
    from contextlib import closing

    with running.extra("mqtt"):
        from ..clients.mqtt import Bridge, make_topics

    topics = make_topics(prefix, discovery_prefix, [*subscription["endpoints"], *subscription["streams"]])
    password = os.environ.get("GENRED_MQTT_PASSWORD")
    with (
        running.subscribe(subscription) as subscriber,
        closing(Bridge(broker, topics, password=password, ca_file=ca_file)) as bridge,
    ):
        running.serve(subscriber, bridge.update)
