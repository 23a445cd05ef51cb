"""Posts JSON to a webhook from a thread of its own: in order, and with retries and exponential backoff."""

import json
import logging
import ssl
import threading
import time
import urllib.request
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote

import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader, LocationParseError
from urllib3.util import Url

from ..common.tls import verifying_context
from ..errors import UsageError

log = logging.getLogger(__name__)

MOST_WAITING = 1000
_TIMEOUT_SECONDS = 10.0
_FIRST_DELAY, _LONGEST_DELAY, _LONGEST_RETRY_AFTER = 1.0, 60.0, 600.0
_LAST_SECONDS = 3.0
# These HTTP statuses blame the message itself, so retrying it for ever would block the queue.
_BAD_MESSAGE, _TRIES_OF_A_BAD_MESSAGE = (400, 413, 415, 422), 3


class _Failure(NamedTuple):
    cause: str
    status: int = 0
    retry_after: float = 0.0


class Webhook:
    """When MOST_WAITING messages wait, the oldest is dropped. Of the URL, only the host is ever logged."""

    def __init__(self, url: Url, *, ca_file: str | None = None) -> None:
        self._host, self._url = url.host, url._replace(auth=None, fragment=None).url
        login = urllib3.make_headers(basic_auth=url.auth and unquote(url.auth), basic_auth_encoding="utf-8")
        self._headers = {"Content-Type": "application/json", "User-Agent": "genred", **login}
        self._pool = _pool_for(url, ca_file)
        self._waiting: deque[bytes] = deque(maxlen=MOST_WAITING)
        self._is_sending = False
        self._dropped = 0
        self._changed = threading.Condition()
        self._closing = threading.Event()
        threading.Thread(target=self._work, name="webhook", daemon=True).start()

    def post(self, message: dict[str, Any]) -> None:
        with self._changed:
            if len(self._waiting) == MOST_WAITING:
                if not self._dropped:
                    log.warning("%d alerts wait for %s; dropping the oldest", MOST_WAITING, self._host)
                self._dropped += 1
            self._waiting.append(json.dumps(message).encode())
            self._changed.notify_all()

    def close(self) -> None:
        """Give the queued messages a last try."""
        self._closing.set()
        with self._changed:
            if not self._changed.wait_for(lambda: not self._waiting and not self._is_sending, _LAST_SECONDS):
                log.warning("alerts that never reached %s: %d", self._host, len(self._waiting) + self._is_sending)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                body, self._is_sending = self._waiting.popleft(), True
            self._deliver(body)
            with self._changed:
                self._is_sending = False
                if self._dropped and not self._waiting:
                    log.warning("alerts that were dropped while they waited for %s: %d", self._host, self._dropped)
                    self._dropped = 0
                self._changed.notify_all()

    def _deliver(self, body: bytes) -> None:
        delay, refusals, logged = _FIRST_DELAY, 0, ""
        while failure := self._try(body):
            refusals += failure.status in _BAD_MESSAGE
            if refusals == _TRIES_OF_A_BAD_MESSAGE:
                log.error("gave up an alert to %s: %s", self._host, failure.cause)
                return
            if failure.cause != logged:
                log.warning("cannot post to %s: %s; still trying", self._host, logged := failure.cause)
            if self._closing.is_set():
                time.sleep(_FIRST_DELAY)
            self._closing.wait(max(delay, min(failure.retry_after, _LONGEST_RETRY_AFTER)))
            delay = min(2 * delay, _LONGEST_DELAY)
        if logged:
            log.info("%s takes alerts again", self._host)

    def _try(self, body: bytes) -> _Failure | None:
        try:
            # A redirect could lead the alert anywhere. The answer's body is of no use, and might never end.
            response = self._pool.urlopen(
                "POST", self._url, body=body, headers=self._headers, redirect=False, preload_content=False
            )
        except (HTTPError, OSError, ValueError) as error:
            return _Failure(_cause_of(error))
        response.close()
        if 200 <= response.status < 300:
            return None
        retry_after = 0.0
        with suppress(InvalidHeader, ValueError, OverflowError):
            retry_after = urllib3.Retry().get_retry_after(response) or 0
        advice = ", so check the URL" if response.status in (301, 302, 307, 308, 401, 403, 404, 405, 410) else ""
        return _Failure(f"it answered {response.status}{advice}", response.status, retry_after)


def _pool_for(url: Url, ca_file: str | None) -> urllib3.PoolManager:
    context = verifying_context(ca_file)
    options: dict[str, Any] = {"ssl_context": context, "timeout": _TIMEOUT_SECONDS, "retries": False}
    address = urllib.request.getproxies().get(str(url.scheme))
    if not address or urllib.request.proxy_bypass(str(url.netloc)):
        return urllib3.PoolManager(**options)
    try:
        proxy = urllib3.util.parse_url(address if "://" in address else f"http://{address}")
        login = urllib3.make_headers(proxy_basic_auth=proxy.auth and unquote(proxy.auth))
        return urllib3.ProxyManager(proxy.url, proxy_headers=login, **options)
    except (LocationParseError, ValueError):
        raise UsageError(f"{url.scheme}_proxy is not usable; write it like http://proxy.example.org:3128") from None


def _cause_of(error: BaseException) -> str:
    """urllib3's own messages quote the URL, so the words come from the system's error behind them."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({cause.verify_message}); see --ca-file"
    if isinstance(cause, ssl.SSLError):
        return "TLS failed"
    if isinstance(cause, TimeoutError):
        return "it did not answer in time"
    return cause.strerror.lower() if isinstance(cause, OSError) and cause.strerror else "it gave no valid answer"
