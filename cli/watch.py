from . import options


def watch(
    endpoints: options.Endpoints = None,
    as_json: options.Json = False,
    stream: options.Streams = None,
    key: options.Key = None,
    server_key: options.ServerKeys = None,
) -> None:
    """Subscribe to daemons and show what they hear."""
    from ..clients.display import display

    with options.subscribe(endpoints, stream, key, server_key) as subscriber, display(as_json=as_json) as show:
        while True:
            show(subscriber.drain())
