from . import options


def watch(endpoints: options.Endpoints = None, as_json: options.Json = False, stream: options.Streams = None) -> None:
    """Subscribe to daemons and show what they hear."""
    from ..clients.display import display
    from ..clients.subscriber import Subscriber

    options.run_until_stopped()
    with Subscriber(endpoints or (), streams=stream or ()) as subscriber, display(as_json=as_json) as show:
        while True:
            show(subscriber.drain())
