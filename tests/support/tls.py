"""TLS for loopback servers."""

import ssl

import trustme

from .sound import write


def server_tls(folder, host="127.0.0.1"):
    """A server's context with a certificate for `host`, and the file of the new authority that issued it."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(host).configure_cert(context)
    return context, str(write(folder / "ca.pem", authority.cert_pem.bytes()))
