from pathlib import Path

import click

from ..common.text import printable
from . import options


@click.command()
@click.argument("name", type=options.PATH)
def keygen(name: Path) -> None:
    """Make a key pair for a daemon or a client, to talk across a network. NAME is, say, `daemon` or `kitchen`."""
    from ..common.keys import generate

    public, secret = generate(name)
    print(printable(f"{public}: the public key; copy it to the other end"))
    print(printable(f"{secret}: the secret key; it stays here"))
