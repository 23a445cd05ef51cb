"""Each client under 1,000 events a second, from 500 streams."""

import json
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import suppress
from http.client import IncompleteRead
from pathlib import Path

import psutil
from harness import GENRED, free_port, markdown

from genred.models import load_model

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.mosquitto import Broker
from support.publishing import Feed

STREAMS, SECONDS = 500, 15
GENRES = load_model("light").labels


def poll(url):
    """As the page does, until the server has gone."""
    version = ""
    with suppress(OSError, IncompleteRead):
        while True:
            with urllib.request.urlopen(f"{url}?since={version}") as response:
                version = json.load(response)["version"]
            time.sleep(0.5)


def under_load(*arguments, page=None):
    """The share of a core that a client uses, its memory, and how long it works on after the last event."""
    chance = random.Random(0)
    with Feed() as feed, tempfile.TemporaryFile() as log:
        client = psutil.Popen([*GENRED, *map(str, arguments), feed.endpoint], stdout=subprocess.DEVNULL, stderr=log)
        feed.await_subscriber()
        time.sleep(1)
        if page:
            threading.Thread(target=poll, args=(page,), daemon=True).start()
        genres = [chance.choice(GENRES) for _ in range(STREAMS)]
        started, cpu = time.monotonic(), sum(client.cpu_times()[:2])
        for number in range(2 * STREAMS * SECONDS):
            time.sleep(max(0, started + number / (2 * STREAMS) - time.monotonic()))
            stream = number % STREAMS
            fields = {"position": 1 + number // STREAMS / 2, "scores": {genre: chance.random() for genre in GENRES}}
            if chance.random() < 1 / 60:
                genres[stream] = chance.choice(GENRES)
                feed.change(f"s{stream}", genres[stream], **fields)
            if number // STREAMS == stream % (2 * SECONDS):  # a track for each stream: ten times the usual rate
                now = time.time()
                feed.track(f"s{stream}", started=now - 200, ended=now - 1, position=fields["position"])
            feed.hear(f"s{stream}", genres[stream], **fields)
        ended = time.monotonic()
        while client.cpu_percent(0.2) > 5:
            pass
        row = [f"{(sum(client.cpu_times()[:2]) - cpu) / SECONDS:.0%}", f"{client.memory_info().rss / 2**20:.0f}"]
        row.append(f"under {time.monotonic() - ended:.1f} s")
        client.terminate()
        client.wait()
        return row


with (
    tempfile.TemporaryDirectory() as scratch,
    Broker(Path(scratch)) as broker,
    socket.socket(type=socket.SOCK_DGRAM) as receiver,
):
    broker.start()
    receiver.bind(("127.0.0.1", 0))
    port = free_port()
    rows = [
        ["watch --json", *under_load("watch", "--json")],
        ["watch --exec", *under_load("watch", "--exec", "true")],
        ["web, with a page open", *under_load("web", "--listen", port, page=f"http://127.0.0.1:{port}/api/cards")],
        ["mqtt", *under_load("mqtt", "--broker", broker.url)],
        ["osc", *under_load("osc", "--to", receiver.getsockname()[1])],
        ["record", *under_load("record", "--db", f"{scratch}/live.db")],
    ]
    print(markdown(["Client", "Share of a core", "MB", "Idle after the last event"], rows))
