"""Which addresses stay on this machine."""

import ipaddress
import re

from ..errors import UsageError

LOOPBACK = "127.0.0.1"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_local_endpoint(endpoint: str) -> bool:
    """Whether only this machine can reach a ZeroMQ endpoint."""
    if endpoint.startswith("ipc://") and not endpoint.startswith("ipc://@"):
        return True
    if not (tcp := re.fullmatch(r"tcp://(.+):(\*|\d{1,5})", endpoint)) or (tcp[2] != "*" and int(tcp[2]) > 65535):
        raise UsageError(f"{endpoint!r} is not an endpoint; write it like tcp://127.0.0.1:5577 or ipc:///a/path")
    return is_loopback(tcp[1])


def split_address(address: str) -> tuple[str, int]:
    """The host and port of `HOST:PORT`, or of a bare port on loopback."""
    host, _, port = address.rpartition(":")
    if not port.isdecimal() or len(port) > 5 or int(port) > 65535 or "/" in host:
        raise UsageError(f"{address!r} is not an address; write it as PORT or HOST:PORT")
    return host.strip("[]") or LOOPBACK, int(port)


def is_expected_host(header: str, others: tuple[str, ...] = ()) -> bool:
    """Guards against DNS rebinding: a Host header must be an IP address, localhost, or one of `others`."""
    host = re.sub(r":\d+$", "", header).strip("[]").lower()
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host in (other.lower() for other in others)
    return True
