"""The page's requests about the history. Each is answered in a thread, so that the disk never holds up the events."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from aiohttp import web

from ...common.excerpts import MEDIA_TYPE
from ...errors import GenredError, UsageError
from ..colours import Palette
from ..history.store import DAY
from . import corrections
from .history_view import HistoryView, NotRecordedError, StationName

_OVERVIEW_HOURS = ("0", "6", "24", "168")
_LONGEST_SECONDS = 8 * DAY
_MOST_PLAYS = 5000
_LAST_TIME = 1e11
_Result = TypeVar("_Result")


class HistoryRoutes:
    """`behind_proxy` turns corrections off, since the proxy's visitors could pass for this machine's."""

    def __init__(self, view: HistoryView | None, palette: Palette, *, behind_proxy: bool) -> None:
        self._given_view, self._palette, self._behind_proxy = view, palette, behind_proxy

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/history", self._overview),
            web.get("/api/station", self._station),
            web.get("/api/plays", self._plays),
            web.get("/api/excerpt", self._excerpt),
            web.post("/api/correction", self._correct),
        ]

    @property
    def _view(self) -> HistoryView:
        if not self._given_view:
            raise web.HTTPNotFound(text="start genred web with --history\n")
        return self._given_view

    async def _overview(self, request: web.Request) -> web.StreamResponse:
        if (hours := request.query.get("hours", "24")) not in _OVERVIEW_HOURS:
            raise web.HTTPBadRequest(text=f"hours is one of {', '.join(_OVERVIEW_HOURS)}\n")
        return self._coloured(await _read(self._view.overview, int(hours)))

    async def _station(self, request: web.Request) -> web.StreamResponse:
        start, end = _number(request.query, "from"), _number(request.query, "to")
        if not 0 < end - start <= _LONGEST_SECONDS:
            raise web.HTTPBadRequest(text=f"to is after from, by at most {_LONGEST_SECONDS // DAY} days\n")
        return self._coloured(await _read(self._view.station, _name(request.query), start, end))

    async def _plays(self, request: web.Request) -> web.StreamResponse:
        query = request.query
        start, end, most = _number(query, "from", 0), _number(query, "to", _LAST_TIME), _number(query, "most", 100)
        search = query.get("search", "")
        found = await _read(self._view.plays, _name(query), start, end, search, min(int(most), _MOST_PLAYS))
        return self._coloured(found | {"refusal": self._refusal(request), "keeps": bool(self._view.keep)})

    async def _excerpt(self, request: web.Request) -> web.StreamResponse:
        path = await _read(self._view.excerpt, _name(request.query), _number(request.query, "at"))
        # The policy stops another site from playing what a microphone heard.
        headers = {"Content-Type": MEDIA_TYPE, "Cross-Origin-Resource-Policy": "same-origin"}
        return web.FileResponse(path, headers=headers)

    async def _correct(self, request: web.Request) -> web.StreamResponse:
        if refusal := self._refusal(request) or corrections.why_not_own_page(request):
            raise web.HTTPForbidden(text=f"{refusal}\n")
        try:
            body = await request.json()
        except (ValueError, LookupError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise web.HTTPBadRequest(text="send a JSON object with daemon, stream, at and genre\n")
        wanted = _name(body), _number(body, "at"), _text(body, "genre")
        try:
            return web.json_response(await asyncio.to_thread(corrections.apply, self._view, *wanted))
        except GenredError as error:
            failures = {NotRecordedError: web.HTTPNotFound, UsageError: web.HTTPBadRequest}
            raise failures.get(type(error), web.HTTPServiceUnavailable)(text=f"{error}\n") from None

    def _refusal(self, request: web.Request) -> str | None:
        if self._behind_proxy:
            return "corrections are off with --allow-host; start a second genred web without it"
        return corrections.why_not_local(request)

    def _coloured(self, answer: dict[str, Any]) -> web.StreamResponse:
        colours = self._palette.colours(answer.pop("labels"))
        return web.json_response(answer | {"colours": colours})


async def _read(query: Callable[..., _Result], *arguments: object) -> _Result:
    try:
        return await asyncio.to_thread(query, *arguments)
    except NotRecordedError as error:
        raise web.HTTPNotFound(text=f"{error}\n") from None
    except GenredError as error:  # its message has a path, which is not for every reader
        logging.getLogger(__name__).warning("%s", error)
        raise web.HTTPServiceUnavailable(text="the history cannot be read\n") from None


def _name(values: Mapping[str, Any]) -> StationName:
    return StationName(_text(values, "daemon"), _text(values, "stream"))


def _text(values: Mapping[str, Any], key: str) -> str:
    if not isinstance(value := values.get(key), str):
        raise web.HTTPBadRequest(text=f"{key} must be text\n")
    return value.encode(errors="replace").decode()  # SQLite refuses half a surrogate pair


def _number(values: Mapping[str, Any], key: str, default: float | None = None) -> float:
    try:
        if 0 <= (number := float(values.get(key, default))) <= _LAST_TIME:
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise web.HTTPBadRequest(text=f"{key} must be a number from 0 to {_LAST_TIME:.0e}\n")
