"""Who may correct a play, and doing so in the history and the folder of excerpts."""

from aiohttp import web

from ...common.addresses import is_loopback
from ...common.excerpts import file_excerpt, genre_name
from ...errors import UsageError
from ..colours import NOT_GENRES
from ..history import schema
from ..history.correcting import correct, known_spelling
from ..history.store import open_history
from .history_view import HistoryView, StationName, require_play

_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip")


def why_not_local(request: web.Request) -> str | None:
    """None if a browser on this machine asked directly. A proxy connects from loopback too, so its traces count."""
    is_proxied = request.version < (1, 1) or any(name.lower().startswith(_PROXY_HEADERS) for name in request.headers)
    host = request.headers.get("Host", "")
    names_loopback = is_loopback(host) or is_loopback(host.rpartition(":")[0])
    if is_proxied or not names_loopback or not is_loopback(request.remote or ""):
        return "genres can be corrected only in a browser on the machine that runs genred web, with no proxy between"
    return None


def why_not_own_page(request: web.Request) -> str | None:
    """Against CSRF: a browser sets these headers itself, and cross-site JSON needs CORS, which is never granted."""
    is_own = (
        request.headers.get("Origin") == f"http://{request.headers.get('Host')}"
        and request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
        and request.content_type == "application/json"
    )
    return None if is_own else "corrections are accepted only from genred's own page"


def apply(view: HistoryView, name: StationName, at: float, text: str) -> dict[str, str | bool]:
    """If the excerpt cannot be filed, the history stays as it was."""
    if (genre := genre_name(text)) in (*NOT_GENRES, "music"):
        raise UsageError(f"genred uses {genre!r} for what has no genre; choose another name")
    with open_history(view.path) as database:  # opening it to write would make a history where one has gone
        require_play(database, name, at)
    with open_history(view.path, write=True) as database, schema.transaction(database):
        play = require_play(database, name, at)
        genre = known_spelling(database, play, genre)
        play = correct(database, play, genre)
        excerpt = view.excerpt_of(name, play)
        if view.keep and excerpt:
            file_excerpt(view.keep, excerpt, genre)
    return {"genre": genre, "filed": bool(excerpt)}
