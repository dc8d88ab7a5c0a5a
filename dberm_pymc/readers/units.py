"""No MED-PC file states its time unit, so a unit is checked against the header's start and end."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from dberm_pymc.errors import InputError, listing
from dberm_pymc.readers.events import Events, Raw
from dberm_pymc.readers.options import Options

USUAL_UNITS = (0.001, 0.002, 0.01, 0.1, 1.0, 60.0)
# With fewer events than this, an early last one says little about the unit.
_ENOUGH_EVENTS = 30
# A nominal length may overstate the real one a little: a session that ends at a trial's end, say.
_NOMINAL = 0.98
_ADVICE = "If the unit is right all the same, add --trust-unit."


def fitting_units(reaches: ArrayLike, durations: ArrayLike) -> list[float]:
    """The usual units under which every session ends within its duration; `reaches` are in the file's own ticks."""
    return [unit for unit in USUAL_UNITS if _fits(np.multiply(unit, reaches), durations)]


def _fits(seconds: ArrayLike, durations: ArrayLike) -> bool:
    return bool(np.all(np.asarray(seconds) <= 1.01 * np.asarray(durations) + 2))


def _flags(units: Sequence[float]) -> str:
    return listing(f"--unit {unit:g}" for unit in reversed(units))


def _reach(events: Events, options: Options) -> float:
    """The seconds from a session's start to the last thing known of it."""
    start = events.times[events.matching([options.start_code])][:1].sum() if options.start_code else 0
    return max(events.times.max(initial=0) - start, events.length or 0)


def check_unit(timed: Sequence[tuple[Raw, Events]], options: Options) -> list[str]:
    """Refuse a unit under which events outlast the header's duration, or fill so little of it that a larger fits."""
    sessions = [(raw, events) for raw, events in timed if raw.duration is not None]
    if options.trust_unit or not sessions:
        return []
    unit, durations = options.unit or 1.0, np.array([raw.duration for raw, _ in sessions], dtype=float)
    reaches = np.array([_reach(events, options) for _, events in sessions])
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
