"""CURVE keys, in ZeroMQ's own certificate files."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ..errors import UsageError


def generate(stem: Path) -> tuple[Path, Path]:
    """Write STEM.key, which may be handed out, and STEM.key_secret, which only its owner can read."""
    from zmq.auth import create_certificates

    from .storage import require_writable

    public, secret = (stem.with_name(f"{stem.name}.{suffix}") for suffix in ("key", "key_secret"))
    for path in (public, secret):
        require_writable(path)
        if path.exists():
            raise UsageError(f"{path} exists; choose another name, or remove it first")
    mask = os.umask(0o077)
    try:
        create_certificates(stem.parent, stem.name)
    finally:
        os.umask(mask)
    public.chmod(0o644)
    return public, secret


def _read(path: str | os.PathLike[str]) -> tuple[bytes, bytes | None]:
    from zmq.auth import load_certificate
    from zmq.utils import z85

    try:
        public, secret = load_certificate(os.fspath(path))
        if any(len(z85.decode(key)) != 32 for key in (public, secret or public)):
            raise ValueError(path)
    except OSError as error:
        raise UsageError(f"cannot read the key {path}: {error.strerror or 'no such file'}") from None
    except Exception:  # the parser and the decoder raise many kinds
        raise UsageError(f"{path} is not a key file; make one with `genred keygen`") from None
    return public, secret


def read_public(path: str | os.PathLike[str]) -> bytes:
    return _read(path)[0]


def read_pair(path: str | os.PathLike[str]) -> tuple[bytes, bytes]:
    public, secret = _read(path)
    if not secret:
        raise UsageError(f"{path} holds only a public key; give the .key_secret file")
    return public, secret


@dataclass(frozen=True)
class ServerKeys:
    secret: bytes = field(repr=False)
    allowed: frozenset[bytes]

    @classmethod
    def read(cls, key: Path | None, allow: Iterable[Path]) -> Self | None:
        """`allow` names clients' public key files, or folders of them."""
        files = [file for path in allow for file in (sorted(path.glob("*.key")) if path.is_dir() else [path])]
        if not key and not files:
            return None
        if not key or not files:
            raise UsageError("CURVE needs both the daemon's secret key (--key) and a client's public key (--allow)")
        return cls(read_pair(key)[1], frozenset(map(read_public, files)))
