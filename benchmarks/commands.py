"""The time and memory of each command that ends by itself, on a small and a large input. Name sections to run those.

Times include start-up.
"""

import argparse
import os
import random
import shutil
import subprocess
import tempfile
import time
import urllib.request
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from statistics import median

import psutil
from harness import ANY_PORT, DATA, GENRED, Cost, free_port, markdown, measure, radio_mp3

from genred.clients.colours import NOT_GENRES
from genred.clients.history import plays, store
from genred.features.musicnn.weights import weights_file
from genred.library.analysis import PARTS
from genred.library.index import Index, file_digest, stamp_of
from genred.library.tagging import Tagger
from genred.models import load_model

SONGS = sorted((DATA / "songs").glob("*.mp3"))
GENRES = load_model("light").labels
TRACKS_AN_ALBUM, ALBUMS_AN_ARTIST = 10, 5
MONTH_DAYS = 31
# A command that is quicker than this is run three times, for the median.
QUICK_SECONDS = 1.0
DISTINCT_TITLES = 2000


def row(name, size, costs):
    wall, _, megabytes = map(median, zip(*costs, strict=True))
    return [name, size, f"{wall:.2f}", f"{megabytes:.0f}"]


def timed(name, size, *arguments, repeatable=True):
    costs = [measure([*GENRED, *arguments])]
    if repeatable and costs[0].wall < QUICK_SECONDS:
        costs += [measure([*GENRED, *arguments]) for _ in range(2)]
    return row(f"`{name}`", size, costs)


def use_cache(name):
    """Give the commands that follow an index and features of their own, with the weights that this user has."""
    os.environ["GENRED_CACHE"] = str(scratch / f"cache of {name}")
    if WEIGHTS.exists():
        shutil.copytree(WEIGHTS.parent, weights_file().parent, dirs_exist_ok=True)


@cache
def recording(minutes):
    frames = (path := scratch / f"{minutes} minutes.mp3").with_suffix(".once")
    share = 60 * minutes / radio_mp3(frames)
    once = frames.read_bytes()
    path.write_bytes(once * int(share) + once[: int(share % 1 * len(once))])
    return path


def add_to_index(*paths):
    subprocess.run([*GENRED, "classify", *paths], stdout=subprocess.DEVNULL, check=True)


def indexed_library(tracks):
    """Ten real songs are analysed. Every file is a stub, which gets one of their results under a digest of its own."""
    library = scratch / f"{tracks} tracks"
    add_to_index(*SONGS[:10])
    with Index(None, print) as index:
        details = {part: [entry.detail for entry in index.entries(SONGS[:10], part, announce=False)] for part in PARTS}
        tagger = Tagger(index, write=False, overwrite=False)
        for number in range(tracks):
            album, track = divmod(number, TRACKS_AN_ALBUM)
            path = library / f"Artist {album // ALBUMS_AN_ARTIST}" / f"Album {album}" / f"{track:02} Title {number}.mp3"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(str(number))
            digest = file_digest(path)
            index.note_file(path, stamp_of(path.stat()), digest, digest)
            for part, values in details.items():
                index.store.put(index._tables[part], digest, values[number % len(values)])
            tagger._remember(digest, {"genre": "Rock"} if number % 2 else {})
    return library


def station_log(start, end):
    """Station 0's spans, of five minutes or so, and a play for each one of music. One span in 22 is an outage."""
    chance, spans, played = random.Random(0), [], []
    labels = [("music", genre) for genre in GENRES] + [(state, "") for state in NOT_GENRES[1:-1]]
    while start < end:
        stop, (state, genre) = min(start + chance.uniform(20, 580), end), chance.choice(labels)
        title = f"Artist {chance.randrange(DISTINCT_TITLES)} - Title" if genre else ""
        spans.append(store.Span(0, start, stop, state, genre, title))
        if genre:
            scores = {each: chance.random() for each in GENRES}
            played.append(plays.Play(0, start, stop, 1, genre, 0.8, title, "sound", "light", 120, 0.5, 0.5, scores))
        start = stop
    return spans, played


@cache
def history(stations, days):
    """Up to the last midnight. The other stations are copies of the first, with plays only in the last month."""
    with store.open_history(path := scratch / f"{stations} stations.db", write=True) as database:
        spans, played = station_log(MIDNIGHT - days * store.DAY, MIDNIGHT)
        with database:
            database.executemany("INSERT INTO streams VALUES (?1, 'host', 's' || ?1)", zip(range(stations)))
            store.add_closed_spans(database, spans)
            plays.rewrite(database, [], played)
        database.execute("PRAGMA journal_mode = OFF")
        recent = f"start >= {MIDNIGHT - (MONTH_DAYS + 1) * store.DAY}"
        for table, rows in {"closed_spans": "true", "airtime": "true", "plays": recent}.items():
            names = [name for _, name, *_ in database.execute(f"PRAGMA table_info({table})")]
            columns = ", ".join("id" if name == "stream" else f"first.{name}" for name in names)
            order = "day, id" if table == "airtime" else "id"
            with database:
                database.execute(f"CREATE TEMP TABLE first AS SELECT * FROM {table} WHERE {rows}")
                copies = f"SELECT {columns} FROM streams CROSS JOIN first WHERE id > 0 ORDER BY {order}"
                database.execute(f"INSERT INTO {table} {copies}")
                database.execute("DROP TABLE first")
        database.execute("PRAGMA journal_mode = WAL")
    return path


def day(days_ago):
    return datetime.fromtimestamp(MIDNIGHT - days_ago * store.DAY, UTC).date()


