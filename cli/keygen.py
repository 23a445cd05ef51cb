from pathlib import Path

import click

from ..common.text import printable
from . import options


@click.command()
@click.argument("name", type=options.PATH)
def keygen(name: Path) -> None:
    """Make a key pair, to encrypt events across a network.

    It writes NAME.key and NAME.key_secret. Make one pair for the daemon and one for each client.
    """
    from ..common.keys import generate

    public, secret = generate(name)
    print(printable(f"{public}: the public key; copy it to the other end"))
    print(printable(f"{secret}: the secret key; it stays here"))
