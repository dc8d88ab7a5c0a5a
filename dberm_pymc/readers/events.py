"""What every format yields: a session and its events."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pandas as pd

from dberm_pymc.conditions import Condition
from dberm_pymc.errors import InputError, listing
from dberm_pymc.parameters import Floats
from dberm_pymc.readers.options import Code, Options, code_key
from dberm_pymc.readers.rows import Tested

# A column with at most this many values sorts events into kinds.
FEW_VALUES = 8


@dataclass(frozen=True, eq=False)
class Events:
    """Time stamps in seconds, with their codes if there are several kinds, and the session's length if it is known.

    Attributes
    ----------
    places, place_name
        A number for each event, and what its file calls that, for messages.
    origin, end
        The stamps of the session's start and end, where the file has them. `length` counts from the start.
    marks
        Further columns with a few values each, any of which might tell two kinds of event apart.
    doubt
        Why the values may not be what the options say. It is raised if most sessions have one.
    padded, empty_slots
        Whether the times come from an array that starts out as zeros; and how many zeros were dropped.
    """

    times: Floats
    codes: pd.Categorical | None = None
    length: float | None = None
    reinforcers: Floats | None = None
    places: np.ndarray | None = None
    place_name: str = "event"
    origin: float | None = None
    end: float | None = None
    marks: Mapping[str, pd.Categorical] = field(default_factory=dict)
    doubt: str = ""
    padded: bool = False
    empty_slots: int = 0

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
    listed_length
        Its length in the subjects table.
    headers, tested, emptied_by
        For a table: its columns, what ``--where`` found in them, and the conditions that left this session no row.
    """

    subject: str
    label: str
    source: str
    decode: Callable[[], Events]
    columns: dict[str, str] = field(default_factory=dict)
    format: str = "table"
    began: datetime | None = None
    duration: float | None = None
    notes: Sequence[str] = ()
    listed_length: float | None = None
    headers: Sequence[str] = ()
    tested: Tested | None = None
    emptied_by: tuple[Condition, ...] = ()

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


def header_fields(began: datetime | None, **fields: str) -> dict[str, str]:
    """The columns that a rig's header gives: the date, and those of its other fields that were filled in."""
    columns = {name: value for name, value in fields.items() if value}
    return columns | ({"date": f"{began:%Y-%m-%d}"} if began else {})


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
    wanted = [*options.response_codes, *(code for code in (options.start_code, options.end_code) if code is not None)]
    if all(one.reinforcers is None for one in events):
        wanted += options.reinforcer
    if wanted and any(one.codes is None for one in events):
        raise InputError(
            f"{source} has no event codes to find {listing(wanted)} among. Name them with --codes or --packing."
        )
    if not any(len(one.times) for one in events):
        return
    if absent := [code for code in wanted if code_key(code) not in set(map(code_key, counts))]:
        raise InputError(
            f"{source}: the event {listing(absent)} never occurs. The events are {describe_codes(counts)}."
        )
