"""From a session's events to its responses: time zero, the end, the chosen codes, and what is trimmed away."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from dberm_pymc.data import Session, first_bad_time
from dberm_pymc.errors import InputError, tally
from dberm_pymc.labels import plain
from dberm_pymc.parameters import Floats
from dberm_pymc.readers.events import Events, Raw
from dberm_pymc.readers.numbers import numbers
from dberm_pymc.readers.options import Options, code_key
from dberm_pymc.ticks import DECIMALS


class Removed:
    """The responses that were left out, by reason and by session."""

    def __init__(self) -> None:
        self.counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, reason: str, session: str, count: int) -> None:
        """Count some. `reason` completes "Left out 3 ..."."""
        if count:
            self.counts[reason][session] += int(count)

    def notes(self) -> list[str]:
        """A sentence for each reason."""
        return [f"Left out {counts.total():,} {reason}: {tally(counts)}." for reason, counts in self.counts.items()]


def from_origin(raw: Raw, events: Events, options: Options) -> Events:
    """The events with time counted from the session's start, and the length that the file itself gives."""
    origin = _origin(raw, events, options)
    length = events.length if events.end is None else events.end - origin
    times = (events.times - origin).round(DECIMALS)
    reinforcers = events.reinforcers
    if reinforcers is not None:
        reinforcers = (reinforcers[reinforcers >= origin] - origin).round(DECIMALS)
    shifted = replace(events, times=times, reinforcers=reinforcers, origin=origin or None, end=None)
    if options.end_code is not None:
        length = _first(raw, shifted, options.end_code)
    return replace(shifted, length=None if length is None else round(length, DECIMALS))


def _origin(raw: Raw, events: Events, options: Options) -> float:
    if options.start_code is not None:
        return _first(raw, events, options.start_code)
    if isinstance(options.origin, float):
        return options.origin
    if not len(events.times):
        return 0.0
    if events.origin is not None:
        return events.origin
    if options.from_first:
        return float(events.times.min())
    if options.origin_name is None:
        return 0.0
    cells = [value for name, value in raw.columns.items() if value and plain(name) == plain(options.origin_name)]
    if not cells:
        raise InputError(f"{raw.place}: there is no value of '{options.origin_name}' to take as --origin.")
    return float(numbers(pd.Series(cells[:1], dtype=object), raw.place)[0]) * (options.unit or 1.0)


def _first(raw: Raw, events: Events, code: str) -> float:
    found = np.flatnonzero(events.matching([code]) & (events.times >= 0))
    if not len(found):
        raise InputError(
            f"{raw.place}: the code {code} is missing, so the session is incomplete. Check it, or --exclude it."
        )
    return float(events.times[found[0]])


def session_length(raw: Raw, events: Events, options: Options) -> float | None:
    """The length on which the flag, the file and the subjects table agree; None if it ends at the last response."""
    if options.open_ended:
        return None
    flag = options.session_length if isinstance(options.session_length, float) else None
    given = {"--session-length": flag, "the file": events.length, "the subjects table": raw.listed_length}
    lengths = {source: length for source, length in given.items() if length is not None}
    if not lengths:
        raise InputError(
            f"{raw.place}: the session's length is not known, and the silence after the last response is evidence. "
            "Give --session-length in seconds or as a variable or column, or --end-code."
        )
    shortest, longest = min(lengths.values()), max(lengths.values())
    if longest > 1.02 * shortest + 1:
        found = " and ".join(f"{source} gives {length:g} s" for source, length in lengths.items())
        raise InputError(
            f"{raw.place}: for the session's length, {found}. Drop or correct one of them. "
            "To use only the start of each session, give --window."
        )
    return next(iter(lengths.values()))


def sessions_of(
    raw: Raw, events: Events, listed_reinforcers: Floats | None, options: Options, removed: Removed
) -> Iterator[Session]:
    """A session for each response that is kept apart. `events` count from the session's start."""
    length = session_length(raw, events, options)
    inside = np.ones(len(events.times), dtype=bool)
    if events.origin is not None:
        inside &= events.times >= 0
    if options.end_code is not None and events.length is not None:
        inside &= events.times <= events.length
    reinforcers = events.reinforcers if listed_reinforcers is None else listed_reinforcers
    if reinforcers is None:
        reinforcers = np.sort(events.times[events.matching(options.reinforcer) & inside])
    removed.add("empty slots, at 0 s", raw.name, events.empty_slots)

    for name, codes in options.responses.items():
        own = raw
        if len(options.responses) > 1:
            own = replace(raw, label=f"{raw.label} {name}".strip(), columns=raw.columns | {"response": name})
        kept = _chosen(own, events, codes, inside, removed)
        _check_one_kind(own, events, kept)
        yield _trimmed(_session(own, events, kept, length, reinforcers), options, removed)


