"""The control socket, at both ends. Requests and replies are JSON objects over ZeroMQ IPC."""

import errno
import json
import os
import socket
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import zmq

from ..errors import GenredError

COMMANDS = ("status", "reload")
LARGEST_REQUEST = 1024
_MOST_AT_ONCE = 16


def _folders() -> list[Path]:
    """Where sockets go, best first. systemd gives a unit a folder; a login session has one too."""
    named = [os.environ.get("GENRED_RUNTIME"), os.environ.get("RUNTIME_DIRECTORY", "").partition(":")[0]]
    session = os.environ.get("XDG_RUNTIME_DIR")
    folders = [
        *filter(None, named),
        *([f"{session}/genred"] if session else []),
        f"{tempfile.gettempdir()}/genred-{os.getuid()}",
    ]
    return list(map(Path, folders[:1] if named[0] else folders))


def _is_private(folder: Path) -> bool:
    status = folder.lstat()
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077


def parse_request(data: bytes) -> str:
    """The command. Raises GenredError for anything else."""
    with suppress(ValueError, RecursionError):
        request = json.loads(data) if len(data) <= LARGEST_REQUEST else None
        if isinstance(request, dict) and request.get("command") in COMMANDS:
            return str(request["command"])
    raise GenredError(
        f"a request is a JSON object of at most {LARGEST_REQUEST} bytes with the command status or reload"
    )


class Request(NamedTuple):
    command: str
    sender: list[bytes]


class ControlServer:
    """Its socket is named after the run, so daemons never collide, in a folder that only its user can enter."""

    def __init__(self, context: "zmq.Context[zmq.Socket[bytes]]", run: str) -> None:
        self.socket = context.socket(zmq.ROUTER)
        self.socket.linger, self.socket.maxmsgsize = 0, LARGEST_REQUEST
        self.socket.sndhwm = self.socket.rcvhwm = _MOST_AT_ONCE
        self.path: Path | None = None
        for folder in _folders():
            with suppress(OSError, zmq.ZMQError):
                folder.mkdir(0o700, exist_ok=True)
                if _is_private(folder):
                    self.socket.bind(f"ipc://{folder / run}.sock")
                    self.path = folder / f"{run}.sock"
                    self.path.chmod(0o600)
                    break

    def requests(self) -> Iterator[Request]:
        for _ in range(_MOST_AT_ONCE):
            if not self.socket.poll(0):
                return
            *sender, data = self.socket.recv_multipart()
            try:
                yield Request(parse_request(data), sender)
            except GenredError as error:
                self.reply(Request("", sender), {"error": str(error)})

    def reply(self, request: Request, answer: dict[str, Any]) -> None:
        self.socket.send_multipart([*request.sender, json.dumps(answer).encode()])

    def close(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)


def is_listening(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        return probe.connect_ex(path) not in (errno.ECONNREFUSED, errno.ENOENT, errno.ENOTSOCK)


def running_daemons() -> list[Path]:
    """The control sockets of this user's daemons, and of the system's if this user may open them."""
    folders = [folder for folder in _folders() if folder.is_dir() and _is_private(folder)]
    if "GENRED_RUNTIME" not in os.environ:
        folders += Path("/run").glob("genred*")
    found = []
    for path in {path for folder in folders if os.access(folder, os.R_OK | os.X_OK) for path in folder.glob("*.sock")}:
        if is_listening(str(path)):
            found.append(path)
        else:
            with suppress(OSError):
                path.unlink()  # left by a daemon that was killed
    return sorted(found)


def ask(path: Path, command: str, timeout: float) -> dict[str, Any]:
    client: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.REQ)
    with client:
        client.linger = 0
        client.connect(f"ipc://{path}")
        client.send(json.dumps({"command": command}).encode())
        if not client.poll(int(1000 * timeout)):
            raise GenredError(f"the daemon at {path} did not answer within {timeout:g} s; see its log")
        answer: dict[str, Any] = json.loads(client.recv())
    return answer
