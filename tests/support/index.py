"""A package index on loopback, and a user who knows no other."""

import os
from contextlib import suppress

import psutil

from .http import Server

WHEEL = "/musicnn-0.1.0-py3-none-any.whl"
PAGE = "/simple/musicnn/"


class Index(Server):
    """It refuses until it is told otherwise. `env` has an empty cache and a folder of its own for temporary files."""

    def __init__(self, folder):
        super().__init__()
        self.cache, self.temporary = folder / "cache", folder / "temporary"
        self.temporary.mkdir()
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_"))} | {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": f"{self.url}/simple",
            "no_proxy": "127.0.0.1",
            "GENRED_CACHE": str(self.cache),
            "TMPDIR": str(self.temporary),
        }

    def serve(self, wheel):
        page = f'<!DOCTYPE html><a href="{WHEEL}">{WHEEL[1:]}</a>'.encode()
        self.routes |= {PAGE: lambda request: request.file(page, Content_Type="text/html"), WHEEL: wheel}

    def hang(self):
        self.routes[PAGE] = lambda request: request.pause()

    def trickle(self):
        def slowly(request):
            request.head(Content_Length=10**7)
            request.trickle(bytes(10**7), 20_000)

        self.serve(slowly)

    def asked(self, target=PAGE):
        return sum(request.target == target for request in self.requests)

    def leftovers(self):
        """The processes and files of a download."""
        found = [*self.temporary.iterdir(), *self.cache.rglob("*.partial")]
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if str(self.temporary) in " ".join(process.cmdline()):
                    found.append(process)
        return found
