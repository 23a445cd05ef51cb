from pathlib import Path
from typing import Annotated, Literal

import typer

from ..errors import GenredError, UsageError
from . import options


def report(
    database: options.Database = Path("genred.db"),
    by: Annotated[Literal["hour", "day", "total"], typer.Option(help="The period of a row.")] = "day",
    start: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="The first day, such as 2027-03-01.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="DATE", help="The last day.")] = None,
    zone_name: Annotated[
        str | None, typer.Option("--tz", metavar="ZONE", help="Such as Europe/Berlin. Default: this machine's.")
    ] = None,
    stream: options.Streams = None,
    log: Annotated[
        bool, typer.Option("--log", help="List the titles and genres with their times, instead of shares.")
    ] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="F.html", help="Write a page with charts.")] = None,
) -> None:
    """Show each station's share of airtime by genre, speech, silence and outage."""
    import sys

    from ..clients.history import periods, queries
    from ..clients.history import report as reports
    from ..clients.history.charts import write_report
    from ..clients.history.store import open_history
    from ..storage import require_writable

    if html and log:
        raise UsageError("--html draws shares; the log comes as text or --csv")
    if html:
        require_writable(html, suffixes=(".html", ".htm"))
    zone = periods.time_zone(zone_name)
    bounds = periods.parse_bound(start, zone, is_end=False), periods.parse_bound(end, zone, is_end=True)
    with open_history(database) as history:
        if not (stations := queries.stations(history, stream or (), *bounds)):
            raise GenredError(f"{database} holds nothing{' between --from and --to' if start or end else ' yet'}")
        if log and as_csv:
            reports.write_log_csv(history, stations, zone, sys.stdout)
        elif log:
            sys.stdout.writelines(f"{line}\n" for line in reports.log_lines(history, stations, zone))
        else:
            shares, title = (
                reports.shares_of(history, stations, by, zone),
                f"Share of airtime, %, in {zone or 'local time'}",
            )
            if html:
                write_report(html, shares, title)
            if as_csv:
                shares.write_csv(sys.stdout)
            elif not html:
                print(shares.table(title).as_text())
