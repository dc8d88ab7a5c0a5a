"""What a raw file or a folder holds, and the flags that would read it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dberm_pymc.errors import InputError, listing
from dberm_pymc.readers import guessing
from dberm_pymc.readers.events import Events, Raw
from dberm_pymc.readers.fed3 import fed3_header
from dberm_pymc.readers.folders import Found, find_files, flattened
from dberm_pymc.readers.formats import open_source
from dberm_pymc.readers.headers import find
from dberm_pymc.readers.medpc import Block, blocks
from dberm_pymc.readers.numbers import looks_numeric
from dberm_pymc.readers.options import Options
from dberm_pymc.readers.packing import unpadded
from dberm_pymc.readers.reading import as_responses, wanted_sessions
from dberm_pymc.readers.sheets import Sheet
from dberm_pymc.readers.tidy import tidy_header

_MOST_SESSIONS = 40
# Flags are tried on this many sessions of a folder, spread over it.
_MOST_TRIED = 24


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """What the files hold.

    Attributes
    ----------
    tables
        Sessions, programs, dates, subjects, columns, arrays and codes, by title.
    suggestions
        Flags to add, the likeliest first. Words in capitals are for you to fill in.
    outcome
        What the flags that were given read, or why they do not.
    """

    tables: dict[str, pd.DataFrame]
    suggestions: list[str]
    outcome: str = ""

    def __repr__(self) -> str:
        parts = [
            f"{title}\n{table.to_string(index=False, float_format='%.10g', na_rep='')}"
            for title, table in self.tables.items()
            if len(table)
        ]
        parts.append(self.outcome)
        if self.suggestions:
            parts.append("\n  ".join(["Flags to try", *self.suggestions]))
        return "\n\n".join(parts)


def inspect(*sources: Any, **options: Any) -> Inspection:
    """List the sessions, programs, columns, arrays and codes in files or folders, and suggest how to read them.

    It takes the options of `read`, and says what they would read.

    Examples
    --------
    >>> dberm.inspect("responses.csv")
    """
    chosen = Options.of(options)
    found = find_files(flattened(sources), chosen)
    columns = _columns(found, chosen)
    try:
        raws = wanted_sessions(found, chosen, [])
    except InputError as error:
        if not columns:
            raise
        return Inspection(columns, [], f"As it stands, this is not read. {error}")

    tables = _inventory(raws) | columns
    try:
        outcome, reads = f"As it stands, this reads {as_responses(raws, chosen, [], 'The data')!r}.", True
    except InputError as error:
        outcome, reads = f"As it stands, this is not read. {error}", False

    sample = raws[:: -(-len(raws) // _MOST_TRIED)]
    medpc = _blocks([raw for raw in sample if raw.format == "MED-PC"], chosen)
    if medpc:
        tables["Variables and arrays, without zero padding"] = _array_table(medpc)
    if medpc and chosen.times is None and not reads:
        layouts = guessing.layouts(medpc)
        if layouts and layouts[0].codes is not None:
            tables[f"Codes of one session under {layouts[0].flags}"] = _code_table(layouts[0].times, layouts[0].codes)
        return Inspection(tables, [layout.flags for layout in layouts], outcome)
    events = _decodable(raws)
    if coded := [(one.times, np.asarray(one.codes)) for one in events if one.codes is not None]:
        tables["Codes"] = _code_table(*map(np.concatenate, zip(*coded, strict=True)))
    return Inspection(tables, [] if reads else _lacking(raws, events, chosen), outcome)


def _inventory(raws: Sequence[Raw]) -> dict[str, pd.DataFrame]:
    """Each session of a small study; and of several files, the sessions by program, date and subject."""
    rows = [{"subject": r.subject, "session": r.label, **r.columns, "header_duration_s": r.duration} for r in raws]
    sessions = pd.DataFrame(rows).replace("", None).dropna(how="all", axis=1)
    tables = {"Sessions": sessions} if len(raws) <= _MOST_SESSIONS else {}
    if len({raw.source for raw in raws}) == 1 and tables:
        return tables
    fields = sessions.reindex(columns=["program", "date", "subject"]).astype(object)
    for name in fields:
        rows = [{name: value, **_overview(part.drop(columns=name))} for value, part in fields.groupby(name)]
        tables[f"By {name}"] = pd.DataFrame(rows).dropna(how="all", axis=1)
    return tables


def _overview(sessions: pd.DataFrame) -> dict[str, Any]:
    overview: dict[str, Any] = {"sessions": len(sessions)}
    if "subject" in sessions:
        overview["subjects"] = sessions["subject"].nunique()
    if "date" in sessions:
        overview |= {"first": sessions["date"].dropna().min(), "last": sessions["date"].dropna().max()}
    if "program" in sessions:
        overview["programs"] = listing(sessions["program"].dropna().unique(), 3) or None
    return overview


def _columns(found: Found, options: Options) -> dict[str, pd.DataFrame]:
    """The first table's columns with their values."""
    with suppress(InputError):
        sheet = open_source(found.sources[0], options)
        if isinstance(sheet, Sheet):
            header = _likely_header(sheet, options)
            if any(looks_numeric(cell) and not cell.isdigit() for cell in sheet.top[header]):
                sheet = sheet.with_header(header)
            body = sheet.body(header)
            rows = [(i + 1, name, *_values(body[i])) for i, name in enumerate(sheet.top[header][:_MOST_SESSIONS])]
            return {f"Columns of {sheet.source}": pd.DataFrame(rows, columns=["number", "name", "distinct", "values"])}
    return {}


