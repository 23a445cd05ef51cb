import os
import threading
from contextlib import ExitStack

from pythonosc.dispatcher import Dispatcher
from pythonosc.osc_server import BlockingOSCUDPServer

from support.processes import GENRED, eventually, refusal, running
from support.publishing import Feed
from support.sound import write


def test_a_real_osc_server_reads_the_state():
    latest, changes, dispatcher = {}, [], Dispatcher()
    dispatcher.set_default_handler(latest.__setitem__)
    dispatcher.map("/genred/radio/change", lambda _, label: changes.append(label))
    with BlockingOSCUDPServer(("127.0.0.1", 0), dispatcher) as server, Feed() as feed, ExitStack() as stack:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        with running([*GENRED, "osc", feed.endpoint, "--to", server.server_address[1]]):
            feed.await_subscriber()
            feed.hear(genre="r&b */{x}", tempo=123.5, energy=0.75, valence=0.25)
            eventually(lambda: changes)
            descriptors = [f"/genred/radio/{name}" for name in ("tempo", "energy", "valence")]
            assert [latest[address] for address in descriptors] == [123.5, 0.75, 0.25]
            (odd,) = (address for address in latest if "/score/r_b" in address)
            assert (latest["/genred/radio/genre"], latest[odd], latest["/genred/radio/score/other"]) == (
                "r&b */{x}",
                0.75,
                0.25,
            )
            assert not set(odd) & set(" #*,?[]{}&")
            feed.hear(genre="r&b */{x}")
            feed.hear(genre=None, state="speech")
            eventually(lambda: len(changes) == 2)
            assert (changes[1], latest["/genred/radio/genre"], latest[odd]) == ("speech", "none", 0)
            assert [latest[address] for address in descriptors] == [0, 0, 0]
            feed.track(track=7, title="A - B", energy=0.5, valence=0.125)
            feed.status(health="removed")
            eventually(lambda: len(changes) == 3)
            track = {address.rpartition("/")[2]: value for address, value in latest.items() if "/track/" in address}
            assert track == {
                "genre": "blues",
                "confidence": 0.5,
                "title": "A - B",
                "tempo": 0,
                "energy": 0.5,
                "valence": 0.125,
                "seconds": 180,
                "cut": "sound",
                "ended": 7,
            }
            assert changes[2] == "removed"


def test_a_missing_extra_says_what_to_install(tmp_path):
    write(tmp_path / "sitecustomize.py", b"import sys\nsys.modules.update(pythonosc=None, paho=None, aiohttp=None)")
    for name in ("osc", "mqtt", "web"):
        assert f"pip install '.[{name}]'" in refusal(name, env=os.environ | {"PYTHONPATH": str(tmp_path)}, code=1)
