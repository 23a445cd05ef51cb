import ssl
import subprocess
from urllib.error import URLError
from urllib.request import urlopen

import pytest

from genred.common.tls import verifying_context
from support.http import Server
from support.needs import program


def test_a_private_authority_as_openssl_makes_it_is_trusted_only_when_given(tmp_path, monkeypatch):
    def certificate(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = [program("openssl"), "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *options]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    certificate("ca")
    certificate("server", "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1")
    serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    serving.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
    with Server({"/": "heard"}, tls=serving) as server:
        assert urlopen(server.url, context=verifying_context(str(tmp_path / "ca.pem"))).read() == b"heard"
        with pytest.raises(URLError, match="CERTIFICATE_VERIFY_FAILED"):
            urlopen(server.url, context=verifying_context())

        certificate("other")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))  # now it is the system's
        assert urlopen(server.url, context=verifying_context(str(tmp_path / "other.pem"))).read() == b"heard"
        with pytest.raises(URLError, match="CERTIFICATE_VERIFY_FAILED"):
            urlopen(server.url, context=verifying_context(str(tmp_path / "other.pem"), only=True))
