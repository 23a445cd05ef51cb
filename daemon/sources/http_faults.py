"""Messages for HTTP's errors. The libraries' own messages quote the address, which may hold a password or a token."""

import http.client
import traceback
from contextlib import suppress
from http import HTTPStatus

import urllib3
from urllib3.exceptions import DecodeError, HTTPError, InvalidHeader, ProxyError

from .connections import explain
from .retry import SourceError
from .transport import ICY_MARK

FAULTS = (HTTPError, OSError, http.client.HTTPException, ValueError)
_ADVICE = {
    401: "check the user name and password",
    403: "it refuses this listener; it may want a Referer or User-Agent header",
    404: "the station may be off air, or the address wrong",
}


def fault_of(error: BaseException) -> SourceError:
    """Explains an exception that is one of FAULTS."""
    chain = [error]
    while cause := chain[-1].__cause__ or chain[-1].__context__:
        chain.append(cause)
    for each in chain:
        # urllib3's frames hold their own exceptions, and such a cycle would keep the caller's decoder alive.
        traceback.clear_frames(each.__traceback__)
        if isinstance(each, SourceError):  # an earlier fault that was being handled
            chain = chain[: chain.index(each)]
            break
    if system_errors := [each for each in chain if isinstance(each, OSError)]:
        cause_text = explain(system_errors[0])
        return SourceError(f"the proxy: {cause_text}" if isinstance(error, ProxyError) else cause_text)
    if any(isinstance(each, http.client.IncompleteRead) for each in chain) or "ended prematurely" in str(error):
        return SourceError("the server closed the connection")
    if isinstance(error, DecodeError):
        return SourceError("the server's compressed answer is damaged")
    return SourceError("the address or the server's answer is not valid HTTP")


def refusal_of(response: urllib3.BaseHTTPResponse) -> SourceError:
    status = response.status
    if (
        status == HTTPStatus.UNAUTHORIZED
        and ICY_MARK in response.headers
        and "WWW-Authenticate" not in response.headers
    ):
        return SourceError("the station is off air: its SHOUTcast server has no source (ICY 401)")
    phrase = next((known.phrase for known in HTTPStatus if known == status), "")
    message = f"the server answered {status} {phrase}".strip() + (f"; {_ADVICE[status]}" if status in _ADVICE else "")
    retry_after = 0.0
    with suppress(InvalidHeader, ValueError, OverflowError):
        retry_after = urllib3.Retry().get_retry_after(response) or 0
    return SourceError(message, retry_after=retry_after)
