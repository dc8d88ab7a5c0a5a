"""Printing. Nothing is read as markup, so labels stay as typed."""

import codecs
import sys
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
_MOST_SESSIONS = 30


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160)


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
    if text:
        _console().print(Text(_printable(text), style), soft_wrap=True)


def show(frame: "pd.DataFrame", title: str = "") -> None:
    """Print a table of text."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name in frame.columns:
        table.add_column(Text(_printable(str(name))), overflow="fold")
    for row in frame.astype(str).to_numpy():
        table.add_row(*(Text(_printable(cell)) for cell in row), style="bold" if "credible" in row else None)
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

    say(prose.sampled_variant(fit))
    for part in [*tables.medians(fit, groups), *tables.spreads(fit, groups)]:
        show(part)
    if (groups["rests_on_prior"] & ~groups["negligible"]).any():
        say("† A limit of this interval describes the prior, not the data.\n")
    for term, part in tables.ratios(effects, fit.standard.level).items():
        show(part, term)
    for sentence in [
        *prose.findings(effects),
        prose.comparisons(fit, effects),
        prose.strays(fit),
        prose.convergence(fit),
    ]:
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
