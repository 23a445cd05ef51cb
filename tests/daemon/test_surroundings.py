"""A daemon whose output, log, descriptors, pipes or own code let it down."""

import json
import os
import pty
import resource
import socket
import subprocess
import termios
import threading
from contextlib import ExitStack, contextmanager
from functools import partial

import psutil
import pytest

from genred.audio.pcm import PcmFormat
from support.http import get
from support.music import music
from support.pipes import full_pipe
from support.processes import ANY_PORT, GENRED, LIGHT, Tap, daemon, eventually, free_port, genred, json_lines, running
from support.sound import mp3, tone, write
from support.sources import hearing

RUN = [*GENRED, "run", *LIGHT, *ANY_PORT]


@pytest.fixture
def station(server):
    audio = mp3(music()) * 3
    server.routes["/"] = lambda request: (request.head(), request.trickle(audio, 8000))
    return server.url


@contextmanager
def broken(stream, how):
    """Popen's options for a `stdout` or `stderr` that takes nothing."""
    if how == "closed":
        yield {"preexec_fn": partial(os.close, {"stdout": 1, "stderr": 2}[stream])}
    elif how == "full":
        with open("/dev/full", "wb") as full:
            yield {stream: full}
    else:
        with full_pipe() as (reader, writer):
            if how == "abandoned":
                reader.close()
            yield {stream: writer}


def with_code(folder, code):
    """An environment in which every Python process runs `code` first."""
    write(folder / "site/sitecustomize.py", code.encode())
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(folder / "site"), os.environ.get("PYTHONPATH", "")])}


def stop_cleanly(tap):
    tap.process.terminate()
    tap.until(health="ended")
    assert tap.process.wait(10) == 0


def predictions(lines):
    return [event["seq"] for event in map(json.loads, filter(bytes.strip, lines)) if event["kind"] == "prediction"]


@pytest.mark.parametrize("how", ["full", "abandoned", "blocked", "closed"])
def test_events_go_on_without_standard_output(how, station):
    with broken("stdout", how) as options, daemon("--json", station, stderr=subprocess.PIPE, **options) as tap:
        tap.until(kind="prediction", position=2)
        stop_cleanly(tap)
        log = tap.process.stderr.read().decode()
    assert log.count("standard output is dropping lines") == (how in ("full", "abandoned"))
    assert log.count("standard output lost") == (how != "closed")


@pytest.mark.parametrize("how", ["full", "abandoned", "blocked", "closed"])
def test_events_go_on_without_a_log_in_workers_too(how, station, tmp_path):
    env = with_code(
        tmp_path,
        "import logging, warnings\n"
        "from genred.daemon.stream import Stream\n"
        "hear = Stream.hear\n"
        "Stream.hear = lambda *all: (warnings.warn('a'), logging.getLogger('genred').error('b'), hear(*all))\n",
    )
    sources = f"good={station}", f"absent={station}/absent"
    with broken("stderr", how) as options, daemon("--workers", 2, *sources, env=env, **options) as tap:
        tap.until(kind="prediction", position=2)
        tap.ever(stream="absent", health="stalled")
        stop_cleanly(tap)


