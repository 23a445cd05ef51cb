"""Real-time MP3 streams from Icecast on loopback: lost hops, latency, memory, and the CPU of each process.

Every listener joins its mount before the first byte is sent, so all of them get the same bytes. One more listener on
each mount notes, by the kernel's clock, when each byte arrived. Latency runs from the arrival of the byte that lets the
decoder finish a hop to the receipt of that hop's event by a subscriber. Latency and CPU leave out the first 30 s,
in which every stream starts at once; lost hops do not.
"""

import argparse
import select
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import msgpack
import numpy as np
import psutil
import zmq
from harness import BYTES_A_SECOND, GENRED, free_port, markdown, radio_mp3

from genred.audio.decode import Decoder

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.icecast import Icecast

SO_TIMESTAMP = 29
SEND_SECONDS = 0.05
SETTLING_SECONDS = 30


def completing_bytes(audio):
    """For each hop, how many bytes the decoder must have had."""
    state, needed = SimpleNamespace(offset=0), []

    def read(_):
        piece = audio[state.offset : state.offset + 104]
        state.offset += len(piece)
        return piece

    for hops in Decoder(hops_at_once=1).decode(SimpleNamespace(read=read)):
        needed += [state.offset] * len(hops)
    return np.array(needed)


def listen_to(icecast, mount):
    probe = socket.create_connection(("127.0.0.1", icecast.port))
    probe.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
    probe.sendall(f"GET /{mount} HTTP/1.0\r\n\r\n".encode())
    assert probe.recv(4096).endswith(b"\r\n\r\n")
    return probe


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def run(model, streams, seconds, audio, needed):
    mounts, endpoint = min(streams, 50), f"tcp://127.0.0.1:{free_port()}"
    with Icecast() as icecast, zmq.Context() as context, context.socket(zmq.SUB) as events:
        icecast.start()
        sources = [icecast.connect_source(f"m{mount}", "audio/mpeg") for mount in range(mounts)]
        probes = [listen_to(icecast, f"m{mount}") for mount in range(mounts)]
        stations = [f"s{n}={icecast.url}/m{n % mounts}" for n in range(streams)]
        command = [*GENRED, "run", "--model", model, "--bind", endpoint, *stations]
        daemon = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        icecast.callback(daemon.kill)
        events.rcvhwm = events.linger = 0
        events.subscribe("prediction/")
        events.connect(endpoint)
        server = psutil.Process(icecast.process.pid)
        while server.num_fds() < streams + 2 * mounts:
            time.sleep(0.1)
        time.sleep(1)
        parties = [[daemon, *daemon.children()], [server], [psutil.Process()]]
        poller, mount_of = select.epoll(), {probe.fileno(): mount for mount, probe in enumerate(probes)}
        for descriptor in (*mount_of, events.fileno()):
            poller.register(descriptor, select.EPOLLIN)
        sent, arrivals, heard = [0] * mounts, [[(0, 0.0)] for _ in range(mounts)], []
        started, next_send, cpu = time.time(), 0.0, None
        while (now := time.time() - started) < seconds + 2:
            if next_send <= now < seconds:
                next_send = now + SEND_SECONDS
                for mount, source in enumerate(sources):  # their hops are spread over the half second
                    due = int(max(0, now - mount / mounts / 2) * BYTES_A_SECOND)
                    source.sendall(audio[sent[mount] : due])
                    sent[mount] = due
            if cpu is None and now > SETTLING_SECONDS:
                cpu = list(map(cpu_seconds, parties))
            for descriptor, _ in poller.poll(max(0.001, next_send - now)):
                if (mount := mount_of.get(descriptor)) is not None:
                    data, ((_, _, stamp),), *_ = probes[mount].recvmsg(1 << 16, 64)
                    arrivals[mount].append(
                        (arrivals[mount][-1][0] + len(data), np.dot(struct.unpack("ll", stamp), (1, 1e-6)))
                    )
            while events.get(zmq.EVENTS):
                events.recv()
                heard.append((events.recv(), time.time()))
        shares = [
            (cpu_seconds(party) - before) / (seconds - SETTLING_SECONDS)
            for party, before in zip(parties, cpu, strict=True)
        ]
        megabytes = sum(process.memory_info().rss for process in parties[0]) / 2**20
        for probe in probes:
            probe.close()
    completed = []
    for counts, times in (np.transpose(log) for log in arrivals):
        completed.append(times[np.searchsorted(counts, needed[needed <= counts[-1]])])
    latencies, received = [], 0
    for body, at in heard:
        event = msgpack.unpackb(body)
        times, hop = completed[int(event["stream"][1:]) % mounts], round(2 * event["position"]) - 1
        if hop < len(times):
            received += 1
            if times[hop] > started + SETTLING_SECONDS:
                latencies.append(at - times[hop])
    lost = sum(len(completed[n % mounts]) for n in range(streams)) - received
    timing = [f"{1000 * value:.0f} ms" for value in np.quantile(latencies, [0.5, 0.99])]
    return [
        f"`{model}`",
        streams,
        f"{seconds / 60:g}",
        lost,
        *timing,
        f"{megabytes:.0f}",
        *(f"{share:.1%}" for share in shares),
    ]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("runs", nargs="*", default=["light:1:1", "light:500:10"], metavar="MODEL:STREAMS:MINUTES")
runs = [
    (model, int(streams), 60 * float(minutes))
    for model, streams, minutes in (text.split(":") for text in parser.parse_args().runs)
]
with tempfile.TemporaryDirectory() as folder:
    length = radio_mp3(path := Path(folder) / "radio.mp3")
    audio = path.read_bytes() * int(1 + max(seconds for *_, seconds in runs) / length)
needed = completing_bytes(audio)
look_ahead = needed[4:] / BYTES_A_SECOND - np.arange(5, len(needed) + 1) / 2
print(f"look-ahead: {1000 * np.median(look_ahead):.0f} ms, at most {1000 * look_ahead.max():.0f}\n")
headings = [
    "Model",
    "Streams",
    "Minutes",
    "Hops lost",
    "Median latency",
    "99 %",
    "MB",
    "Daemon, of a core",
    "Icecast",
    "Harness",
]
print(markdown(headings, [run(*each, audio, needed) for each in runs]))