def _session(raw: Raw, events: Events, kept: np.ndarray, length: float | None, reinforcers: Floats) -> Session:
    times, open_ended = events.times[kept], length is None
    if length is None:
        length = float(times.max(initial=0.0))
        reinforcers = reinforcers[reinforcers <= length]
    if length > 0 and (problem := first_bad_time(times, length)):
        index = kept[problem[0]]
        place = f"{events.place_name} {index + 1 if events.places is None else events.places[index]}"
        raise InputError(f"{raw.source}, {place} (subject {raw.name}): {problem[1]}")
    return Session(raw.subject, times, length, raw.label, raw.columns, reinforcers, 0.0, open_ended, raw.source)


def _chosen(raw: Raw, events: Events, codes: Sequence[str], inside: np.ndarray, removed: Removed) -> np.ndarray:
    """The indices of the events that count as responses."""
    chosen = events.matching(codes) if codes else np.ones(len(events.times), dtype=bool)
    repeats = _doubled(events, codes)
    removed.add("responses before the session's start or after its end code", raw.name, (chosen & ~inside).sum())
    removed.add("responses logged again under a second code at the same moment", raw.name, (repeats & inside).sum())
    kept = np.flatnonzero(chosen & inside & ~repeats)
    if events.codes is not None and len(codes) > 1 and _each_in_order(events.times[kept], events.codes.codes[kept]):
        return kept[np.argsort(events.times[kept], kind="stable")]
    return kept


def _doubled(events: Events, codes: Sequence[str]) -> np.ndarray:
    """Events that repeat one logged at the same moment under another of the codes, where that is the rule."""
    repeats = np.zeros(len(events.times), dtype=bool)
    masks = sorted((events.matching([code]) for code in dict.fromkeys(map(code_key, codes))), key=np.sum, reverse=True)
    for common, rare in combinations(masks, 2):
        shared = rare & np.isin(events.times, events.times[common])
        if shared.sum() > 0.8 * rare.sum():
            repeats |= shared
    return repeats


def _each_in_order(times: Floats, codes: np.ndarray) -> bool:
    """Formats with a series for each code list one after the other; merging them hides no fault."""
    return all(np.all(np.diff(times[codes == code]) >= 0) for code in np.unique(codes))


def _check_one_kind(raw: Raw, events: Events, kept: np.ndarray) -> None:
    """Refuse responses that a column sorts into kinds: two levers, onsets and offsets, or a row for the cut-off."""
    for name, values in events.marks.items():
        counts = {value: count for value, count in values[kept].value_counts().items() if count}
        if len(counts) > 1:
            found = tally({value or "(empty)": count for value, count in counts.items()})
            raise InputError(
                f"{raw.place}: the column '{name}' has the values {found}, so the rows may not all be one response. "
                f'Choose with --where "{name}={next(iter(counts))}", or count them all with '
                f'--where "{name}={",".join(counts)}".'
            )


def _trimmed(session: Session, options: Options, removed: Removed) -> Session:
    if options.debounce:
        times = _debounced(session.times, options.debounce)
        reason = f"responses within {options.debounce:g} s of the one before (--debounce)"
        removed.add(reason, session.name, len(session.times) - len(times))
        session = replace(session, times=times)
    if options.window is None:
        return session
    start, end = options.window
    if start >= session.length and not session.open_ended:
        raise InputError(
            f"{session.place} ends at {session.length:g} s, before the window starts. Move it, "
            "or --exclude the session."
        )
    times, reinforcers = (t[(t >= start) & (t <= end)] for t in (session.times, session.reinforcers))
    removed.add("responses outside the window", session.name, len(session.times) - len(times))
    length, open_ended = min(end, session.length), session.open_ended and end >= session.length
    return replace(session, times=times, reinforcers=reinforcers, start=start, length=length, open_ended=open_ended)


def _debounced(times: Floats, gap: float) -> Floats:
    keep, anchor = np.ones(len(times), dtype=bool), 0.0
    for index in np.flatnonzero(np.diff(times).round(DECIMALS) < gap) + 1:
        anchor = times[index - 1] if keep[index - 1] else anchor
        keep[index] = round(times[index] - anchor, DECIMALS) >= gap
    return times[keep]
