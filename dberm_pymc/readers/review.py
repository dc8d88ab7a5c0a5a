"""What to refuse or point out about a study's sessions as a whole."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise

import numpy as np

from dberm_pymc.data import Data
from dberm_pymc.errors import InputError, listing, tally
from dberm_pymc.readers.events import Events, Raw
from dberm_pymc.readers.options import Options, code_key

BOUNCE_SECONDS = 0.03
# A session needs this many events before its layout can be judged.
_ENOUGH_EVENTS = 6

type Decoded = Sequence[tuple[Raw, Events]]


def check_false_starts(raws: Sequence[Raw]) -> None:
    """Refuse a session much shorter than the subject's other one that day, and unnamed animals that share a box."""
    days = defaultdict(list)
    for raw in raws:
        if raw.began and raw.duration is not None:
            days[raw.subject, raw.began.date()].append(raw)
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


def check_overlaps(decoded: Decoded) -> None:
    """Refuse sessions of one subject that ran at the same time, and an empty log beside another of that day."""
    by_subject = defaultdict(list)
    for raw, events in decoded:
        if raw.began:
            by_subject[raw.subject].append((raw.began, raw, events))
    for own in by_subject.values():
        for (began, raw, events), (next_began, other, _) in pairwise(sorted(own, key=lambda entry: entry[0])):
            seconds = float(np.ptp(events.times)) if len(events.times) else 0.0
            ended = began + timedelta(seconds=raw.duration or min(seconds, 1e8))
            if began < next_began < ended:
                raise InputError(
                    f"{raw.place} overlaps {other.place}: one animal cannot be in both. If they are two animals, "
                    "convert the files one at a time and rename one. Otherwise --exclude one of the sessions."
                )
            if raw.format == "FED3" and not len(events.times) and began.date() == next_began.date():
                raise InputError(f"{raw.source} is empty, and the device was started again that day. Remove the file.")


def check_layouts(decoded: Decoded) -> None:
    """Refuse a layout that a reader doubts in most sessions. In a single one of many, it may be chance."""
    judged = [(raw, events) for raw, events in decoded if len(events.times) >= _ENOUGH_EVENTS]
    doubted = [(raw, events) for raw, events in judged if events.doubt]
    if 2 * len(doubted) > len(judged):
        raw, events = doubted[0]
        raise InputError(f"{raw.place}: {events.doubt}")


def check_logged(decoded: Decoded, options: Options) -> None:
    """Refuse to take a session in which the rig logged nothing for one in which the animal did nothing."""
    logs = [(raw, events) for raw, events in decoded if raw.format not in ("table", "FED3")]
    empty = [raw for raw, events in logs if not len(events.times)]
    filled = [(raw, events) for raw, events in logs if len(events.times)]
    if not empty or not filled:
        return
    advice = "That is missing data, not an animal that did not respond."
    if marker := _usual_marker([events for _, events in filled], options):
        raise InputError(
            f"{listing((raw.place for raw in empty), 4)}: no event was logged, not even the code {marker} with which "
            f"the other sessions open or close. {advice} Leave them out with --exclude or --where."
        )
    working = {raw.columns.get("program") for raw, _ in filled}
    if mute := [raw for raw in empty if raw.columns.get("program") not in working]:
        program = mute[0].columns.get("program", "")
        raise InputError(
            f"No session of the program '{program}' has any time stamp ({listing(raw.name for raw in mute)}). "
            f'{advice} Leave them out with --where "program!={program}". If the animals truly did not respond, convert '
            "these files on their own."
        )


def _usual_marker(logs: Sequence[Events], options: Options) -> str:
    """A code other than the response that opens or closes most logs, and stands only once in them."""
    responses = set(map(code_key, options.response_codes))
    markers: Counter[object] = Counter()
    for codes in (events.codes for events in logs if events.codes is not None):
        ends = {codes[0], codes[-1]}
        markers.update(code for code in ends if code_key(code) not in responses and (codes == code).sum() == 1)
    for code, count in markers.most_common(1):
        if 2 * count > len(logs):
            return f"{code:g}" if isinstance(code, float) else str(code)
    return ""


def check_copies(data: Data, options: Options) -> None:
    """Refuse a session that is a copy of another, and one in which every response stands twice."""
    seen: dict[bytes, str] = {}
    for session in data.sessions:
        key = session.times[:200].tobytes()
        if len(session.times) >= 10 and seen.setdefault(key, session.place) != session.place:
            raise InputError(
                f"{session.place} has the same response times as {seen[key]}. Remove or --exclude the copy."
            )
        repeats = np.diff(np.flatnonzero(np.diff(session.times, prepend=-1, append=np.inf)))
        usual = repeats.min(initial=3) if len(repeats) < 10 else np.quantile(repeats, 0.1, method="lower")
        if len(repeats) >= 4 and usual > 1 and np.mean(repeats % usual == 0) >= 0.9 and not options.debounce:
            raise InputError(
                f"{session.place}: nearly every time stands twice or more, so the rows are duplicates. "
                "Remove them, or give --debounce 0.001 to count each once."
            )


def remarks(data: Data) -> list[str]:
    """Point out repeated sessions, the programs, non-responders and IRTs that look like switch bounce."""
    notes = []
    if data.repeated:
        subjects = dict.fromkeys(session.subject for session in data.sessions if session.subject in data.repeated)
        notes.append(f"Several sessions each, kept apart: {listing(subjects)}.")
    programs = Counter(session.columns["program"] for session in data.sessions if session.columns.get("program"))
    if len(programs) > 1:
        notes.append(f"Sessions by program: {tally(programs)}.")
    if silent := [session.name for session in data.sessions if not len(session.times)]:
        notes.append(f"No responses: {listing(silent, 30)}. They are counted beside each effect.")
    counts = Counter({s.name: int((np.diff(s.times) < BOUNCE_SECONDS + 1e-6).sum()) for s in data.sessions})
    if data.tick < BOUNCE_SECONDS and any(counts.values()):
        notes.append(
            f"IRTs of {BOUNCE_SECONDS:g} s or less look like switch bounce: "
            f"{tally(+counts)}. "
            "Fits on a clock allow for such strays. To remove them from the counts too, give --debounce 0.05."
        )
    return notes
