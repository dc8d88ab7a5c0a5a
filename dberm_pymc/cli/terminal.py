"""Printing. Nothing is read as markup, so labels stay as typed."""

import sys
from functools import cache
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    import pandas as pd

    from dberm_pymc.bayes.result import Fit
    from dberm_pymc.data import Data

_MOST_SESSIONS = 30


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160)


def say(text: str, style: str = "") -> None:
    """Print a paragraph, if there is one."""
    if text:
        _console().print(Text(text, style), soft_wrap=True)


def show(frame: "pd.DataFrame", title: str = "") -> None:
    """Print a table of text."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name in frame.columns:
        table.add_column(Text(str(name)), overflow="fold")
    for row in frame.astype(str).to_numpy():
        table.add_row(*map(Text, row), style="bold" if "credible" in row else None)
    say(title, "bold")
    _console().print(table)


def show_data(data: "Data") -> None:
    """The account that ends reading."""
    from dberm_pymc.reporting import tables

    many = len(data.sessions) > _MOST_SESSIONS
    show(tables.totals(data) if many else tables.account(data), f"Read {data!r}")
    for note in data.notes:
        say(f"Note: {note}", "yellow")


def show_fit(fit: "Fit", groups: "pd.DataFrame", effects: "pd.DataFrame") -> None:
    """The paper's tables, and what they show."""
    from dberm_pymc.reporting import prose, tables

    for part in [*tables.medians(fit, groups), *tables.spreads(fit, groups)]:
        show(part)
    if groups["note"].str.contains("bound").any():
        say("† A limit of this interval describes the prior's bound, not the data.\n")
    for term, part in tables.ratios(effects).items():
        show(part, term)
    for sentence in [*prose.findings(effects), prose.comparisons(fit, effects), prose.convergence(fit)]:
        say(sentence)


@cache
def announce_compiling() -> None:
    """From now on, explain the pause the first time that compiled code is not found in the cache."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                self.said = True
                say("Compiling for this computer. Later runs start sooner.\n", "dim")

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Announcer())
