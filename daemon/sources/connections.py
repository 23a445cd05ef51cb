"""What HTTP and RTSP share: verified TLS, redirects, Basic logins, and error messages that never quote an address."""

import base64
import os
import socket
import ssl
from contextlib import suppress
from functools import lru_cache

from ...common.tls import verifying_context

MOST_REDIRECTS = 10
REDIRECTS = (301, 302, 303, 307, 308)
# SHOUTcast gives a browser's user agent its status page.
USER_AGENT = "genred"
_UNKNOWN_ISSUER = (20, 21)  # OpenSSL's verification codes
_OUTDATED_TLS = ("HANDSHAKE_FAILURE", "UNSUPPORTED_PROTOCOL", "PROTOCOL_VERSION", "KEY_TOO_SMALL", "LEGACY")
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")


def tls_context(ca_file: str) -> ssl.SSLContext:
    """Trusts the system's authorities and those in `ca_file`. Sources share it, since those take megabytes."""
    return _tls_context(ca_file, os.path.getmtime(ca_file) if ca_file else 0)


@lru_cache(maxsize=16)
def _tls_context(ca_file: str, _modified: float) -> ssl.SSLContext:
    context = verifying_context()
    if ca_file:
        context.load_verify_locations(ca_file)
    return context


def basic_authorization(username: str, password: str) -> str:
    """The value of an Authorization header (RFC 7617)."""
    return "Basic " + base64.b64encode(f"{username}:{password}".encode(errors="surrogateescape")).decode()


def hang_up(connection: socket.socket) -> None:
    """Wake whichever thread is reading. SSLSocket's own shutdown would discard the TLS state that it is using."""
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


def explain(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        cure = "a private CA needs --ca-file"
        if error.verify_code in _UNKNOWN_ISSUER:
            cure = "it omits its intermediate certificate or has a private CA; give that certificate to --ca-file"
        elif "self" not in error.verify_message:
            cure = "check the address and this machine's clock, or tell the server's owner"
        return f"the server's certificate is refused ({error.verify_message.rstrip('.')}); {cure}"
    if isinstance(error, ssl.SSLError):
        reason = getattr(error, "reason", None) or "the server closed the connection"
        if any(sign in reason for sign in _OUTDATED_TLS):
            return "TLS failed: the server offers only outdated ciphers; tell its owner, or connect without TLS"
        if any(sign in reason for sign in _NOT_TLS):
            return "the server does not speak TLS on this port; leave the s out of the scheme"
        return f"TLS failed ({reason})"
    if isinstance(error, TimeoutError):
        return "no audio is arriving"
    if isinstance(error, socket.gaierror):
        return "the server's name cannot be resolved"
    return error.strerror.lower() if error.strerror else "the server closed the connection"
