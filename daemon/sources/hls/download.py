"""Fetching and decrypting segments."""

import time
from http import HTTPStatus

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

from ..fetch import Fetcher
from ..retry import SourceError
from .playlists import Resource, Segment

LARGEST_SEGMENT = 32 << 20
_CHUNK = 65_536
_KEY_BYTES = 16
_SHORTEST_TIMEOUT = 0.5


class Downloader:
    """Keeps the latest key and initialisation section, which many segments share."""

    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        self._keys: dict[str, bytes] = {}
        self._inits: dict[Resource, bytes] = {}

    def forget(self) -> None:
        """Fetch the key and the initialisation section again, as a server may have replaced them in place."""
        self._keys, self._inits = {}, {}

    def download(self, segment: Segment, base: str, *, deadline: float) -> tuple[bytes, bytes]:
        """The initialisation section, if there is one, and the media."""
        if segment.key and segment.key.address not in self._keys:
            key = self._fetch(Resource(segment.key.address), base, deadline)
            if len(key) != _KEY_BYTES:
                raise SourceError("the HLS stream's key address gives something other than an AES-128 key")
            self._keys = {segment.key.address: key}
        if segment.init and segment.init not in self._inits:
            init = self._fetch(segment.init, base, deadline)
            is_clear = init[4:8] == b"ftyp" or len(init) % _KEY_BYTES
            self._inits = {segment.init: init if is_clear else self._decrypted(init, segment)}
        media = self._decrypted(self._fetch(segment.media, base, deadline), segment)
        return self._inits[segment.init] if segment.init else b"", media

    def _decrypted(self, data: bytes, segment: Segment) -> bytes:
        if not segment.key:
            return data
        decryptor = Cipher(algorithms.AES(self._keys[segment.key.address]), modes.CBC(segment.key.iv)).decryptor()
        unpadder = PKCS7(128).unpadder()
        try:
            return unpadder.update(decryptor.update(data) + decryptor.finalize()) + unpadder.finalize()
        except ValueError:
            raise SourceError("an HLS segment cannot be decrypted with its key") from None

    def _fetch(self, resource: Resource, base: str, deadline: float) -> bytes:
        offset, length = resource.span or (0, LARGEST_SEGMENT + 1)
        headers = {"range": f"bytes={offset}-{offset + length - 1}"} if resource.span else {}
        data = bytearray()
        with self._fetcher.open(resource.address, base=base, headers=headers, timeout=self._timeout(deadline)) as body:
            skip = 0 if body.status == HTTPStatus.PARTIAL_CONTENT else offset
            while len(data) < skip + length and (more := body.read(_CHUNK)):
                data += more
                if len(data) > LARGEST_SEGMENT:
                    raise SourceError(f"an HLS segment is larger than {LARGEST_SEGMENT >> 20} MB")
                if time.monotonic() > deadline and body.received != body.length:
                    raise SourceError("an HLS segment arrives more slowly than it plays")
                body.set_timeout(self._timeout(deadline))
        return bytes(data[skip : skip + length])

    def _timeout(self, deadline: float) -> float:
        return min(max(deadline - time.monotonic(), _SHORTEST_TIMEOUT), self._fetcher.timeout)
