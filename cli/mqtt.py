from typing import Annotated

import typer

from . import options


def mqtt(
    endpoints: options.Endpoints = None,
    broker: Annotated[
        str,
        typer.Option(
            metavar="URL",
            help="`mqtt://[USER@]HOST:PORT`, or `mqtts://` for TLS. The password is `$GENRED_MQTT_PASSWORD`.",
        ),
    ] = "mqtt://127.0.0.1:1883",
    ca_file: Annotated[
        str | None, typer.Option(metavar="F", help="Trust these certificates instead of the system's.")
    ] = None,
    prefix: Annotated[str, typer.Option(metavar="TOPIC", help="Where states are published.")] = "genred",
    discovery_prefix: Annotated[
        str, typer.Option(metavar="TOPIC", help="Where Home Assistant looks.")
    ] = "homeassistant",
    stream: options.Streams = None,
    key: options.Key = None,
    server_key: options.ServerKeys = None,
) -> None:
    """Bridge to MQTT. Each stream appears in Home Assistant as a device."""
    import os
    from contextlib import closing

    from ..system import start_logging

    with options.extra("mqtt"):
        from ..clients.mqtt import Bridge, make_topics

    topics = make_topics(prefix, discovery_prefix, [*(endpoints or ()), *(stream or ())])
    with options.subscribe(endpoints, stream, key, server_key) as subscriber:
        start_logging()
        with closing(
            Bridge(broker, topics, password=os.environ.get("GENRED_MQTT_PASSWORD"), ca_file=ca_file)
        ) as bridge:
            options.serve(subscriber, bridge.update)
