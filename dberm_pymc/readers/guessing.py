"""The layouts that a MED-PC program's arrays could have. What the files do not settle is left for the user."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from dberm_pymc.parameters import Floats
from dberm_pymc.readers.medpc import Block
from dberm_pymc.readers.packing import could_be_codes, decimals_are_codes, parallel_codes, unpack, unpadded
from dberm_pymc.readers.units import fitting_units

_MOST_LAYOUTS = 4
_UNKNOWN_UNIT = "--unit SECONDS_PER_TICK"
_PACKINGS = [("time.code", 1), *product(("ticks+code", "code+time"), (10**4, 10**5, 10**6, 10**3))]


class Layout(NamedTuple):
    """Flags, and the times and codes that they give for one session."""

    flags: str
    times: Floats
    codes: Floats | None
    has_origin: bool = False


def layouts(sessions: Sequence[Block]) -> list[Layout]:
    """The likeliest layouts first, judged on the session with the most values."""
    richest = max(sessions, key=lambda block: sum(len(unpadded(block.array(letter))) for letter in block.arrays))
    found = [layout for letter in richest.arrays for layout in _layouts_of(richest, letter)]
    found.sort(key=lambda layout: (layout.codes is None, -len(layout.times)))
    completed = [_completed(layout, richest, sessions) for layout in found[:_MOST_LAYOUTS]]
    # Any rising array passes for times under some unit, so those are offered only for want of better.
    return [layout for layout in completed if _UNKNOWN_UNIT not in layout.flags] or completed


def _rises(times: Floats) -> bool:
    return bool(np.all(np.diff(times) >= 0)) and len(np.unique(times)) > max(2, len(times) / 10)


def _layouts_of(block: Block, letter: str) -> Iterator[Layout]:
    values = unpadded(block.array(letter))
    if _rises(values) and (partner := parallel_codes(block, letter)):
        yield Layout(f"--times {letter} --codes {partner}", values, unpadded(block.array(partner)))
        return
    packed = []
    for packing, base in _PACKINGS:
        times, codes = unpack(values, packing, base)
        flags = f"--times {letter} --packing {packing}"
        if packing != "time.code":
            flags += f" --base {base}"
        elif not decimals_are_codes(values):
            continue
        elif not _rises(times):
            flags, times = f"{flags} --relative", times.cumsum()
        # Long plain times also split into a few "codes", but those only rise.
        if _rises(times) and could_be_codes(codes) and (np.diff(codes) < 0).any():
            packed.append((len(np.unique(codes)), Layout(flags, times, codes, packing == "ticks+code")))
    if packed:
        yield min(packed, key=lambda pair: pair[0])[1]
    elif _rises(stamps := values[values != 0]) and len(np.unique(np.diff(stamps))) > 1:
        yield Layout(f"--times {letter}", stamps, None)


def _completed(layout: Layout, richest: Block, sessions: Sequence[Block]) -> Layout:
    """With the flags for the response, the unit and the length."""
    flags = [layout.flags]
    if layout.codes is not None:
        flags.append("--response CODE")
    span = np.ptp(layout.times) if layout.has_origin else layout.times.max()
    duration = richest.duration or 0
    unit = max(fitting_units(span, duration), default=0.0)
    # The usual units lie at least twofold apart, so one under which the events fill most of the session is the one.
    certain = span * unit > 0.55 * duration or (unit == 1 and span > 0.1 * duration)
    if not certain:
        flags.append(_UNKNOWN_UNIT)
    elif unit != 1:
        flags.append(f"--unit {unit:g}")
    if layout.has_origin and layout.times.max() * unit > duration:
        flags.append("--start-code CODE")
    lengths = [letter for letter in richest.arrays if certain and _holds_length(letter, span, unit, sessions)]
    flags.append(f"--session-length {lengths[0] if len(lengths) == 1 else 'SECONDS'}")
    return layout._replace(flags=" ".join(flags), times=layout.times * (unit if certain else 1))


def _holds_length(letter: str, span: float, unit: float, sessions: Sequence[Block]) -> bool:
    """Whether a variable nearly fills the header's duration in most sessions, and is never longer."""
    fills, longest = [], 0.0
    for block in sessions:
        if letter not in block.arrays or len(block.array(letter)) != 1 or block.duration is None:
            return False
        seconds = block.value(letter) * unit
        if seconds > block.duration + 2:
            return False
        fills.append(seconds > 0.9 * block.duration)
        longest = max(longest, seconds)
    return bool(np.mean(fills) >= 0.5 and longest >= span * unit)
