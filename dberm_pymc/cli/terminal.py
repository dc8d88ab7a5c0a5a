"""Printing. Nothing is read as markup, so labels stay as typed."""

import codecs
import sys
import textwrap
import unicodedata
from functools import cache
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    import pandas as pd

    from dberm_pymc.data import Data
    from dberm_pymc.results.fit import Fit

SPELL_OUT = "dberm_spell_out"
_SIGNS = {"\N{EN DASH}": "-", "†": "+"}
_MOST_ROWS = 30
# Columns for text and for the table of a fit, and for other tables where there is no terminal to ask.
_WIDTH, _WIDE = 100, 160


def _console(width: int) -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = min(console.width, width) if sys.stdout.isatty() else width
    return console


def _printable(text: str) -> str:
    """Text in the output's encoding. Where that lacks Greek letters or subscripts, they are spelled out."""
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, SPELL_OUT).decode(encoding)


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    name = unicodedata.name(character, "").split()
    if name[:1] == ["GREEK"]:
        return name[-1].lower() if "SMALL" in name else name[-1].title(), error.start + 1
    simpler = unicodedata.normalize("NFKD", character).encode("ascii", "ignore").decode()
    return simpler or _SIGNS.get(character) or character.encode("ascii", "backslashreplace").decode(), error.start + 1


codecs.register_error(SPELL_OUT, _spell_out)


def say(text: str, style: str = "") -> None:
    """Print a paragraph, if there is one."""
    if not text:
        return
    console = _console(_WIDTH)
    for line in _printable(text).split("\n"):
        wrapped = textwrap.fill(line, console.width, break_long_words=False, break_on_hyphens=False)
        console.print(Text(wrapped, style), soft_wrap=True)


def show(frame: "pd.DataFrame", title: str = "", width: int = _WIDE) -> None:
    """Print a table of text."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name in frame.columns:
        table.add_column(Text(_printable(str(name))), overflow="fold")
    for row in frame.astype(str).to_numpy():
        table.add_row(*(Text(_printable(cell)) for cell in row), style="bold" if "credible" in row else None)
    say(title, "bold")
    _console(width).print(table)


def show_data(data: "Data", table: bool = True) -> None:
    """The account that ends reading."""
    from dberm_pymc.reporting import tables

    say(f"Read {data!r}", "bold")
    if table and len(data.sessions) > _MOST_ROWS:
        show(tables.totals(data, [session.group for session in data.sessions]))
    elif table:
        show(tables.account(data.summary()))
    for note in data.notes:
        say(f"Note: {note}", "yellow")


def show_fit(fit: "Fit") -> None:
    """The headline, and one table."""
    from dberm_pymc.reporting import tables
    from dberm_pymc.reporting.headline import headline

    for sentence in headline(fit):
        say(f"\n{sentence}")
    table = tables.overview(fit)
    show(table.head(_MOST_ROWS), width=_WIDTH)
    if len(table) > _MOST_ROWS:
        say(f"groups.csv has all {len(table)} groups.")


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
