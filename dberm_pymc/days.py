"""Number each subject's dated sessions: by calendar `day`, and by `ordinal` position."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Protocol

from dberm_pymc.errors import listing

NUMBERS = ("day", "ordinal")


class Dated(Protocol):
    """A session whose label sorts by its start, and whose columns may hold an ISO ``date``."""

    @property
    def subject(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def columns(self) -> Mapping[str, str]: ...


def number_sessions(sessions: Sequence[Dated]) -> tuple[list[dict[str, str]], list[str]]:
    """Each session's ``day`` and ``ordinal``, and notes on subjects that began later than others.

    Nothing is numbered unless some subject has several sessions that are labelled by their starts.
    """
    series = defaultdict(list)
    for place, session in enumerate(sessions):
        if _iso_date(session.label[:10]):
            series[session.subject, session.columns.get("response")].append(place)
    numbers: list[dict[str, str]] = [{} for _ in sessions]
    if all(len(places) == 1 for places in series.values()):
        return numbers, []

    dates = {place: _iso_date(sessions[place].columns.get("date", "")) for own in series.values() for place in own}
    attended = defaultdict(set)
    for place, day in dates.items():
        if day:
            attended[sessions[place].subject].add(day)
    first_days, notes = _first_days(attended)

    for (subject, _), places in series.items():
        for ordinal, place in enumerate(sorted(places, key=lambda place: sessions[place].label), 1):
            if day := dates[place]:
                numbers[place]["day"] = str((day - first_days[subject]).days + 1)
            numbers[place]["ordinal"] = str(ordinal)
    return numbers, notes


def _iso_date(text: str) -> date | None:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return None


def _first_days(attended: Mapping[str, set[date]]) -> tuple[dict[str, date], list[str]]:
    """Each subject's day 1.

    One that joins a run under way and ends with it has missed that run's first day. One that also ends later is in
    a staggered run of its own.
    """
    runs = {(min(days), max(days)) for days in attended.values()}
    first_days = {}
    missed, staggered = [], []
    for subject, days in attended.items():
        first, last = min(days), max(days)
        under_way = [(start, end) for start, end in runs if start < first <= end]
        joined = [start for start, end in under_way if last <= end]
        first_days[subject] = min(joined, default=first)
        if joined:
            missed.append(f"{subject} (day {(first - min(joined)).days + 1})")
        elif under_way:
            staggered.append(subject)
    advice = "If that is wrong, give a column day in the subjects table, by subject and session."
    notes = []
    if missed:
        notes.append(f"These missed the first day of the subjects run with them: {listing(missed, 30)}. {advice}")
    if staggered:
        notes.append(
            f"These began and ended later than others, on a day 1 of their own: {listing(staggered)}. {advice}"
        )
    return first_days, notes
