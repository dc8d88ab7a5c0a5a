"""What every format yields: a session's events, and the picking of responses from among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import combinations

import numpy as np
import pandas as pd

from dberm_pymc.data import DECIMALS
from dberm_pymc.errors import InputError, listing
from dberm_pymc.parameters import Floats
from dberm_pymc.readers.options import Code, Options, code_key


@dataclass(frozen=True, eq=False)
class Events:
    """Time stamps in seconds, with their codes if there are several kinds, and the session's length if it is known.

    `places` numbers each event for messages, in the `place_name` of its file.
    """

    times: Floats
    codes: pd.Categorical | None = None
    length: float | None = None
    reinforcers: Floats | None = None
    places: np.ndarray | None = None
    place_name: str = "event"

    def matching(self, wanted: Sequence[Code]) -> np.ndarray:
        """Which events have one of the codes."""
        if self.codes is None:
            return np.zeros(len(self.times), dtype=bool)
        keys = {code_key(code) for code in wanted}
        return np.array([*(code_key(code) in keys for code in self.codes.categories), False])[self.codes.codes]


@dataclass(frozen=True, eq=False)
class Raw:
    """A session as its file has it. Its events are decoded on demand, so an excluded session may be broken.

    Attributes
    ----------
    began, duration
        The wall-clock start, and the seconds from there to the header's end, where the file has them.
    """

    subject: str
    label: str
    source: str
    decode: Callable[[], Events]
    columns: dict[str, str] = field(default_factory=dict)
    began: datetime | None = None
    duration: float | None = None
    notes: Sequence[str] = ()

    @property
    def name(self) -> str:
        """``subject@session``, as `Session.name`."""
        return f"{self.subject}@{self.label}" if self.label else self.subject

    @property
    def place(self) -> str:
        """How a message names it."""
        return f"{self.source}, subject {self.name}"


def stamp_label(began: datetime) -> str:
    """The label of a session that is known by its start."""
    return began.strftime("%Y-%m-%d %H:%M:%S")


def to_seconds(values: Floats, unit: float, relative: bool) -> Floats:
    """Absolute times in seconds."""
    return (np.cumsum(values, dtype=np.longdouble).astype(float) if relative else values) * unit


def code_counts(events: Sequence[Events]) -> dict[Code, int]:
    """How often each code occurs."""
    counts: dict[Code, int] = {}
    for codes in (one.codes for one in events if one.codes is not None):
        for code, count in codes.value_counts().items():
            counts[code] = counts.get(code, 0) + int(count)
    return {code: count for code, count in sorted(counts.items(), key=_numbers_first) if count}


def _numbers_first(item: tuple[Code, int]) -> tuple[bool, Code]:
    return isinstance(item[0], str), item[0]


def describe_codes(counts: dict[Code, int]) -> str:
    """Codes with their counts, for a message."""
    return listing((f"{code if isinstance(code, str) else format(code, 'g')} ({n})" for code, n in counts.items()), 40)


def check_codes(events: Sequence[Events], options: Options, source: str) -> None:
    """Refuse a code that occurs in no session, and a choice of events that was left open."""
    counts = code_counts(events)
    if not options.response and len(counts) > 1:
        raise InputError(f"{source} holds several kinds of event: {describe_codes(counts)}. Choose with --response.")
    wanted = [*options.response, *(code for code in (options.start_code, options.end_code) if code is not None)]
    wanted += options.reinforcer if all(one.reinforcers is None for one in events) else []
    if wanted and any(one.codes is None for one in events):
        raise InputError(
            f"{source} has no event codes to find {listing(wanted)} among. Name them with --codes or --packing."
        )
    if absent := [code for code in wanted if code_key(code) not in set(map(code_key, counts))]:
        raise InputError(
            f"{source}: the event {listing(absent)} never occurs. The events are {describe_codes(counts)}."
        )


def bounded(events: Events, options: Options, place: str) -> tuple[Floats, np.ndarray, float | None]:
    """Times from the start code, which events lie between the start and end codes, and the session's length."""
    times, inside, length = events.times, np.ones(len(events.times), dtype=bool), events.length

    def first(code: Code) -> float:
        found = np.flatnonzero(events.matching([code]) & inside)
        if not len(found):
            raise InputError(
                f"{place}: the code {code} is missing, so the session is incomplete. Check it, or --exclude it."
            )
        return float(times[found[0]])

    if options.start_code is not None:
        times = times - first(options.start_code)
        inside &= times >= 0
    if options.end_code is not None:
        length = first(options.end_code)
        inside &= times <= length
    return times.round(DECIMALS), inside, None if length is None else round(length, DECIMALS)


def doubled(events: Events, codes: Sequence[Code]) -> np.ndarray:
    """Events that repeat one logged at the same moment under another of the codes, where that is the rule."""
    repeats = np.zeros(len(events.times), dtype=bool)
    masks = sorted((events.matching([code]) for code in dict.fromkeys(map(code_key, codes))), key=np.sum, reverse=True)
    for common, rare in combinations(masks, 2):
        shared = rare & np.isin(events.times, events.times[common])
        if shared.sum() > 0.8 * rare.sum():
            repeats |= shared
    return repeats