def _likely_header(sheet: Sheet, options: Options) -> int:
    known = (fed3_header(sheet), tidy_header(sheet, options))
    filled = [sum(map(bool, row)) + bool(find(row, "subject")) / 2 for row in sheet.top]
    if not any(filled):
        raise InputError(f"{sheet.source} is empty.")
    return next((row for row in known if row is not None), int(np.argmax(filled)))


def _values(column: pd.Series) -> tuple[int, str]:
    """The number of different values, and the few with their counts or the first of many."""
    counts = column.value_counts(sort=False)
    counts = counts[counts > 0]
    if len(counts) <= 8:
        return len(counts), listing(f"{str(value)[:40]} ({count})" for value, count in counts.items())
    return len(counts), ", ".join(str(value)[:24] for value in column.dropna().unique()[:4]) + ", ..."


def _decodable(raws: Sequence[Raw]) -> list[Events]:
    events = []
    for raw in raws:
        with suppress(InputError):
            events.append(raw.decode())
    return events


def _code_table(times: np.ndarray, codes: np.ndarray) -> pd.DataFrame:
    return pd.Series(times).groupby(codes).agg(count="size", first="min", last="max").rename_axis("code").reset_index()


def _lacking(raws: Sequence[Raw], events: Sequence[Events], options: Options) -> list[str]:
    """The flags that are plainly missing. Any other obstacle is in the outcome."""
    flags = []
    codes = {code for one in events if one.codes is not None for code in one.codes.unique()}
    if len(codes) > 1 and not options.response:
        flags.append("--response CODE")
    timed = all(one.length or one.end for one in events) or all(raw.listed_length for raw in raws)
    if not (timed or options.session_length or options.end_code):
        flags.append("--session-length SECONDS")
    return [" ".join(flags)] if flags else []


def _blocks(raws: Sequence[Raw], options: Options) -> list[Block]:
    """The undamaged MED-PC sessions, of the commonest program among them: each program has its own layout."""
    found = []
    for source in dict.fromkeys(raw.source for raw in raws):
        starts = {raw.began for raw in raws if raw.source == source}
        text = open_source(Path(source), options)
        found += [block for block in blocks(str(text), source) if block.began in starts and not block.fault]
    programs = [block.header.get("msn") for block in found]
    usual = max(programs, key=programs.count, default=None)
    return [replace(block, arrays=_readable(block)) for block in found if block.header.get("msn") == usual]


def _readable(block: Block) -> dict[str, Any]:
    arrays = {}
    for letter, parse in block.arrays.items():
        with suppress(InputError):
            parse()
            arrays[letter] = parse
    return arrays


def _array_table(sessions: Sequence[Block]) -> pd.DataFrame:
    arrays = [(letter, unpadded(block.array(letter))) for block in sessions for letter in block.arrays]
    rows = [(letter, len(values), values.min(), values.max()) for letter, values in arrays if len(values)]
    by_letter = pd.DataFrame(rows, columns=["letter", "values", "lowest", "highest"]).groupby("letter", as_index=False)
    return by_letter.agg(
        sessions=("values", "size"),
        fewest_values=("values", "min"),
        most_values=("values", "max"),
        lowest=("lowest", "min"),
        highest=("highest", "max"),
    )
