import sys
from pathlib import Path

import click

from ..common.pages import counted
from . import options, running


@click.command()
@click.argument("library", type=options.PATH)
@click.option(
    "--genre", "genres", metavar="NAME", multiple=True, help="Any of these genres, such as jazz,blues. Repeatable."
)
@click.option("--tempo", metavar="RANGE", help="Beats a minute, such as 120-130, 140+, '<90', 124 or slow.")
@click.option("--energy", metavar="RANGE", help="From 0 (calm) to 1, such as 0.6-0.9, 0.7+, '<0.3', 0.5 or high.")
@click.option("--valence", metavar="RANGE", help="From 0 (sad) to 1 (happy), written like --energy.")
@click.option("--like", metavar="FILE", type=options.PATH, help="The tracks that sound most like this, nearest first.")
@click.option(
    "--limit", "-n", metavar="N", type=click.IntRange(1), help="At most N tracks.  [default: all, or 25 with --like]"
)
@click.option("--shuffle", is_flag=True, help="In a random order.")
@click.option("--output", "-o", metavar="F.m3u", type=options.PATH, help="Write this file instead of printing.")
@click.option(
    "--relative-to", metavar="FOLDER", type=options.PATH, help="Write paths relative to this folder, not absolute."
)
@options.model
@options.jobs
def playlist(
    library: Path,
    genres: tuple[str, ...],
    like: Path | None,
    limit: int | None,
    shuffle: bool,
    output: Path | None,
    relative_to: Path | None,
    model: str | None,
    jobs: int | None,
    **ranges: str | None,
) -> None:
    """Make an M3U playlist by genre, tempo, mood or similarity to a song.

    LIBRARY is a folder of audio, or a manifest: a CSV file with the columns path and genre. A track must meet every
    option that is given, going by its sound and not by its tags. Results are cached in an index, so only new and
    changed files are analysed.

    \b
    Examples:
      genred playlist ~/Music --genre disco,soul --tempo 110-125 -o party.m3u
      genred playlist ~/Music --like song.mp3 --limit 50
    """
    from ..common.storage import require_writable
    from ..library import m3u
    from ..library.index import Index
    from ..library.playlist import Criteria, choose_tracks, match_genres
    from ..library.ranges import parse_range
    from .collection import library_files

    wanted = {name: parse_range(name, text) for name, text in ranges.items() if text is not None}
    if output := None if output == Path("-") else output:
        require_writable(output, suffixes=m3u.SUFFIXES)
    with Index(model, running.note, jobs=jobs) as index:
        criteria = Criteria(match_genres(genres, index.model.labels) if genres else frozenset(), wanted, like)
        tracks = choose_tracks(library_files(library), criteria, index, limit=limit, shuffle=shuffle)
    content = m3u.as_m3u(tracks, relative_to)
    if output:
        m3u.save_playlist(output, content)
        running.note(f"wrote {counted(len(tracks), 'track')} to {output}")
    else:
        sys.stdout.buffer.write(content)
