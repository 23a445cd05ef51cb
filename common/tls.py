"""How genred verifies the servers that it connects to."""

import ssl


def verifying_context(only_from: str | None = None) -> ssl.SSLContext:
    """Trusts the system's authorities, or only those in the PEM file `only_from`."""
    context = ssl.create_default_context(cafile=only_from)
    # From Python 3.13 on, this flag refuses an authority without key usage, such as plain `openssl req -x509` makes.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
