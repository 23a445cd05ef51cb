"""Live HLS streams from one host over TLS on loopback: lost hops, memory, and the CPU of each process.

The streams are AAC at 96 kb/s, a third each in MPEG-TS, fMP4 and packed audio. A hop is lost if a playlist offered its
audio and no prediction came for it. The stations go off air at the end, so that the daemon can finish what was offered.
"""

import argparse
import asyncio
import ssl
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
import trustme
import zmq.asyncio
from harness import GENRED, free_port, markdown, radio_mp3
from stations import HLS_KINDS, Stations, hls_segments

from genred.common.units import HOP_SECONDS

# CPU is counted from then on, when every stream has started and played its three opening segments.
SETTLING_SECONDS = 15
# The decoder and the resampler hold back this much of a stream that has not ended.
HELD_SECONDS = 0.1


def cpu_seconds(daemon):
    """The daemon's, with its workers and any that it has replaced, and then this process's."""
    return sum(sum(each.cpu_times()[:4]) for each in (daemon, *daemon.children())), time.process_time()


def megabytes(daemon):
    return sum(each.memory_info().rss for each in (daemon, *daemon.children())) / 2**20


async def count_hops(endpoint, hops):
    with zmq.asyncio.Context() as context, context.socket(zmq.SUB) as events:
        events.rcvhwm = events.linger = 0
        events.subscribe("prediction/")
        events.connect(endpoint)
        plain = zmq.Socket.shadow(events)  # a future for each event would cost as much as the server
        while True:
            while plain.get(zmq.EVENTS):
                hops[plain.recv_multipart()[0].split(b"/")[1].decode()] += 1
            await asyncio.sleep(0.2)


async def run(streams, seconds, model, segments, folder):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    stations, hops = Stations(b"", segments), Counter()
    port, endpoint = free_port(), f"tcp://127.0.0.1:{free_port()}"
    server = await asyncio.start_server(stations.serve, "127.0.0.1", port, ssl=tls)
    counting = asyncio.create_task(count_hops(endpoint, hops))
    names = [f"good{n}" for n in range(streams)]
    sources = [f"{name}=https://127.0.0.1:{port}/{HLS_KINDS[n % 3]}/{name}" for n, name in enumerate(names)]
    options = ["--model", model, "--bind", endpoint, "--ca-file", folder / "ca.pem", "--wait-for-subscriber"]
    daemon = psutil.Popen([*GENRED, "run", *options, *sources], stdout=subprocess.DEVNULL)
    try:
        await asyncio.sleep(SETTLING_SECONDS)
        cpu, settled_at, peak = cpu_seconds(daemon), time.monotonic(), 0
        stations.off_air_at = settled_at + seconds - SETTLING_SECONDS
        while time.monotonic() < stations.off_air_at:
            peak = max(peak, megabytes(daemon))
            await asyncio.sleep(1)
        elapsed = time.monotonic() - settled_at
        shares = [(after - before) / elapsed for before, after in zip(cpu, cpu_seconds(daemon), strict=True)]
        await asyncio.sleep(2 * segments.seconds + 2)
    finally:
        daemon.terminate()
        daemon.wait()
        counting.cancel()
        server.close()
    offered = {name: int((stations.seconds_listed(name) - HELD_SECONDS) / HOP_SECONDS) for name in names}
    lost = sum(max(0, offered[name] - hops[name]) for name in names)
    return [streams, f"{seconds / 60:g}", lost, f"{peak:.0f}", *(f"{share:.1%}" for share in shares)]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("runs", nargs="*", default=["300:10"], metavar="STREAMS:MINUTES")
parser.add_argument("--model", default="light")
parser.add_argument("--frames", type=int, default=96, help="AAC frames in a segment; 96 are 2 s, and 480 are 10 s")
arguments = parser.parse_args()
runs = [(int(streams), 60 * float(minutes)) for streams, minutes in (text.split(":") for text in arguments.runs)]
if min(seconds for _, seconds in runs) <= SETTLING_SECONDS:
    parser.error(f"a run must last more than {SETTLING_SECONDS} s")
with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    radio_mp3(folder / "radio.mp3")
    segments = hls_segments(folder / "radio.mp3", folder, arguments.frames)
    rows = [asyncio.run(run(streams, seconds, arguments.model, segments, folder)) for streams, seconds in runs]
print(markdown(["Streams", "Minutes", "Hops lost", "MB", "Daemon, of a core", "Server"], rows))
