"""`read`: from files to validated sessions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dberm_pymc.data import DECIMALS, Data, Session, check_size, first_bad_time
from dberm_pymc.errors import InputError, listing
from dberm_pymc.parameters import Floats
from dberm_pymc.readers import review
from dberm_pymc.readers.events import Events, Raw, bounded, check_codes, doubled
from dberm_pymc.readers.formats import Source, expand, read_source
from dberm_pymc.readers.options import Options
from dberm_pymc.readers.subjects import describe
from dberm_pymc.readers.units import check_unit

type Removed = dict[str, Counter[str]]


def read(*sources: Source | Sequence[Source], **options: Any) -> Data:
    """Read response times from files, folders or DataFrames, in any of the formats in docs/reading.md.

    Parameters
    ----------
    subjects
        A table with a ``subject`` column, giving groups and other columns.
    session_length
        Seconds; a MED-PC variable or a column that holds it; or ``"last"``, for variants without decay.
    times, codes
        The MED-PC arrays, or the columns, of time stamps and of event codes.
    response, reinforcer
        The code or codes of each. Without codes, `reinforcer` names a MED-PC array.
    reinforcers
        A table of ``subject, session, time_s`` instead.
    unit, trust_unit
        Seconds in one tick of the times; and whether to skip its check against MED-PC's header.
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
    """
    chosen = Options.of(options)
    given: list[Any] = [one for source in sources for one in (source if isinstance(source, list | tuple) else [source])]
    files, notes = expand(given, chosen)
    raws = [raw for file in files for raw in read_source(file, chosen)]
    check_size(len(raws), 0)
    notes += dict.fromkeys(note for raw in raws for note in raw.notes)
    described = describe(review.with_days(review.without_excluded(raws, chosen.exclude, notes), notes), chosen, notes)
    names = ["<DataFrame>" if isinstance(source, pd.DataFrame) else str(source) for source in given]
    data = Data(_sessions(described, chosen, notes, listing(names, 3)))
    return replace(data, reading={"sources": names, **chosen.changed()}, notes=(*notes, *review.doubts(data)))


def _sessions(
    described: Sequence[tuple[Raw, float | None]], options: Options, notes: list[str], source: str
) -> tuple[Session, ...]:
    timed, count = [], 0
    for raw, _ in described:
        timed.append((raw, events := raw.decode()))
        check_size(len(timed), count := count + len(events.times))
    check_codes([events for _, events in timed], options, source)
    notes += check_unit(timed, options)
    table = _reinforcer_table(options, [raw for raw, _ in timed])
    removed: Removed = {reason: Counter() for reason in ("outside", "doubled", "debounce", "window")}
    sessions = tuple(
        _trimmed(_session(raw, events, length, table.get(raw.name.casefold()), options, removed), options, removed)
        for (raw, events), (_, length) in zip(timed, described, strict=True)
    )
    reasons = {
        "outside": "before the start code or after the end code",
        "doubled": "logged again under a second code at the same moment",
        "debounce": f"within {options.debounce:g} s of the one before (--debounce)",
        "window": "outside the window",
    }
    for reason, counts in removed.items():
        if counts.total():
            where = listing(f"{name} ({number})" for name, number in counts.items() if number)
            notes.append(f"Left out {counts.total():,} responses {reasons[reason]}: {where}.")
    return sessions


def _reinforcer_table(options: Options, raws: Sequence[Raw]) -> Mapping[str, Floats]:
    if options.reinforcers is None:
        return {}
    listed = list(read_source(options.reinforcers, Options(subject_column=options.subject_column)))
    known = {raw.name.casefold(): raw.name.casefold() for raw in raws}
    subjects = Counter(raw.subject for raw in raws)
    known |= {raw.subject.casefold(): raw.name.casefold() for raw in raws if subjects[raw.subject] == 1}
    excluded = {name.casefold() for name in options.exclude}
    listed = [raw for raw in listed if not {raw.subject.casefold(), raw.name.casefold()} & excluded]
    if strangers := [raw.name for raw in listed if raw.name.casefold() not in known]:
        raise InputError(
            f"{listed[0].source} has reinforcers for {listing(strangers)}, but the responses have no such session."
        )
    return {known[raw.name.casefold()]: raw.decode().times.round(DECIMALS) for raw in listed}


def _session(
    raw: Raw, events: Events, listed: float | None, reinforcers: Floats | None, options: Options, removed: Removed
) -> Session:
    times, inside, length = bounded(events, options, raw.place)
    kept = _responses(raw, replace(events, times=times), inside, options, removed)
    if reinforcers is None:
        own = events.reinforcers
        coded = times[events.matching(options.reinforcer) & inside]
        reinforcers = np.sort(coded) if own is None else own.round(DECIMALS)
    responses, open_ended = times[kept], str(options.session_length).lower() == "last"
    if open_ended:
        length = float(responses.max(initial=0.0))
        reinforcers = reinforcers[reinforcers <= length]
    elif isinstance(options.session_length, float):
        length = options.session_length
    elif (length := listed if length is None else length) is None:
        raise InputError(
            f"{raw.place}: the session's length is not known, and the silence after the last response is evidence. "
            "Give --session-length in seconds or as a variable or column, or --end-code."
        )
    if length > 0 and (problem := first_bad_time(responses, length)):
        index = kept[problem[0]]
        place = f"{events.place_name} {index + 1 if events.places is None else events.places[index]}"
        raise InputError(f"{raw.source}, {place} (subject {raw.name}): {problem[1]}")
    return Session(raw.subject, responses, length, raw.label, raw.columns, reinforcers, 0.0, open_ended, raw.source)


def _responses(raw: Raw, events: Events, inside: np.ndarray, options: Options, removed: Removed) -> np.ndarray:
    """The indices of the events that count as responses."""
    times, several = events.times, len(options.response) > 1
    chosen = events.matching(options.response) if options.response else np.ones(len(times), dtype=bool)
    repeats = doubled(events, options.response) if several else np.zeros_like(chosen)
    removed["outside"][raw.name] += int((chosen & ~inside).sum())
    removed["doubled"][raw.name] += int((repeats & inside).sum())
    kept = np.flatnonzero(chosen & inside & ~repeats)
    if events.codes is not None and several and _each_in_order(times[kept], events.codes.codes[kept]):
        return kept[np.argsort(times[kept], kind="stable")]
    return kept


def _each_in_order(times: Floats, codes: np.ndarray) -> bool:
    """Formats with a series for each code list one after the other; merging them hides no fault."""
    return all(np.all(np.diff(times[codes == code]) >= 0) for code in np.unique(codes))


def _trimmed(session: Session, options: Options, removed: Removed) -> Session:
    if options.debounce:
        times = _debounced(session.times, options.debounce)
        removed["debounce"][session.name] += len(session.times) - len(times)
        session = replace(session, times=times)
    if options.window is None:
        return session
    start, end = map(float, options.window)
    if start >= session.length and not session.open_ended:
        raise InputError(
            f"{session.place} ends at {session.length:g} s, before the window starts. Move it, "
            "or --exclude the session."
        )
    times, reinforcers = (t[(t >= start) & (t <= end)] for t in (session.times, session.reinforcers))
    removed["window"][session.name] += len(session.times) - len(times)
    length, open_ended = min(end, session.length), session.open_ended and end >= session.length
    return replace(session, times=times, reinforcers=reinforcers, start=start, length=length, open_ended=open_ended)


def _debounced(times: Floats, gap: float) -> Floats:
    keep, anchor = np.ones(len(times), dtype=bool), 0.0
    for index in np.flatnonzero(np.diff(times).round(DECIMALS) < gap) + 1:
        anchor = times[index - 1] if keep[index - 1] else anchor
        keep[index] = round(times[index] - anchor, DECIMALS) >= gap
    return times[keep]
