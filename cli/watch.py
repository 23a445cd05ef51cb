from typing import Any

import click

from ..errors import UsageError, require_range
from . import options, running


@click.command()
@options.as_json("every event as a line of JSON")
@click.option(
    "--exec",
    "command",
    metavar="COMMAND",
    help="Run this in a shell, instead of showing the events.",
)
@click.option("--dwell", metavar="S", type=float, default=0, help="With --exec: seconds that a change must last first.")
@click.option(
    "--genre",
    "genres",
    metavar="NAME",
    multiple=True,
    help="With --exec: run only for this label; `dead` is silence, noise or a lost stream. Repeatable.",
)
@click.option(
    "--when",
    metavar="CONDITION",
    multiple=True,
    help="With --exec: run when tempo, energy, valence, level or confidence crosses a threshold, as in 'energy>0.7'. "
    "Repeatable; all must hold.",
)
@click.option("--on-end", metavar="COMMAND", help="Run this when --when or --genre no longer matches.")
@options.subscription
def watch(
    as_json: bool,
    command: str | None,
    dwell: float,
    genres: tuple[str, ...],
    when: tuple[str, ...],
    on_end: str | None,
    **subscription: Any,
) -> None:
    """Show what daemons detect, or run a shell command when that changes.

    On a terminal it shows a live table of the streams, and elsewhere a line for each change and each track. Each
    ENDPOINT is the address of a daemon (`genred run`); the default is tcp://127.0.0.1:5577.

    With --exec, it runs a command for each stream's first label and for each new one. The label is the genre; or else
    the state: music, speech, noise or silence; or else the stream's health, such as stalled. The command gets it as
    $GENRED_LABEL, beside $GENRED_STREAM, $GENRED_TEMPO, $GENRED_ENERGY and others.

    \b
    Examples:
      genred watch
      genred watch --dwell 10 --exec 'echo "$GENRED_STREAM: $GENRED_LABEL"'
      genred watch --when 'energy>0.7' --exec 'strobe on' --on-end 'strobe off'
    """
    from ..clients.conditions import Condition

    require_range("--dwell", dwell, 0, 86_400)
    conditions = [Condition.parse(text) for text in when]
    if (dwell or genres or when) and not command:
        raise UsageError("--dwell, --genre and --when choose when --exec runs; give it a command")
    if on_end and not (genres or when):
        raise UsageError("--on-end runs when a match is over; give --exec with --when or --genre")
    if command and as_json:
        raise UsageError("--exec shows its command's output, so it does not go with --json")
    with running.subscribe(subscription) as subscriber:
        if command:
            from contextlib import closing

            from ..clients.actions import Actions

            only = [name.strip() for names in genres for name in names.split(",")]
            with closing(Actions(command, dwell=dwell, only=only, conditions=conditions, on_end=on_end)) as actions:
                running.serve(subscriber, actions.update)
        else:
            from ..clients.display import display

            with display(as_json=as_json) as show:
                while True:
                    show(subscriber.drain())
