"""The server for the page, the current state as JSON, and server-sent events."""

import asyncio
import logging
import signal
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import web

from ...common.addresses import is_expected_host, is_loopback, split_address
from ...errors import GenredError, UsageError
from ...protocol import Event, to_json
from ..colours import Palette
from ..history.store import NoHistoryError, open_history
from ..notices import describe_notices
from ..subscriber import AsyncSubscriber
from .cards import Cards
from .history_routes import HistoryRoutes
from .history_view import HistoryView

log = logging.getLogger(__name__)

MOST_EVENT_CLIENTS = 100
_MOST_BEHIND_BYTES = 8 << 20
_GATHER_SECONDS = 0.02
_STATIC = Path(__file__).parent / "static"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@dataclass(eq=False)
class _EventClient:
    """A reader of the server-sent events. `topics` are the prefixes that it wants."""

    request: web.Request
    topics: tuple[str, ...]
    waiting: bytearray = field(default_factory=bytearray)
    wake: asyncio.Event = field(default_factory=asyncio.Event)

    def send(self, data: bytes) -> None:
        self.waiting += data
        self.wake.set()
        if len(self.waiting) > _MOST_BEHIND_BYTES and self.request.transport:
            self.request.transport.abort()  # a browser reconnects, and starts from the current state


def _data(text: str) -> bytes:
    return f"data: {text}\n\n".encode()


def _check_paths(history: Path | None, keep: Path | None) -> None:
    """What is missing is no error, since the daemon and the recorder that make it may be starting at this moment."""
    if keep and not keep.exists():
        log.warning("there is no folder %s yet; `genred run --keep %s` makes it", keep, keep)
    elif keep and not keep.is_dir():
        raise UsageError(f"{keep} is not a folder; give --keep the one in which the daemon keeps excerpts")
    if history:
        try:
            with open_history(history):
                pass
        except NoHistoryError as error:
            log.warning("%s", error)


class Site:
    """The web server. It binds its port when it is made, so that `url` is known before it runs."""

    def __init__(
        self,
        address: str,
        *,
        hosts: Sequence[str] = (),
        insecure: bool = False,
        history: Path | None = None,
        keep: Path | None = None,
        streams: Sequence[str] = (),
    ) -> None:
        host, port = split_address(address)
        if not is_loopback(host) and not insecure:
            raise UsageError(f"anyone on the network could read the page at {address}; add --insecure if that is meant")
        if keep and not history:
            raise UsageError("excerpts are found by their plays, so --keep needs --history")
        _check_paths(history, keep)
        try:
            self._socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            raise GenredError(
                f"cannot serve on {address}: {str(error.strerror).partition(' (')[0]}; choose another with --listen"
            ) from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}/"
        own = () if is_loopback(host) else (host, socket.gethostname(), f"{socket.gethostname()}.local")
        self._hosts, self._has_history = (*hosts, *own), bool(history)
        self._cards = Cards(palette := Palette())
        self._history = HistoryRoutes(
            HistoryView(history, keep, streams) if history else None, palette, behind_proxy=bool(hosts)
        )
        self._event_clients: set[_EventClient] = set()

    def run(self, subscriber: AsyncSubscriber) -> None:
        """Until SIGINT or SIGTERM."""
        with suppress(asyncio.CancelledError):
            asyncio.run(self._serve(subscriber))

    async def _serve(self, subscriber: AsyncSubscriber) -> None:
        @web.middleware
        async def check_host(
            request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
        ) -> web.StreamResponse:
            if not is_expected_host(request.headers.get("Host", ""), self._hosts):
                raise web.HTTPMisdirectedRequest(text="genred does not answer to this host name; see --allow-host\n")
            return await handler(request)

        async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
            response.headers.update(_HEADERS)

        app = web.Application(middlewares=[check_host])
        app.on_response_prepare.append(add_headers)
        for name, handler in {"state": self._state, "events": self._stream, "cards": self._changed_cards}.items():
            app.router.add_get(f"/api/{name}", handler, allow_head=False)
        app.add_routes(self._history.routes())
        app.router.add_get("/", self._page)
        app.router.add_static("/static", _STATIC)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.2)
        await runner.setup()
        await web.SockSite(runner, self._socket).start()
        work = asyncio.create_task(self._follow(subscriber))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, work.cancel)
        try:
            await work
        finally:
            await runner.cleanup()

    async def _follow(self, subscriber: AsyncSubscriber) -> None:
        while True:
            self._cards.update(messages := await subscriber.drain())
            for text in describe_notices(messages):
                log.warning("%s", text)
            if self._event_clients:
                events = [
                    (message.topic, _data(to_json(message))) for message in messages if isinstance(message, Event)
                ]
                for client in self._event_clients:
                    client.send(b"".join(data for topic, data in events if topic.startswith(client.topics)))
            await asyncio.sleep(_GATHER_SECONDS)

    async def _page(self, _: web.Request) -> web.StreamResponse:
        return web.FileResponse(_STATIC / "index.html")

    async def _state(self, _: web.Request) -> web.StreamResponse:
        return web.json_response(self._cards.state())

    async def _changed_cards(self, request: web.Request) -> web.StreamResponse:
        """Pages poll, since a browser has six connections to a server, and each tab's stream would hold one."""
        changes = self._cards.since(request.query.get("since", ""))
        return web.json_response(changes | {"history": self._has_history})

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        if len(self._event_clients) >= MOST_EVENT_CLIENTS:
            raise web.HTTPServiceUnavailable(text=f"more than {MOST_EVENT_CLIENTS} clients\n")
        client = _EventClient(request, tuple(request.query.getall("topic", [""])))
        client.send(b"retry: 1000\n\n")
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
        self._event_clients.add(client)
        try:
            await response.prepare(request)
            while await client.wake.wait():
                client.wake.clear()
                data, client.waiting = client.waiting, bytearray()
                await response.write(data)
        except ConnectionError:
            pass
        finally:
            self._event_clients.discard(client)
        return response