def files():
    """Audio that has to be analysed."""
    use_cache("files")
    for size, songs in (("1 song", SONGS[:1]), ("40 songs", SONGS[:40])):
        (folder := scratch / size).mkdir()
        for song in songs:
            shutil.copyfile(song, folder / song.name)
        yield timed("classify --no-index", size, "classify", "--no-index", folder)
        add_to_index(folder)
        yield timed("tag --write", f"{size}, indexed", "tag", "--write", "--overwrite", folder, repeatable=False)
    for minutes in (3, 60):
        size, path = f"{minutes} minutes", recording(minutes)
        for mode in ("--timeline", "--tracks"):
            yield timed(f"classify {mode}", size, "classify", mode, path)
        station = ["--db", scratch / f"{size}.db", "--stream", "radio", "--at", f"{day(2)} 12:00"]
        yield timed("record --file", size, "record", *station, "--file", path, repeatable=False)


def library():
    """Questions that the index answers."""
    use_cache("library")
    for tracks in (100, 50_000):
        size, folder = f"{tracks:,} indexed tracks", indexed_library(tracks)
        for command in ("classify", "classify --csv", "classify --json", "tag"):
            yield timed(command, size, *command.split(), folder)
        yield timed("playlist --genre --tempo", size, "playlist", folder, "--genre", "pop,rock", "--tempo", "60-180")
        yield timed("playlist --like", size, "playlist", folder, "--like", SONGS[0])
        yield timed("similar", size, "similar", SONGS[0], folder)


def reports():
    sizes = {"a day of 1 station": (history(1, 1), 1), "a month of 100 stations": (history(100, 365), MONTH_DAYS)}
    for size, (path, days) in sizes.items():
        report = ["report", "--db", path, "--from", day(days), "--to", day(1), "--tz", "Europe/Berlin"]
        for options in ("", "--csv", "--html", "--by hour", "--by hour --csv", "--outages", "--titles"):
            page = [scratch / "report.html"] if options == "--html" else []
            yield timed(f"report {options}".strip(), size, *report, *options.split(), *page)
    year = ["report", "--db", history(100, 365), "--tz", "Europe/Berlin"]
    yield timed("report", "a year of 100 stations", *year)
    for options in ("--plays", "--plays --csv", "--log"):
        yield timed(f"report {options}", "a year of 1 station", *year, "--stream", "s0", *options.split())


def page():
    """The requests of the live page, with the server's memory after them. Its longest period is a week."""
    station, port = "daemon=host&stream=s0", free_port()

    def station_view(days):
        period = f"{station}&from={MIDNIGHT - days * store.DAY}&to={MIDNIGHT}"
        return [f"station?{period}", f"plays?{period}&most=50"]

    views = {
        ("page: a station's view", "a day, of a year's history"): station_view(1),
        ("page: a station's view", "a week, of a year's history"): station_view(7),
        ("page: a title search", "a year, with no match"): [f"plays?{station}&search=absent&most=50"],
        ("page: the overview", "a week of 100 stations"): ["history?hours=168"],
    }

    def ask(paths):
        started = time.perf_counter()
        for path in paths:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/api/{path}") as response:
                response.read()
        return Cost(time.perf_counter() - started, 0, server.memory_info().rss / 2**20)

    command = [*GENRED, "web", f"tcp://127.0.0.1:{free_port()}", "--listen", str(port), "--history", history(100, 365)]
    with psutil.Popen(command, stderr=subprocess.PIPE) as server:
        try:
            server.stderr.readline()  # its address, once it is bound
            return [row(*view, [ask(paths) for _ in range(3)]) for view, paths in views.items()]
        finally:
            server.terminate()


def replay():
    command = [*GENRED, "run", "--unpaced", "--json", *ANY_PORT, recording(3)]
    events = subprocess.run(command, capture_output=True, check=True).stdout.splitlines(keepends=True)
    for count in (300, 100_000):
        (path := scratch / "events.jsonl").write_bytes(b"".join(events[n % len(events)] for n in range(count)))
        yield timed("replay --speed 1e6", f"{count:,} events", "replay", path, "--speed", "1e6", *ANY_PORT)


def models():
    yield timed("model list", "the bundled models", "model", "list")
    for name in ("treeq", "musicnn"):
        yield timed("model info", f"`{name}`", "model", "info", name)


def training():
    """Each starts with no cached features. `tune` tries one setting beside the recipe's own."""
    heading, *clips = (DATA / "gtzan/manifest.csv").read_text().splitlines()
    commands = {
        "train": ["-o", scratch / "model.joblib"],
        "train --from musicnn": ["-o", scratch / "model.joblib"],
        "evaluate --recipe light --folds 3": [],
        "tune --recipe treeq --try leaves=100 --folds 3": ["-o", scratch / "tuned.toml"],
    }
    for command, options in commands.items():
        for step in (20, 2):
            use_cache(f"{command} {step}")
            lines = [heading, *(f"{DATA}/gtzan/{clip}" for clip in clips[::step])]
            (manifest := scratch / "manifest.csv").write_text("\n".join(lines))
            size = f"{len(lines) - 1} GTZAN clips"
            yield timed(command, size, *command.split(), manifest, *options, repeatable=False)


SECTIONS = {section.__name__: section for section in (files, library, reports, page, replay, models, training)}
WEIGHTS, MIDNIGHT = weights_file(), int(time.time() // store.DAY) * store.DAY
if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="|".join(SECTIONS))
    chosen = parser.parse_args().sections or SECTIONS
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        for section in chosen:
            print(markdown(["Command", "Input", "Seconds", "MB"], list(SECTIONS[section]())), flush=True)
