"""How genred verifies the servers that it connects to."""

import ssl

from ..errors import UsageError


def verifying_context(ca_file: str | None = None, *, only: bool = False) -> ssl.SSLContext:
    """Trusts the system's authorities and those in the PEM file `ca_file`, or `only` the file's if there is one."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError:
        raise UsageError(f"cannot read certificates from {ca_file}; give a PEM file") from None
    if ca_file and not only:
        context.load_default_certs()
    # From Python 3.13 on, this flag refuses an authority without key usage, such as plain `openssl req -x509` makes.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
