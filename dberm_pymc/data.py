"""Validated response times: what every reader makes and every analysis takes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dberm_pymc.conditions import Condition, parse_conditions, unknown_column
from dberm_pymc.days import NUMBERS, number_sessions
from dberm_pymc.errors import InputError, listing
from dberm_pymc.parameters import Floats
from dberm_pymc.ticks import DECIMALS, clock_tick

MAX_RESPONSES = 20_000_000
MAX_SESSIONS = 20_000
MAX_SECONDS = 1e7
ONE_GROUP = "all"


@dataclass(frozen=True, eq=False)
class Session:
    """One subject's responses in one session, in seconds from its start.

    Attributes
    ----------
    length
        When observation ended.
    start
        When it began: above 0 only for a window, which does not restart the clock.
    open_ended
        The end is unknown and `length` is the last response, so there is no censored interval.
    columns
        Text that describes the subject or session, ``group`` among it.
    source
        Where it was read, for messages.
    """

    subject: str
    times: Floats
    length: float
    label: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    reinforcers: Floats = field(default_factory=lambda: np.empty(0))
    start: float = 0.0
    open_ended: bool = False
    source: str = ""

    def __post_init__(self) -> None:
        if not (0 < self.length <= MAX_SECONDS or (self.open_ended and self.length == 0)):
            raise InputError(
                f"{self.place}: the session length is {self.length:g} s; it must be above 0 and at most "
                f"{MAX_SECONDS:g} s. Check --session-length and --unit."
            )
        for kind, times in (("response", self.times), ("reinforcer", self.reinforcers)):
            if problem := first_bad_time(times, self.length):
                raise InputError(f"{self.place}, {kind} {problem[0] + 1}: {problem[1]}")

    @property
    def group(self) -> str:
        """Its group; data without groups form one."""
        return self.columns.get("group", ONE_GROUP)

    @property
    def name(self) -> str:
        """``subject``, or ``subject@session`` where the session has a label."""
        return f"{self.subject}@{self.label}" if self.label else self.subject

    @property
    def place(self) -> str:
        """How a message names it."""
        return f"{self.source}, subject {self.name}" if self.source else f"subject {self.name}"

    @property
    def key(self) -> dict[str, str]:
        """The columns that identify it in a table."""
        return {"subject": self.subject, "session": self.label, "group": self.group}

    @property
    def post_reinforcement_latencies(self) -> Floats:
        """Seconds from each reinforcer to the next response, where one followed."""
        following = np.searchsorted(self.times, self.reinforcers, side="right")
        seen = following < len(self.times)
        return self.times[following[seen]] - self.reinforcers[seen]


def first_bad_time(times: Floats, length: float) -> tuple[int, str] | None:
    """The index of the first impossible time stamp, and what is wrong with it."""
    bad = ~((times >= 0) & (times <= length))
    bad[1:] |= times[1:] < times[:-1]
    if not bad.any():
        return None
    index = int(bad.argmax())
    time = times[index]
    if not time >= 0:
        return index, f"the time is {time:.10g} s. Times count from the start of the session, so from 0 up."
    if time > length:
        return index, (
            f"the time {time:.10g} s is past the session's end at {length:.10g} s. Check the session length and --unit."
        )
    return index, (
        f"time falls from {times[index - 1]:.10g} s to {time:.10g} s. If a new session starts here, add a session "
        "column; if these are inter-response times, give --relative."
    )


@dataclass(frozen=True, eq=False)
class Data:
    """The sessions of a study.

    Attributes
    ----------
    reading
        The files and options that they were read with: debouncing, window and exclusions among them.
    notes
        What reading left out or found doubtful, in sentences.
    """

    sessions: tuple[Session, ...]
    reading: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.sessions:
            raise InputError("There are no sessions to analyse.")
        check_size(len(self.sessions), self.responses)
        if twice := [name for name, count in Counter(s.name for s in self.sessions).items() if count > 1]:
            sources = [s.source for s in self.sessions if s.name == twice[0]]
            raise InputError(
                f"Subject {twice[0]} is given {len(sources)} times ({listing(sources)}). "
                "Give each file once, and tell a subject's sessions apart with a session column."
            )
        lacking = [s.place for s in self.sessions if not s.columns.get("group")]
        if lacking and any("group" in s.columns for s in self.sessions):
            raise InputError(
                f"{listing(lacking, 4)}: no group is given, though others have one. "
                "Fill it in, give the groups in a --subjects table, or --exclude the subject."
            )

    @property
    def responses(self) -> int:
        """The number of responses in all sessions."""
        return sum(len(session.times) for session in self.sessions)

    @cached_property
    def responding(self) -> tuple[Session, ...]:
        """The sessions with a response: only these have a likelihood."""
        return tuple(session for session in self.sessions if len(session.times))

    @cached_property
    def repeated(self) -> frozenset[str]:
        """The subjects that have several sessions."""
        return frozenset(name for name, count in Counter(s.subject for s in self.sessions).items() if count > 1)

    @cached_property
    def longest(self) -> float:
        """The length of the longest session, in seconds."""
        return max(session.length for session in self.sessions)

    @cached_property
    def tick(self) -> float:
        """The clock's tick in seconds, read off the time stamps."""
        return clock_tick(np.concatenate([np.diff(session.times) for session in self.sessions]))

    def values_of(self, column: str) -> list[str]:
        """The different values that the sessions have in a column, blanks aside."""
        values = (session.columns.get(column, "") for session in self.sessions)
        return [value for value in dict.fromkeys(values) if value]

    def where(self, *conditions: str | Mapping[str, Any], **kept: Any) -> "Data":
        """The sessions that meet every condition. Days are counted afresh, as `read` would count them.

        Examples
        --------
        >>> data.where(program="EXT", sex=["f", "m"])
        >>> data.where("box!=3")
        """
        parsed = [condition for given in (*conditions, kept) for condition in parse_conditions(given)]
        on_numbers = [condition for condition in parsed if any(map(condition.is_about, NUMBERS))]
        data = self._meeting([condition for condition in parsed if condition not in on_numbers])
        return data._renumbered(self)._meeting(on_numbers)

    def _meeting(self, conditions: list[Condition]) -> "Data":
        described = {session: {**session.key, **session.columns} for session in self.sessions}
        sessions, notes = self.sessions, self.notes
        for condition in conditions:
            values = {session: condition.value_in(columns) for session, columns in described.items()}
            if all(value is None for value in values.values()):
                raise unknown_column(condition, self.descriptors().columns)
            condition.check_values(value or "" for value in values.values())
            staying = tuple(session for session in sessions if condition.keeps(values[session] or ""))
            notes += (f"--where {condition} left out {len(sessions) - len(staying):,} of {len(sessions):,} sessions.",)
            sessions = staying
        if not conditions:
            return self
        reading = {**self.reading, "where": [*self.reading.get("where", []), *map(str, conditions)]}
        return Data(sessions, reading, notes)

    def _renumbered(self, whole: "Data") -> "Data":
        """Count again those of ``day`` and ``ordinal`` that were counted for `whole`, and not given by the user."""
        pairs = list(zip(whole.sessions, number_sessions(whole.sessions)[0], strict=True))
        counted = [name for name in NUMBERS if all(s.columns.get(name) == old.get(name) for s, old in pairs)]
        numbers, notes = number_sessions(self.sessions)
        sessions = []
        for session, new in zip(self.sessions, numbers, strict=True):
            columns = {name: value for name, value in session.columns.items() if name not in counted}
            columns |= {name: new[name] for name in counted if name in new}
            sessions.append(replace(session, columns=columns))
        notes = notes if "day" in counted else []
        return Data(tuple(sessions), self.reading, tuple(dict.fromkeys([*self.notes, *notes])))

    def descriptors(self) -> pd.DataFrame:
        """One row a session: subject, session, group and every further column, as text."""
        table = pd.DataFrame([{**s.key, **s.columns} for s in self.sessions], dtype=str)
        return table.fillna("")

    def summary(self) -> pd.DataFrame:
        """One row a session: responses, length, tick, first-response latency and the two shortest IRTs."""
        table = pd.DataFrame([_summarise(session) for session in self.sessions])
        if len(self.values_of("program")) > 1:
            table["program"] = self.descriptors()["program"]
        reinforced = any(len(session.reinforcers) for session in self.sessions)
        return table if reinforced else table.drop(columns=["reinforcers", "post_reinforcement_latency_s"])

    def to_frame(self) -> pd.DataFrame:
        """The tidy table. A session without responses is one row with an empty time."""
        described = self.descriptors()
        rows = [s.times if len(s.times) else np.array([np.nan]) for s in self.sessions]
        described["session_length_s"] = [np.nan if s.open_ended else s.length for s in self.sessions]
        table = described.loc[described.index.repeat([len(times) for times in rows])].reset_index(drop=True)
        table["time_s"] = np.concatenate(rows)
        first = ["subject", "group", "session", "time_s", "session_length_s"]
        table = table[first + [name for name in table if name not in first]]
        return table if any(s.label for s in self.sessions) else table.drop(columns="session")

    def reinforcer_frame(self) -> pd.DataFrame:
        """The table of reinforcer times that `read` takes."""
        rows = [(s.subject, s.label, time) for s in self.sessions for time in s.reinforcers]
        table = pd.DataFrame(rows, columns=["subject", "session", "time_s"])
        return table if any(s.label for s in self.sessions) else table.drop(columns="session")

    def __repr__(self) -> str:
        subjects, groups = {s.subject for s in self.sessions}, dict.fromkeys(s.group for s in self.sessions)
        clock = f"clock tick {self.tick:.4g} s" if self.tick else "no clock tick of 1 ms or more"
        return (
            f"{self.responses:,} responses in {len(self.sessions)} sessions of {len(subjects)} subjects "
            f"({listing(groups)}); {clock}"
        )

    def _repr_html_(self) -> str:
        return pd.DataFrame({"data": [repr(self), *self.notes]}).to_html(index=False) + self.summary()._repr_html_()


def check_size(sessions: int, responses: int) -> None:
    """Refuse a study beyond the stated limits."""
    if sessions > MAX_SESSIONS or responses > MAX_RESPONSES:
        raise InputError(
            f"The data hold at least {sessions:,} sessions and {responses:,} responses; the limits are "
            f"{MAX_SESSIONS:,} and {MAX_RESPONSES:,}. Check the columns chosen, or analyse the study in parts."
        )


def _summarise(session: Session) -> dict[str, Any]:
    irts = np.diff(session.times).round(DECIMALS)
    shortest = np.partition(np.append(irts, [np.nan, np.nan]), 1)
    latencies = session.post_reinforcement_latencies
    return {
        **session.key,
        "responses": len(session.times),
        "session_length_s": session.length,
        "tick_s": clock_tick(irts) if len(irts) >= 10 else np.nan,
        "first_response_s": session.times[0] - session.start if len(session.times) else np.nan,
        "shortest_irt_s": shortest[0],
        "next_shortest_irt_s": shortest[1],
        "reinforcers": len(session.reinforcers),
        "post_reinforcement_latency_s": np.median(latencies) if len(latencies) else np.nan,
    }
