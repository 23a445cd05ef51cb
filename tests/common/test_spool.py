from genred.common.spool import Spool
from support.pipes import full_pipe


def test_a_spool_is_bounded_and_says_once_how_much_it_dropped(caplog):
    with full_pipe() as (reader, writer), open(writer.fileno(), "w", closefd=False) as text:
        spool = Spool(text, "the pipe", 100)
        for number in range(1000):
            print(f"{number:09}", file=spool)
        assert (spool.backlog, spool.lost) == (100, 990)
        lines = filter(bytes.strip, reader)
        assert [int(next(lines)) for _ in range(10)] == list(range(10))
        spool.drain(10)
        print("again", file=spool)
        assert next(lines) == b"again\n"
        spool.drain(10)
    assert caplog.messages == ["the pipe lost 990 lines: it is not being read"]
