"""What to refuse or point out once the sessions are read."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dberm_pymc.data import Data
from dberm_pymc.errors import InputError, listing
from dberm_pymc.readers.events import Raw

BOUNCE_SECONDS = 0.03


def without_excluded(raws: Sequence[Raw], exclude: Sequence[str], notes: list[str]) -> list[Raw]:
    """Drop the subjects, or the sessions ``subject@session``, that were named."""
    wanted = {name.strip().casefold() for name in exclude}

    def names(raw: Raw) -> set[str]:
        return {raw.subject.casefold(), raw.name.casefold(), f"{raw.subject}@{raw.label.split(' ')[0]}".casefold()}

    if unknown := wanted.difference(*map(names, raws)):
        raise InputError(
            f"--exclude {listing(sorted(unknown))}: no such subject. There are {listing((r.name for r in raws), 30)}."
        )
    if wanted:
        notes.append(f"Excluded as asked: {listing((raw.name for raw in raws if names(raw) & wanted), 100)}.")
    return [raw for raw in raws if not names(raw) & wanted]


def with_days(raws: Sequence[Raw], notes: list[str]) -> list[Raw]:
    """Number each subject's dated sessions by calendar day from 1, and refuse what looks like a false start."""
    by_subject = defaultdict(list)
    for raw in raws:
        by_subject[raw.subject].append(raw)
    if repeated := [subject for subject, own in by_subject.items() if len(own) > 1]:
        notes.append(f"Several sessions each, kept apart: {listing(repeated)}.")
    first = {
        subject: min((raw.began.date() for raw in own if raw.began), default=None)
        for subject, own in by_subject.items()
    }
    for own in by_subject.values():
        _check_same_day(own)
    return [
        replace(raw, columns={"day": str((raw.began.date() - start).days + 1)} | raw.columns)
        if repeated and raw.began and (start := first[raw.subject])
        else raw
        for raw in raws
    ]


def _check_same_day(own: Sequence[Raw]) -> None:
    days = defaultdict(list)
    for raw in own:
        if raw.began and raw.duration is not None:
            days[raw.began.date()].append(raw)
    for same in days.values():
        short, long = (extreme(same, key=lambda raw: raw.duration or 0) for extreme in (min, max))
        if (short.duration or 0) < 0.5 * (long.duration or 0):
            raise InputError(
                f"{short.place} lasts {short.duration:g} s, and another that day lasts {long.duration:g} s. "
                f'If it is a false start, give --exclude "{short.name}". '
                "If both are real, convert their files one at a time."
            )
        if short.subject.startswith("box ") and len({raw.label for raw in same}) > 1:
            raise InputError(
                f"{short.source}: {short.subject} has {len(same)} sessions that day and no subject's name, "
                "so they may be different animals. Fill in the files' Subject lines."
            )


def doubts(data: Data) -> list[str]:
    """Refuse copies of a session, and point out non-responders and IRTs that look like switch bounce."""
    seen: dict[bytes, str] = {}
    for session in data.sessions:
        key = session.times[:200].tobytes()
        if len(session.times) >= 10 and seen.setdefault(key, session.place) != session.place:
            raise InputError(
                f"{session.place} has the same response times as {seen[key]}. Remove or --exclude the copy."
            )
    notes = []
    if silent := [session.name for session in data.sessions if not len(session.times)]:
        notes.append(f"No responses: {listing(silent, 30)}. They are counted beside each effect.")
    counts = {s.name: int((np.diff(s.times) < BOUNCE_SECONDS + 1e-6).sum()) for s in data.sessions}
    if data.tick < BOUNCE_SECONDS and any(counts.values()):
        notes.append(
            f"IRTs of {BOUNCE_SECONDS:g} s or less look like switch bounce: "
            f"{listing(f'{name} ({count})' for name, count in counts.items() if count)}. "
            "A single one sets that subject's delta. To remove them, give --debounce 0.05."
        )
    return notes
