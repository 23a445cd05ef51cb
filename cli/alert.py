from typing import Any

import click

from . import options, running


@click.command()
@click.option(
    "--webhook", metavar="URL", help="Where to post. Or set $GENRED_WEBHOOK, or systemd's credential webhook."
)
@click.option("--after", metavar="S", type=float, default=30, help="Seconds that a fault must last before its alert.")
@click.option("--below", metavar="DBFS", type=float, default=-50, help="Music or speech under this level is a fault.")
@click.option("--ca-file", metavar="F", help="Also trust the CA certificates in this PEM file.")
@options.subscription
def alert(webhook: str | None, after: float, below: float, ca_file: str | None, **subscription: Any) -> None:
    """Post to a webhook when a stream has dead air or a daemon is lost, and again when that is over.

    A fault is silence, noise, too low a level, a stream that sends no audio, or a daemon that does not answer. Each
    message is JSON, which Slack's and Mattermost's incoming webhooks take as it is. Each ENDPOINT is the address of a
    daemon (`genred run`); the default is tcp://127.0.0.1:5577.

    \b
    Example:
      GENRED_WEBHOOK=https://chat.example.org/hooks/TOKEN genred alert --after 60
    """
    from ..clients.webhook_url import find_webhook, hide_from_ps

    if webhook:
        hide_from_ps(webhook)

    from contextlib import closing
    from functools import partial

    from ..clients.alerts import post_alerts
    from ..clients.faults import FaultFinder
    from ..clients.webhook import Webhook

    url = find_webhook(webhook, subscription["endpoints"])
    finder = FaultFinder(after=after, below=below, expected=subscription["streams"])
    with running.subscribe(subscription) as subscriber, closing(Webhook(url, ca_file=ca_file)) as hook:
        running.serve(subscriber, partial(post_alerts, finder, hook))
