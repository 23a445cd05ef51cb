"""Many streams for twenty minutes: Icecast, and HLS in TS, fMP4 and packed audio.

Half are healthy and a quarter suffer faults; the history of both is compared with what was sent. The last quarter
suffer the same faults, and also come, go and change their models at each reload.
"""

import argparse
import asyncio
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from harness import GENRED, free_port, markdown, radio_mp3
from stations import KINDS, Stations, hls_segments

from genred.clients import AsyncSubscriber, Prediction, Status
from genred.clients.history import queries, store
from genred.clients.history.recorder import recording

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--minutes", type=float, default=20)
parser.add_argument("--streams", type=int, default=64)
arguments = parser.parse_args()
GROUPS = {"good": arguments.streams // 2, "bad": arguments.streams // 4, "changing": arguments.streams // 4}
KIND_OF = {f"{group}{n}": KINDS[n % len(KINDS)] for group, count in GROUPS.items() for n in range(count)}
chance = random.Random(0)


def configure(path, port, endpoint):
    lines = [f'bind = "{endpoint}"']
    for name, kind in KIND_OF.items():
        source, model = f"http://127.0.0.1:{port}/{kind}/{name}", "light"
        if "changing" in name:
            if chance.random() < 0.1:
                continue
            source, model = source + "b" * (chance.random() < 0.1), chance.choice(["light", "plsa", "treeq"])
        lines.append(f'streams.{name} = {{ source = "{source}", model = "{model}" }}')
    path.write_text("\n".join(lines))


def booked_audio(path):
    """Each stream's seconds in the history that are neither outage nor unknown."""
    with store.open_history(path) as database:
        return {
            station.name: sum(
                span.end - span.start
                for span in queries.spans(database, station)
                if span.state not in ("outage", "unknown")
            )
            for station in queries.stations(database, (), None, None)
        }


def compare(sent, hops, booked):
    rows = []
    for group in ("good", "bad"):
        for kind in KINDS:
            names = [name for name in KIND_OF if name.startswith(group) and KIND_OF[name] == kind]
            errors = [100 * (booked[name] / sent[name] - 1) for name in names]
            unheard = max(sent[name] - hops[name] / 2 for name in names)
            total = 100 * (sum(booked[name] for name in names) / sum(sent[name] for name in names) - 1)
            rows.append([group, kind, f"{unheard:.1f}", f"{total:+.2f} %", f"{max(errors, key=abs):+.2f} %"])
    return markdown(["Streams", "Kind", "Most seconds unclassified", "History against sent", "Worst stream"], rows)


async def main(folder):
    radio_mp3(folder / "radio.mp3")
    segments = hls_segments(folder / "radio.mp3", folder)
    stations = Stations((folder / "radio.mp3").read_bytes(), segments)
    port, endpoint, config = free_port(), f"tcp://127.0.0.1:{free_port()}", folder / "genred.toml"
    await asyncio.start_server(stations.serve, "127.0.0.1", port)
    configure(config, port, endpoint)
    command = [*GENRED, "run", "--config", config, "--wait-for-subscriber"]
    daemon = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=(folder / "log").open("w"))
    hops, troubles, rows = Counter(), 0, []
    started = reloaded = time.monotonic()
    with recording(folder / "history.db", None) as recorder:
        async with AsyncSubscriber(endpoint) as subscriber:

            async def listen():
                recorder.update(events := await subscriber.drain(0.5))
                hops.update(event.stream for event in events if isinstance(event, Prediction))
                return [event for event in events if isinstance(event, Status) and "good" in event.stream]

            while len(rows) < 10 and daemon.poll() is None:
                for status in await listen():
                    troubles += any((status.dropped, status.missing, status.reconnects, status.errors, status.detail))
                now = time.monotonic()
                if now > reloaded + 20:
                    configure(config, port, endpoint)
                    if chance.random() < 0.2:
                        config.write_text("not toml")
                    daemon.send_signal(signal.SIGHUP)
                    reloaded = now
                    stations.injected["reload"] += 1
                if now > started + (len(rows) + 1) * arguments.minutes * 6:
                    usage = [(p.memory_info().rss, p.num_threads(), p.num_fds()) for p in (daemon, *daemon.children())]
                    memory, *counts = map(sum, zip(*usage, strict=True))
                    rows.append([f"{(now - started) / 60:.0f}", f"{memory / 2**20:.0f}", *counts])
            stations.is_hanging, until = True, time.monotonic() + 2 * segments.seconds
            while time.monotonic() < until:
                await listen()
    alive, asked = daemon.poll() is None, time.monotonic()
    daemon.terminate()
    code = daemon.wait(30)
    print(f"SIGTERM while every source hangs: exit code {code} after {time.monotonic() - asked:.2f} s\n")
    print(markdown(["Minute", "MB", "Threads", "Descriptors"], rows))
    print(compare(stations.sent, hops, booked_audio(folder / "history.db")))
    print(f"injected: {dict(stations.injected)}")
    print(f"healthy half: {troubles} troubled statuses, {subscriber.lost} events lost")
    log = (folder / "log").read_text()
    print(
        f"alive at the end: {alive}; log lines: {len(log.splitlines())}; internal errors: {log.count('internal error')}"
    )


with tempfile.TemporaryDirectory() as scratch:
    asyncio.run(main(Path(scratch)))
