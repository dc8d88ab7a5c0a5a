"""`read`: from files to validated sessions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from dberm_pymc.arguments import is_path
from dberm_pymc.data import Data, check_size
from dberm_pymc.errors import InputError, listing
from dberm_pymc.files import PathLike
from dberm_pymc.labels import folded
from dberm_pymc.parameters import Floats
from dberm_pymc.readers import review, units
from dberm_pymc.readers.choosing import choose
from dberm_pymc.readers.events import Events, Raw, check_codes, code_counts
from dberm_pymc.readers.fed3 import check_pokes
from dberm_pymc.readers.folders import Found, find_files, flattened
from dberm_pymc.readers.formats import read_all, read_source
from dberm_pymc.readers.options import Options
from dberm_pymc.readers.packing import without_placeholders
from dberm_pymc.readers.responses import Removed, from_origin, sessions_of
from dberm_pymc.readers.subjects import SubjectsTable
from dberm_pymc.ticks import DECIMALS

type Source = PathLike | pd.DataFrame


def read(*sources: Source | Sequence[Source], **options: Any) -> Data:
    """Read response times from files, folders, patterns or DataFrames, in any of the formats in docs/reading.md.

    Parameters
    ----------
    subjects
        A table with a ``subject`` column, giving groups and other columns; or a mapping from each subject to its
        group or its columns.
    where
        Conditions such as ``"program=EXT"`` and ``"box!=3,4"``, or a mapping from columns to the values to keep.
    origin
        Time zero: ``"first"`` for each session's first event, seconds, or a variable or column.
    length_unit
        Seconds in one unit of a variable or column of lengths.
    session_length
        Seconds; a MED-PC variable or a column that holds it; or ``"last"``, for variants without decay.
    times, codes
        The MED-PC arrays, or the columns, of time stamps and of event codes.
    response, reinforcer
        The code or codes of each; in MED-PC files without codes, their arrays. A mapping such as
        ``{"active": 22, "inactive": 23}`` keeps responses apart, as the factor ``response``.
    reinforcers
        A table of ``subject, session, time_s`` instead.
    unit, trust_unit
        Seconds in one tick of the times; and whether to skip the checks of the unit, length and origin.
    relative
        The values are times since the previous event.
    packing, base
        ``"time.code"``, ``"code+time"`` (code x base + time) or ``"ticks+code"`` (ticks x base + code).
    start_code, end_code
        The codes that start and end the session.
    subject_column, group_column, session_column, sheet
        Names, where a table's own are not recognised.
    window
        ``(start, end)`` in seconds: the part of each session to keep. Time does not restart.
    debounce
        Drop a response that follows the last one kept by less than this many seconds.
    exclude
        Subjects, or ``"subject@session"``, to leave out.

    Examples
    --------
    >>> dberm.read("responses.csv")
    >>> dberm.read("day1", times="T", codes="E", response=22, session_length="H", subjects="subjects.csv")
    """
    chosen = Options.of(options)
    given = flattened(sources)
    names = ["<DataFrame>" if isinstance(source, pd.DataFrame) else str(source) for source in given]
    notes: list[str] = []
    raws = wanted_sessions(find_files(given, chosen), chosen, notes)
    data = as_responses(raws, chosen, notes, listing(names, 3))
    notes += review.remarks(data)
    return replace(data, reading={"sources": names, **chosen.changed()}, notes=tuple(dict.fromkeys(notes)))


def as_data(data: Any) -> Data:
    """The result of `read`; or a path or a DataFrame, which is read without options."""
    if isinstance(data, Data):
        return data
    if is_path(data) or isinstance(data, pd.DataFrame):
        return read(data)
    raise InputError(f"Expected the result of dberm.read, not a {type(data).__name__}.")


def wanted_sessions(found: Found, options: Options, notes: list[str]) -> list[Raw]:
    """The sessions that the options choose, not yet decoded."""
    table = SubjectsTable.open(options)
    on_data = tuple(condition for condition in options.where if table is None or condition not in table.conditions)
    return choose(read_all(found, replace(options, where=on_data), notes), table, options, notes)


def as_responses(raws: Sequence[Raw], options: Options, notes: list[str], source: str) -> Data:
    """Decode the sessions, refuse what is ambiguous in them, and pick out the responses."""
    review.check_false_starts(raws)
    decoded = without_placeholders(_decoded(raws))
    review.check_layouts(decoded)
    review.check_logged(decoded, options)
    check_codes([events for _, events in decoded], options, source)
    notes += check_pokes(code_counts([events for raw, events in decoded if raw.format == "FED3"]), options)

    decoded = [(raw, from_origin(raw, events, options)) for raw, events in decoded]
    notes += units.check_against_header(decoded, options)
    review.check_overlaps(decoded)
    reinforcers = _reinforcer_table(options, raws)
    removed = Removed()
    sessions = [
        session
        for raw, events in decoded
        for session in sessions_of(raw, events, reinforcers.get(folded(raw.name)), options, removed)
    ]
    units.check_silence(decoded, options)
    notes += removed.notes()
    data = Data(tuple(sessions))
    review.check_copies(data, options)
    return data


def _decoded(raws: Sequence[Raw]) -> list[tuple[Raw, Events]]:
    decoded, count = [], 0
    for raw in raws:
        events = raw.decode()
        decoded.append((raw, events))
        count += len(events.times)
        check_size(len(decoded), count)
    return decoded


def _reinforcer_table(options: Options, raws: Sequence[Raw]) -> Mapping[str, Floats]:
    """Reinforcer times by session. Those of sessions that were left out are passed over."""
    if options.reinforcers is None:
        return {}
    listed = list(read_source(options.reinforcers, Options(subject_column=options.subject_column)))
    known = {folded(raw.name): folded(raw.name) for raw in raws}
    subjects = Counter(raw.subject for raw in raws)
    known |= {folded(raw.subject): folded(raw.name) for raw in raws if subjects[raw.subject] == 1}
    excluded = set(map(folded, options.exclude))
    listed = [raw for raw in listed if not {folded(raw.subject), folded(raw.name)} & excluded]
    strangers = [raw.name for raw in listed if folded(raw.name) not in known]
    if strangers and (not options.where or len(strangers) == len(listed)):
        raise InputError(
            f"{listed[0].source} has reinforcers for {listing(strangers)}, but the responses have no such session."
        )
    return {known[folded(raw.name)]: raw.decode().times.round(DECIMALS) for raw in listed if raw.name not in strangers}
