"""Basic and Digest authentication (RFC 7617 and RFC 7616)."""

import hashlib
import re
import secrets

from ..connections import basic_authorization
from ..retry import SourceError

_HASHES = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}
_PARAMETER = re.compile(r'([\w-]+) *= *(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))')
_NEXT_CHALLENGE = re.compile(r"(?i), *(?=(?:basic|digest) +[\w-]+ *=)")


class Login:
    """Sends nothing until it is challenged, and prefers Digest, which keeps the password off the wire."""

    def __init__(self, username: str = "", password: str = "") -> None:
        self._username, self._password = username, password
        self._basic = False
        self._digest: dict[str, str] | None = None
        self._nonce_count = 0

    def accept(self, headers: list[str]) -> None:
        """Take up the best challenge in a response's WWW-Authenticate headers."""
        if not (self._username or self._password):
            raise SourceError("the server wants a username and password (401); put user:password@ in the URL")
        for challenge in (each for header in headers for each in _NEXT_CHALLENGE.split(header)):
            scheme, _, rest = challenge.partition(" ")
            fields = {
                name.lower(): re.sub(r"\\(.)", r"\1", quoted) or bare for name, quoted, bare in _PARAMETER.findall(rest)
            }
            if scheme.lower() == "digest" and fields.get("algorithm", "MD5").upper() in _HASHES:
                self._digest, self._nonce_count = fields, 0
                return
            self._basic |= scheme.lower() == "basic"
        if not self._basic and self._digest is None:
            raise SourceError("the server wants a kind of login that is not supported (401); allow Digest or Basic")

    def headers(self, method: str, url: str) -> dict[str, str]:
        if self._digest is not None:
            return {"Authorization": f"Digest {self._answer(self._digest, method, url)}"}
        if self._basic:
            return {"Authorization": basic_authorization(self._username, self._password)}
        return {}

    def _answer(self, challenge: dict[str, str], method: str, url: str) -> str:
        def digest(*parts: str) -> str:
            data = ":".join(parts).encode(errors="surrogateescape")
            return hashlib.new(_HASHES[challenge.get("algorithm", "MD5").upper()], data).hexdigest()

        realm, nonce = challenge.get("realm", ""), challenge.get("nonce", "")
        quoted = {"username": self._username, "realm": realm, "nonce": nonce, "uri": url}
        bare = {"algorithm": challenge["algorithm"]} if "algorithm" in challenge else {}
        nonces = [nonce]
        if "auth" in re.split(r"[ ,]+", challenge.get("qop", "")):
            self._nonce_count += 1
            quoted["cnonce"] = secrets.token_hex(8)
            bare |= {"qop": "auth", "nc": f"{self._nonce_count:08x}"}
            nonces += [bare["nc"], quoted["cnonce"], "auth"]
        quoted["response"] = digest(digest(self._username, realm, self._password), *nonces, digest(method, url))
        if "opaque" in challenge:
            quoted["opaque"] = challenge["opaque"]
        fields = {name: _quoted(value) for name, value in quoted.items()} | bare
        return ", ".join(f"{name}={value}" for name, value in fields.items())


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", re.sub(r"[\r\n]", "", text)) + '"'
