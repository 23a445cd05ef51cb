from pathlib import Path
from typing import Literal

import click

from ..errors import GenredError, UsageError
from . import options, running


@click.command()
@options.database
@click.option(
    "--by",
    type=click.Choice(["hour", "day", "week", "daypart", "total"]),
    help="The period of a row of shares.  [default: day]",
)
@click.option("--from", "start", metavar="DATE", help="The start, such as 2027-03-01 or 2027-03-01T06:00.")
@click.option("--to", "end", metavar="DATE", help="The last day to include, or the time at which to stop.")
@click.option("--tz", "zone_name", metavar="ZONE", help="A time zone, such as Europe/Berlin. By default, local.")
@options.streams
@click.option("--log", is_flag=True, help="List every change of genre, state or title, with its time.")
@click.option("--plays", is_flag=True, help="List the tracks that were played, with genre, tempo and mood.")
@click.option("--outages", is_flag=True, help="List the times without audio, and their causes.")
@click.option("--titles", is_flag=True, help="List the titles, the most played first.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@options.as_json("each of the --plays as a line of JSON")
@click.option(
    "--html", metavar="F.html", type=options.PATH, help="Write the shares with charts, or the --plays, as a page."
)
def report(
    database: Path,
    by: Literal["hour", "day", "week", "daypart", "total"] | None,
    start: str | None,
    end: str | None,
    zone_name: str | None,
    streams: tuple[str, ...],
    log: bool,
    plays: bool,
    outages: bool,
    titles: bool,
    as_csv: bool,
    as_json: bool,
    html: Path | None,
) -> None:
    """Report each station's share of airtime by genre, speech, silence and outage, or list what it played.

    It reads the database that `genred record` keeps. By default it prints a summary of each station, and then the
    shares for each day of the whole history. --log, --plays, --outages and --titles each print a list instead.

    \b
    Examples:
      genred report --from 2027-03-01 --to 2027-03-31 --html march.html
      genred report --by hour --stream radio1 --csv
      genred report --plays --from 2027-03-01T06:00
    """
    import sys

    from ..clients.history import listings, periods, play_report, queries, schema
    from ..clients.history import report as reports
    from ..clients.history.airtime_page import write_report
    from ..clients.history.store import open_history
    from ..common.storage import require_writable

    flags = {"--log": log, "--plays": plays, "--outages": outages, "--titles": titles}
    lists = [flag for flag, given in flags.items() if given]
    if len(lists) > 1:
        raise UsageError(f"{lists[0]} and {lists[1]} are two lists; choose one")
    if by and lists:
        raise UsageError(f"--by groups shares, and {lists[0]} is a list; narrow it with --from and --to")
    if html and lists and not plays:
        raise UsageError(f"--html shows shares or --plays; {lists[0]} comes as text or --csv")
    if as_json and not plays:
        raise UsageError("--json lists --plays; shares and the other lists come as --csv")
    if as_json and as_csv:
        raise UsageError("--json and --csv are two formats; choose one")
    if html:
        require_writable(html, suffixes=(".html", ".htm"))
    zone = periods.time_zone(zone_name)
    bounds = (
        periods.parse_bound(start, zone, is_end=False, is_for_shares=not lists),
        periods.parse_bound(end, zone, is_end=True, is_for_shares=not lists),
    )
    if bounds[0] is not None and bounds[1] is not None and bounds[0] >= bounds[1]:
        raise UsageError("--from is not before --to; swap them")
    with open_history(database) as history:
        if plays and (version := schema.format_of(history)) < schema.FIRST_WITH_PLAYS:
            raise GenredError(f"{database} has history format {version}, which has no plays; --log lists its titles")
        choose = queries.stations_with_plays if plays else queries.stations
        if not (stations := choose(history, streams, *bounds)):
            when = "between --from and --to" if start or end else "yet"
            raise GenredError(f"{database} holds {'no plays' if plays else 'nothing'} {when}")
        notes = []
        if absent := reports.left_out(history, streams, stations):
            notes.append(f"Left out, with {'no plays' if plays else 'nothing'} in this period: {', '.join(absent)}")
            running.note(notes[0])
        if plays:
            if html:
                play_report.write_html(history, stations, zone, html, notes)
            if as_csv:
                play_report.write_csv(history, stations, zone, sys.stdout)
            elif as_json or not html:
                lines = play_report.json_lines if as_json else play_report.text_lines
                sys.stdout.writelines(f"{line}\n" for line in lines(history, stations, zone))
        elif log and as_csv:
            reports.write_log_csv(history, stations, zone, sys.stdout)
        elif log:
            sys.stdout.writelines(f"{line}\n" for line in reports.log_lines(history, stations, zone))
        elif outages and as_csv:
            listings.write_outages_csv(history, stations, zone, sys.stdout)
        elif titles and as_csv:
            listings.write_titles_csv(history, stations, sys.stdout)
        elif outages:
            print(listings.outage_table(listings.outages(history, stations), zone).as_text())
        elif titles:
            print(listings.title_table(listings.titles(history, stations)).as_text())
        else:
            shares = reports.shares_of(history, stations, by or "day", zone)
            if html:
                write_report(html, history, shares, by or "day", zone, notes)
            if as_csv:
                shares.write_csv(sys.stdout)
                if partial := shares.partly_heard():
                    running.note(f"Heard for part of the period: {', '.join(partial)}")
            elif not html:
                table = shares.table(f"Share of airtime, %, {reports.when(stations, zone)}")
                print(shares.summary().as_text(), table.as_text(), sep="\n\n")