def test_events_go_on_while_the_terminal_is_paused(station):
    near, far = pty.openpty()
    with open(near, "rb", buffering=0) as screen, open(far, "wb") as terminal:
        termios.tcflow(terminal, termios.TCOOFF)
        with daemon(f"radio={station}", stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as tap:
            tap.until(kind="prediction", position=2)
            termios.tcflow(terminal, termios.TCOON)
            shown = b""
            while b"top scores" not in shown or b"publishing on" not in shown:
                shown += screen.read(4096)
            termios.tcflow(terminal, termios.TCOOFF)
            stop_cleanly(tap)


def test_a_paced_file_does_not_wait_for_its_reader_who_still_gets_every_line(tmp_path):
    song = write(tmp_path / "song.wav", music(seconds=2))
    with full_pipe() as (reader, writer), daemon("--json", song, stdout=writer) as tap:
        writer.close()
        tap.until(health="ended")
        assert predictions(reader) == [1, 2, 3, 4]
        assert tap.process.wait(10) == 0


@pytest.mark.parametrize("stopped", [False, True])
def test_an_unpaced_file_waits_for_its_reader_and_the_daemon_stays_responsive(stopped, tmp_path):
    song = write(tmp_path / "song.raw", bytes(2 * 16_000 * 1500))
    arguments = "--json", "--unpaced", "--pcm", "s16le:16000:1", song
    with full_pipe() as (reader, writer), daemon(*arguments, stdout=writer) as tap:
        writer.close()
        tap.until(kind="prediction")
        tap.until(lambda _: [event["kind"] for event in tap.events[-2:]] == ["heartbeat"] * 2)
        assert json_lines(genred("ctl", "status", "--json"))[0]["streams"]["song"]["health"] == "live"
        if stopped:
            stop_cleanly(tap)
        else:
            assert predictions(reader) == list(range(1, 3001))
            assert tap.process.wait(10) == 0


def test_a_run_of_files_ends_quietly_with_its_reader(programme):
    with daemon("--json", programme, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as tap:
        tap.until(kind="prediction")
        tap.process.stdout.close()
        assert tap.until(health="ended")["position"] < 20
        assert tap.process.wait(10) == 1
        assert len(tap.process.stderr.readlines()) == 1  # where it publishes


def test_a_playlist_of_stations_outlives_its_reader(station, tmp_path):
    playlist = write(tmp_path / "radio.m3u", f"{station}/\n".encode())
    with broken("stdout", "abandoned") as options, daemon("--json", playlist, **options) as tap:
        tap.until(kind="prediction", position=2)


def test_a_run_of_files_fails_if_a_full_disk_lost_its_lines(programme):
    with broken("stdout", "full") as options:
        result = subprocess.run([*RUN, "--unpaced", programme], stderr=subprocess.PIPE, text=True, **options)
    assert result.returncode == 1
    assert result.stderr.endswith("lines: no space left on device\n")


def test_a_disk_that_has_room_again_gets_whole_lines(station, tmp_path):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
    with (
        (tmp_path / "events").open("wb") as file,
        daemon("--json", station, stdout=file, stderr=subprocess.PIPE, preexec_fn=limit) as tap,
    ):
        tap.until(kind="prediction", position=3)
        psutil.Process(tap.process.pid).rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        tap.until(kind="prediction", position=4)
        stop_cleanly(tap)
        assert tap.process.stderr.read().count(b"standard output lost") == 1
    printed = predictions((tmp_path / "events").read_bytes().splitlines())
    assert (5 in printed, 8 in printed) == (False, True)


def limited_to(count):
    return partial(resource.setrlimit, resource.RLIMIT_NOFILE, (count, count))


def configure(path, station, count):
    path.write_text("".join(f'streams.s{number}.source = "{station}/"\n' for number in range(count)))
    return path


def streams():
    return json_lines(genred("ctl", "status", "--json"))[0]["streams"]


def at_the_limit(least_live):
    """Whether every stream is either live or says that it lacks descriptors, and some are each."""
    every = streams().values()
    live = sum(stream["health"] == "live" for stream in every)
    short = sum(stream["health"] == "stalled" and "ulimit -n" in stream["detail"] for stream in every)
    return live >= least_live and short and live + short == len(every)


def test_at_the_descriptor_limit_only_the_excess_streams_stall(station, tmp_path):
    config, port = configure(tmp_path / "genred.toml", station, 100), free_port()
    with daemon("--config", config, "--workers", 1, "--metrics", port, preexec_fn=limited_to(64)) as tap:
        tap.until(health="stalled")
        eventually(lambda: at_the_limit(30), 60)
        assert get(port, "/health")[0] == 200
        late = Tap(tap.endpoint)
        with late.socket:
            late.until(kind="prediction")
        (worker,) = psutil.Process(tap.process.pid).children()
        worker.kill()
        tap.until(detail="its engine stopped")
        tap.until(kind="prediction")
        configure(config, station, 20)
        assert "removed" in genred("ctl", "reload").stdout
        eventually(lambda: [stream["health"] for stream in streams().values()] == ["live"] * 20, 60)


def test_streams_that_a_reload_adds_stay_out_of_the_daemons_descriptors(station, tmp_path):
    config = configure(tmp_path / "genred.toml", station, 1)
    with daemon("--config", config, "--workers", 1, preexec_fn=limited_to(544)) as tap:  # room for two sources
        tap.until(kind="prediction")
        process = psutil.Process(tap.process.pid)
        assert not process.children()
        configure(config, station, 10)
        genred("ctl", "reload")
        for number in range(10):
            tap.ever(kind="prediction", stream=f"s{number}")
        port = int(station.rpartition(":")[2])
        assert sum(bool(each.raddr) and each.raddr.port == port for each in process.net_connections()) == 2


def test_files_beyond_the_descriptor_limit_wait_their_turn(tmp_path):
    song = write(tmp_path / "song.wav", music(seconds=2))
    result = genred(*RUN[len(GENRED) :], "--json", "--workers", 1, *[song] * 70, preexec_fn=limited_to(64))
    assert len(predictions(result.stdout.encode().splitlines())) == 70 * 4


def test_crowds_of_subscribers_and_scrapers_leave_descriptors_for_control(station):
    port = free_port()
    with daemon(station, "--metrics", port, preexec_fn=limited_to(64)) as tap, ExitStack() as crowd:
        tap.until(kind="prediction")
        for _ in range(70):
            crowd.enter_context(socket.create_connection(("127.0.0.1", port)))
            crowd.enter_context(late := Tap(tap.endpoint).socket)
            late.reconnect_ivl = -1
        tap.until(kind="prediction", position=3)
        assert [stream["health"] for stream in streams().values()] == ["live"]


def samples(hertz):
    return (32_767 * tone(hertz, 1)).astype("<i2").tobytes()


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    return path


def hearing_pipe(path):
    return hearing(path, pcm=PcmFormat.parse("s16le:16000:1"), paced=True)


def send(path, hertz):
    """From a thread, since opening a pipe that nobody reads would hang the test."""
    threading.Thread(target=path.write_bytes, args=(samples(hertz),), daemon=True).start()


@pytest.mark.parametrize("old_writer", ["gone", "idle", "writing"])
def test_a_pipe_that_is_made_afresh_is_heard(old_writer, pipe):
    with hearing_pipe(pipe) as heard, pipe.open("wb", buffering=0) as old:
        old.write(samples(300))
        heard.seconds(0.5)
        if old_writer == "gone":
            old.close()
            eventually(lambda: heard.inlet.reconnects)
            eventually(lambda: any(os.path.realpath(f"/dev/fd/{n}") == str(pipe) for n in os.listdir("/dev/fd")))
        with running(["cat", "/dev/zero"], stdout=old) if old_writer == "writing" else ExitStack():
            pipe.unlink()
            os.mkfifo(pipe)
            send(pipe, 700)
            eventually(lambda: 700 in heard.pitches())


def test_a_pipe_that_is_absent_for_a_while_or_a_plain_file_is_waited_for(pipe):
    with hearing_pipe(pipe) as heard:
        with pipe.open("wb") as old:
            pipe.unlink()
            old.write(samples(300))
        eventually(lambda: "No such file" in heard.inlet.fault)
        pipe.write_bytes(samples(500))
        eventually(lambda: "mkfifo" in heard.inlet.fault)
        pipe.unlink()
        os.mkfifo(pipe)
        send(pipe, 700)
        eventually(lambda: heard.pitches() == [300, 700])


def test_workers_get_the_allocators_and_blas_settings(programme):
    env = {name: value for name, value in os.environ.items() if "MALLOC_" not in name and "_NUM_THREADS" not in name}
    with daemon(programme, programme, "--workers", 2, env=env | {"MALLOC_ARENA_MAX": "3"}) as tap:
        tap.until(kind="prediction")
        given = psutil.Process(tap.process.pid).children()[0].environ()
    assert (given["MALLOC_ARENA_MAX"], given["OPENBLAS_NUM_THREADS"]) == ("3", "1")
    assert "MALLOC_TRIM_THRESHOLD_" in given


def with_bug(folder, module, name):
    return with_code(
        folder,
        f"import genred.daemon.{module} as module\n"
        "def bug(*_, **__): raise KeyError('http://me:' + 'HUSH'.lower() + '@radio/')\n"
        f"module.{name} = bug\n",
    )


@pytest.mark.parametrize(
    ("module", "name", "workers"),
    [
        pytest.param("sources.playback", "Playback.play", 1, id="source"),
        pytest.param("sources.playback", "Playback.play", 2, id="source in a worker"),
        pytest.param("stream", "Stream.hear", 1, id="engine thread"),
        pytest.param("stream", "Stream.hear", 2, id="worker"),
        pytest.param("engine", "Engine._receive_orders", 2, id="thread of a worker"),
        pytest.param("metrics", "MetricsServer.serve_forever", 1, id="thread of the daemon"),
        pytest.param("metrics", "_Handler.do_GET", 1, id="scrape"),
    ],
)
def test_an_internal_error_is_logged_without_its_message_and_survived(module, name, workers, station, tmp_path):
    log, port, env = tmp_path / "log", free_port(), with_bug(tmp_path, module, name)
    arguments = station, station, "--workers", workers, "--metrics", port
    with log.open("w") as file, daemon(*arguments, env=env, stderr=file) as tap:
        tap.until(kind="heartbeat")
        with socket.create_connection(("127.0.0.1", port)) as scraper:
            scraper.sendall(b"GET /health HTTP/1.0\r\n\r\n")
            eventually(lambda: "internal error (KeyError) at " in log.read_text())
        tap.until(kind="heartbeat")
        assert tap.process.poll() is None
    assert " in bug\n" in log.read_text()
    assert "hush" not in log.read_text() + repr(tap.events)


@pytest.mark.parametrize("name", ["Daemon.__init__", "Daemon._beat"])
def test_an_internal_error_that_ends_the_daemon_is_logged_without_its_message(name, station, tmp_path):
    log = genred(*RUN[len(GENRED) :], station, env=with_bug(tmp_path, "service", name), code=1).stderr
    assert "internal error (KeyError) at " in log
    assert log.endswith(" in bug\n")
    assert "hush" not in log
