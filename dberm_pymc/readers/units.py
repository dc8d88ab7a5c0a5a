"""Few files state their time unit, so it is checked against the header's start and end and the sessions' lengths."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from dberm_pymc.errors import InputError, listing
from dberm_pymc.readers.events import Events, Raw
from dberm_pymc.readers.options import Options
from dberm_pymc.readers.responses import session_length

USUAL_UNITS = (0.001, 0.002, 0.01, 0.1, 1.0, 60.0)
# With fewer events than this, an early last one says little about the unit.
_ENOUGH_EVENTS = 30
# A nominal length may overstate the real one a little: a session that ends at a trial's end, say.
_NOMINAL = 0.98
# A wrong unit is wrong tenfold or more. But one animal, or a few, may truly quit within a tenth of the session.
_SLIVER, _SLIVER_OF_FEW, _FEW_SESSIONS = 0.1, 0.025, 3
_FEWEST_IN_SLIVER = 12
_ADVICE = "If the unit is right all the same, add --trust-unit."


def fitting_units(reaches: ArrayLike, durations: ArrayLike) -> list[float]:
    """The usual units under which every session ends within its duration; `reaches` are in the file's own ticks."""
    return [unit for unit in USUAL_UNITS if _fits(np.multiply(unit, reaches), durations)]


def _fits(seconds: ArrayLike, durations: ArrayLike) -> bool:
    return bool(np.all(np.asarray(seconds) <= 1.01 * np.asarray(durations) + 2))


def _flags(units: Sequence[float]) -> str:
    return listing(f"--unit {unit:g}" for unit in reversed(units))


def _reach(events: Events) -> float:
    """The seconds from a session's start to the last thing known of it."""
    return max(events.times.max(initial=0), events.length or 0)


def check_against_header(timed: Sequence[tuple[Raw, Events]], options: Options) -> list[str]:
    """Refuse a unit under which events outlast the header's duration, or fill so little of it that a larger fits."""
    sessions = [(raw, events) for raw, events in timed if raw.duration is not None]
    if options.trust_unit or not sessions:
        return []
    unit, durations = options.unit or 1.0, np.array([raw.duration for raw, _ in sessions], dtype=float)
    reaches = np.array([_reach(events) for _, events in sessions])
    worst = int(np.argmax(reaches / np.maximum(durations, 1)))
    found = (
        f"{sessions[worst][0].place}: with a unit of {unit:g} s the session reaches {reaches[worst]:.6g} s, "
        f"and the header's start and end are {durations[worst]:.6g} s apart."
    )
    if not _fits(reaches, durations):
        fits = _flags(fitting_units(reaches / unit, durations))
        raise InputError(f"{found} {f'Units that would fit: {fits}.' if fits else 'No usual unit fits.'} {_ADVICE}")
    if isinstance(options.session_length, float):
        _check_stated(sessions[durations.argmin()][0], durations.min(), options.session_length)
        durations = np.minimum(durations, options.session_length)
    larger = [usual for usual in fitting_units(reaches / unit, durations) if usual > 1.5 * unit]
    if not larger or not reaches.any():
        return []
    message = f"{found} Units that would fill it better: {_flags(larger)}."
    if sum(len(events.times) for _, events in sessions) >= _ENOUGH_EVENTS:
        raise InputError(f"{message} {_ADVICE}")
    return [message]


def _check_stated(shortest: Raw, duration: float, stated: float) -> None:
    if not _fits(_NOMINAL * stated, duration):
        raise InputError(
            f"{shortest.place}: the header's start and end are {duration:.6g} s apart, less than --session-length "
            f"{stated:g}. If it is a false start, --exclude it. If the header is wrong, add --trust-unit."
        )


def check_silence(timed: Sequence[tuple[Raw, Events]], options: Options) -> None:
    """Refuse a study in which nothing happens for nearly all of every session, at its end or at its start."""
    logs = [(raw, events) for raw, events in timed if events.times.max(initial=0) > 0]
    if options.trust_unit or sum(len(events.times) for _, events in logs) < _FEWEST_IN_SLIVER:
        return
    firsts = np.array([events.times.min() for _, events in logs])
    lasts = np.array([events.times.max() for _, events in logs])
    lengths = np.array([session_length(raw, events, options) or events.times.max() for raw, events in logs])
    sliver = _SLIVER if len(logs) > _FEW_SESSIONS else _SLIVER_OF_FEW
    if np.all(lasts <= sliver * lengths):
        raise InputError(
            f"Every animal falls silent within {lasts.max():g} s, in sessions of up to {lengths.max():g} s. Check the "
            "times' --unit, and the session length and its --length-unit. If they are right, add --trust-unit."
        )
    if np.all(firsts >= (1 - sliver) * lengths):
        raise InputError(
            f"No animal responds before {firsts.min():g} s, in sessions of up to {lengths.max():g} s. If times count "
            "from midnight or from when the rig was switched on, set --origin. If they are right, add --trust-unit."
        )
