from pathlib import Path
from typing import Annotated

import typer

from ..text import printable


def keygen(
    name: Annotated[Path, typer.Argument(metavar="NAME", help="Whose keys these are: `daemon`, `kitchen`.")],
) -> None:
    """Make a key pair, for a daemon or a client that talk across a network."""
    from ..keys import generate

    public, secret = generate(name)
    print(printable(f"{public}: the public key; copy it to the other end"))
    print(printable(f"{secret}: the secret key; it stays here"))
