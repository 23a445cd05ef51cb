from genred.daemon.replay import read_events
from genred.protocol import Prediction, to_json
from support.sound import write


def test_a_name_that_is_not_unicode_is_read_back(tmp_path):
    event = Prediction(stream="a", time=1.0, position=0.5, model="caf\udce9")
    assert list(read_events(write(tmp_path / "saved.jsonl", f"{to_json(event)}\n\n".encode()))) == [event]
