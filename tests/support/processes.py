"""genred as a user runs it, and a subscriber that knows nothing but pyzmq and msgpack."""

import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import msgpack
import zmq

GENRED = [sys.executable, "-P", "-m", "genred.cli"]
# For tests that do not care about the model: it is quick, and needs no download.
LIGHT = ["--model", "light"]
ANY_PORT = ["--bind", "tcp://127.0.0.1:*"]


def genred(*arguments, code=0, **options):
    result = subprocess.run([*GENRED, *map(str, arguments)], capture_output=True, text=True, timeout=280, **options)
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == code, result.stderr
    return result


def refusal(*arguments, code, **options):
    """The one line that a refused command prints."""
    (line,) = genred(*arguments, code=code, **options).stderr.splitlines()
    return line


def json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def free_endpoint():
    return f"tcp://127.0.0.1:{free_port()}"


def eventually(condition, timeout=20):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Tap:
    """Keeps every event that it has read in `events`."""

    def __init__(self, endpoint, prefix=""):
        self.endpoint = endpoint
        self.events = []
        self.topics = []
        self.socket = zmq.Context.instance().socket(zmq.SUB)
        self.socket.linger = 0
        self.socket.subscribe(prefix)
        self.socket.connect(endpoint)

    def until(self, test=lambda event: True, timeout=30, **fields):
        """The next event that has these fields and passes the test."""
        deadline = time.monotonic() + timeout
        while self.socket.poll(max(0, int(1000 * (deadline - time.monotonic())))):
            topic, body = self.socket.recv_multipart()
            self.topics.append(topic.decode())
            self.events.append(event := msgpack.unpackb(body))
            if fields.items() <= event.items() and test(event):
                return event
        raise AssertionError(f"no event with {fields}; the last statuses were {self.seen(kind='status')[-4:]}")

    def ever(self, **fields):
        """Like `until`, but an event that was already read will do."""
        return next(iter(self.seen(**fields)), None) or self.until(**fields)

    def seen(self, **fields):
        return [event for event in self.events if fields.items() <= event.items()]


@contextmanager
def daemon(*arguments, endpoint=None, model="light", **options):
    """A daemon process and a tap that misses none of its events. The tap's `process` is the daemon.

    A `model` of None leaves the choice to the daemon.
    """
    tap = Tap(endpoint or free_endpoint())
    choice = ["--model", model] if model else []
    command = [*GENRED, "run", "--bind", tap.endpoint, "--wait-for-subscriber", *choice, *arguments]
    with tap.socket, running(command, **{"stdout": subprocess.DEVNULL} | options) as tap.process:
        yield tap
