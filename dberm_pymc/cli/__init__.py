"""The ``dberm`` command: parse, call, print. Each command imports what it needs only when it runs."""

import gc
import os
import sys
import threading
from _thread import interrupt_main

import typer

from dberm_pymc.cli import analysis, files, planning
from dberm_pymc.cli.terminal import SPELL_OUT
from dberm_pymc.errors import InputError

BAD_INPUT = 2
_INTERRUPTED = 130

app = typer.Typer(
    help="Bout analysis of operant responding in extinction (DBERM).",
    epilog="Exit status: 0 done; 2 bad input; 3 results written, but the chains did not converge.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _command in (analysis.fit, analysis.select, analysis.report, analysis.compare, files.inspect, files.convert):
    app.command(no_args_is_help=True)(_command)
app.command()(planning.simulate)
app.command(no_args_is_help=True)(planning.power)


def main() -> None:
    """Run a command. Bad input and a failing disk end in a message, not a traceback."""
    # Imports and figures make millions of objects that last, and the collector would walk them again and again.
    gc.set_threshold(100_000)
    sys.unraisablehook = _repeat_interrupt
    os.environ["MPLBACKEND"] = "agg"
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors=SPELL_OUT)  # type: ignore[union-attr]
    try:
        app()
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            _abandon_threads()
        raise
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")


def _abandon_threads() -> None:
    """The files are tidied by now, and Python would wait for a thread that is still compiling."""
    if sum(not thread.daemon for thread in threading.enumerate()) > 1:
        sys.stdout.flush()
        os._exit(_INTERRUPTED)


def _repeat_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python prints and then ignores a Ctrl-C that lands in a finaliser, and figures have many."""
    if isinstance(lost.exc_value, KeyboardInterrupt):
        threading.Timer(0.05, interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)


def _fail(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(BAD_INPUT)
