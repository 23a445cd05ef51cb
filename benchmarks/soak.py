"""Fifty streams for twenty minutes. Half suffer resets, stalls, garbage and reloads; the rest must not notice."""

import argparse
import asyncio
import random
import signal
import socket
import struct
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from common import BYTES_A_SECOND, GENRED, free_port, markdown, radio_mp3

from genred.clients import AsyncSubscriber, Prediction, Status

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--minutes", type=float, default=20)
parser.add_argument("--streams", type=int, default=50)
arguments = parser.parse_args()
HALF = arguments.streams // 2
chance, injected, sent = random.Random(0), Counter(), Counter()
hanging = False


async def station(audio, reader, writer):
    with suppress(OSError, EOFError, asyncio.CancelledError):
        name = (await reader.readuntil(b"\r\n\r\n")).split()[1][1:].decode()
        writer.write(b"HTTP/1.0 200 OK\r\nicy-name: soak\r\n\r\n")
        due, offset = time.monotonic(), 0
        while not writer.is_closing():
            fault = chance.choice(["reset", "stall", "garbage"]) if "bad" in name and chance.random() < 0.005 else ""
            injected[fault] += 1
            if hanging or fault == "stall":
                await asyncio.sleep(60 if hanging else chance.uniform(2, 20))
                due = time.monotonic()
            elif fault == "reset":
                writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                break
            elif fault == "garbage":
                writer.write(chance.randbytes(chance.randint(100, 100_000)))
            writer.write(piece := audio[offset : offset + BYTES_A_SECOND // 10])
            offset = (offset + len(piece)) % len(audio)
            sent[name] += len(piece)
            due += len(piece) / BYTES_A_SECOND
            await asyncio.sleep(due - time.monotonic())
    writer.transport.abort()


def configure(path, port, endpoint):
    lines = [f'bind = "{endpoint}"', 'defaults.model = "light"']
    lines += [f'streams.good{n}.source = "http://127.0.0.1:{port}/good{n}"' for n in range(HALF)]
    for n in range(HALF):
        if chance.random() > 0.1:
            source, model = (
                f"http://127.0.0.1:{port}/bad{chance.random() < 0.1}",
                chance.choice(["light", "plsa", "treeq"]),
            )
            lines.append(f'streams.bad{n} = {{ source = "{source}", model = "{model}" }}')
    path.write_text("\n".join(lines))


async def main(folder):
    global hanging
    radio_mp3(folder / "radio.mp3")
    audio = (folder / "radio.mp3").read_bytes()
    port, endpoint, config = free_port(), f"tcp://127.0.0.1:{free_port()}", folder / "genred.toml"
    await asyncio.start_server(lambda reader, writer: station(audio, reader, writer), "127.0.0.1", port)
    configure(config, port, endpoint)
    command = [*GENRED, "run", "--config", config, "--wait-for-subscriber"]
    daemon = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=(folder / "log").open("w"))
    hops, troubles, rows = Counter(), 0, []
    started = reloaded = time.monotonic()
    async with AsyncSubscriber(endpoint) as subscriber:
        while len(rows) < 10 and daemon.poll() is None:
            for event in await subscriber.drain(1):
                if isinstance(event, Prediction):
                    hops[event.stream] += 1
                elif isinstance(event, Status) and "good" in event.stream:
                    troubles += bool(event.dropped or event.reconnects or event.health == "stalled")
            now = time.monotonic()
            if now > reloaded + 20:
                configure(config, port, endpoint)
                if chance.random() < 0.2:
                    config.write_text("not toml")
                daemon.send_signal(signal.SIGHUP)
                reloaded, injected["reload"] = now, injected["reload"] + 1
            if now > started + (len(rows) + 1) * arguments.minutes * 6:
                family = [daemon, *daemon.children()]
                totals = [
                    sum(each)
                    for each in zip(*((p.memory_info().rss, p.num_threads(), p.num_fds()) for p in family), strict=True)
                ]
                rows.append([f"{(now - started) / 60:.0f}", f"{totals[0] / 2**20:.0f}", *totals[1:]])
        hanging = True
        for _ in range(6):
            await asyncio.sleep(0.5)
            hops.update(event.stream for event in await subscriber.drain(0) if isinstance(event, Prediction))
    alive, asked = daemon.poll() is None, time.monotonic()
    daemon.terminate()
    code = daemon.wait(30)
    print(markdown(["Minute", "MB", "Threads", "Descriptors"], rows))
    short = max(sent[f"good{n}"] / BYTES_A_SECOND - hops[f"good{n}"] / 2 for n in range(HALF))
    print("injected:", {fault: count for fault, count in injected.items() if fault})
    print(
        f"healthy half: {troubles} troubled statuses, {subscriber.lost} events lost, at most {short:.2f} s unclassified"
    )
    print(f"other half: {sum(count for name, count in hops.items() if 'bad' in name)} hops")
    print(f"alive at the end: {alive}; log lines: {len((folder / 'log').read_text().splitlines())}")
    print(f"SIGTERM while every source hangs: exit code {code} after {time.monotonic() - asked:.2f} s")


with tempfile.TemporaryDirectory() as scratch:
    asyncio.run(main(Path(scratch)))
