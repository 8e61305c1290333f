"""The command line: each command is a thin call of one public function."""

import atexit
import gc
import io
import sys
from typing import Any

import typer

from fedspeak.cli import (
    backtests,
    fetching,
    orders,
    questions,
    replications,
    scoring,
    sources,
    trying,
)
from fedspeak.common.errors import InputError

app = typer.Typer(
    help="Would trading on what was said have made money, given only what was known at the time?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(backtests.commands)
app.add_typer(orders.commands)
app.add_typer(trying.commands)
app.add_typer(questions.commands)
app.add_typer(sources.commands)
app.add_typer(scoring.commands)
app.add_typer(fetching.commands)
app.add_typer(replications.commands, name="replicate")


def _refuse_repeats(command: Any, words: list[str]) -> None:
    """Refuse two values for an option that takes one. The parser would keep the last in silence."""
    for word in words:
        command = getattr(command, "commands", {}).get(word, command)
    flags = [word.partition("=")[0] for word in words]
    for parameter in command.params:
        if (
            not parameter.multiple
            and not getattr(parameter, "is_flag", True)
            and sum(map(flags.count, parameter.opts)) > 1
        ):
            flag = parameter.opts[0]
            fix = f"Give it once. To try several, use `fedspeak sweep` with {flag} 'A|B'"
            raise InputError(f"{flag} is given more than once, and takes one value. {fix}.")


def main() -> None:
    # Importing the libraries makes millions of lasting objects. Searching them for garbage, again and
    # again and once more on the way out, would take a fifth of a short command's time.
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
    # A refit that comes back from a kernel should not wait long for the thread that prepares features.
    sys.setswitchinterval(0.001)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        command = typer.main.get_command(app)
        _refuse_repeats(command, sys.argv[1:])
        command()
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
