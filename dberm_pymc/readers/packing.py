"""The ways in which MED-PC programs store events in arrays, and the check of their time unit."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from dberm_pymc.errors import InputError, listing
from dberm_pymc.parameters import Floats
from dberm_pymc.readers.events import Events, Raw, stamp_label, to_seconds
from dberm_pymc.readers.medpc import Block, blocks
from dberm_pymc.readers.options import Options

USUAL_UNITS = (0.001, 0.002, 0.01, 0.1, 1.0, 60.0)
# With fewer events than this, an early last one says little about the unit.
_ENOUGH_EVENTS = 30
# A nominal length may overstate the real one a little: a session that ends at a trial's end, say.
_NOMINAL = 0.98
_UNSET = ("", "0")


def read_medpc(text: str, source: str, options: Options) -> Iterator[Raw]:
    """The sessions of a file. A blank subject is known by its box."""
    for block in blocks(text, source):
        subject, group = block.header["subject"], block.header.get("group", "")
        yield Raw(
            subject=f"box {block.header.get('box', '')}" if subject in _UNSET else subject,
            label=stamp_label(block.began),
            source=source,
            decode=partial(_decode, block, options),
            columns={} if group in _UNSET else {"group": group},
            began=block.began,
            duration=block.duration,
        )


def unpack(values: Floats, packing: str, base: int) -> tuple[Floats, Floats]:
    """Times and codes from one array."""
    if packing == "time.code":
        return np.floor(values), (values - np.floor(values)).round(5)
    high, low = np.divmod(values, base)
    return (low.round(6), high) if packing == "code+time" else (high, low.round(5))


def unpadded(values: Floats) -> Floats:
    """Without the zeros that fill an array to its declared size."""
    return np.trim_zeros(values, "b")


def _decode(block: Block, options: Options) -> Events:
    if options.times is None:
        raise InputError(f"{block.place}: name the array of times with --times. dberm inspect suggests the flags.")
    unit, values, codes = options.unit or 1.0, block.array(options.times), None
    if options.packing:
        times, codes = unpack(unpadded(values), options.packing, options.base)
        if options.packing == "code+time" and options.base * unit < _seconds(block, options, block.duration / 2):
            raise InputError(
                f"{block.place}: with --base {options.base}, times would overflow into the codes. "
                "Check --base and --unit."
            )
    elif options.codes:
        times, codes = _parallel(block, values, block.array(options.codes), options)
    else:
        times = block.array(options.times, trim=True) if options.relative else unpadded(values)
    reinforcers = None
    if codes is None and options.reinforcer:
        arrays = [
            to_seconds(unpadded(block.array(str(letter))), unit, options.relative) for letter in options.reinforcer
        ]
        reinforcers = np.sort(np.concatenate(arrays))
    return Events(
        to_seconds(times, unit, options.relative),
        None if codes is None else pd.Categorical(codes),
        _seconds(block, options, 0.0) if options.length_name else None,
        reinforcers,
        np.arange(len(times)),
        f"array {options.times.upper()}, index",
    )


def _seconds(block: Block, options: Options, otherwise: float) -> float:
    """The session length that the options give. A variable is in the unit of the times."""
    if options.length_name is None:
        return options.session_length if isinstance(options.session_length, float) else otherwise
    values = block.array(options.length_name)
    if len(values) != 1:
        raise InputError(
            f"{block.place}: {options.length_name} is an array, not a variable that holds the session length."
        )
    return float(values[0]) * (options.unit or 1.0)


def _parallel(block: Block, times: Floats, codes: Floats, options: Options) -> tuple[Floats, Floats]:
    count = max(len(unpadded(times)), len(unpadded(codes)))
    if min(len(times), len(codes)) < count:
        raise InputError(
            f"{block.place}: {options.times} holds {len(unpadded(times))} times, but {options.codes} holds "
            f"{len(unpadded(codes))} codes. Check the letters; the file may also be cut short."
        )
    return times[:count], codes[:count]


def fitting_units(reaches: Sequence[float], durations: Sequence[float]) -> list[float]:
    """The usual units under which every session ends within its duration; `reaches` are in the file's own ticks."""
    return [unit for unit in USUAL_UNITS if _fits(unit, reaches, durations)]


def _fits(unit: float, reaches: Sequence[float], durations: Sequence[float]) -> bool:
    return bool(np.all(unit * np.array(reaches) <= 1.01 * np.array(durations) + 2))


def check_unit(timed: Sequence[tuple[Raw, Events]], options: Options) -> list[str]:
    """Refuse a unit under which events outlast the header's duration, or fill so little of it that a larger fits."""
    sessions = [(raw, events) for raw, events in timed if raw.duration is not None]
    if options.trust_unit or not sessions:
        return []
    unit, durations = options.unit or 1.0, [raw.duration or 0.0 for raw, _ in sessions]
    origin = [e.times[e.matching([options.start_code])][:1].sum() if options.start_code else 0 for _, e in sessions]
    reaches = [
        max(e.times.max(initial=0) - start, e.length or 0) / unit
        for (_, e), start in zip(sessions, origin, strict=True)
    ]
    stated = options.session_length if isinstance(options.session_length, float) else np.inf
    fits = fitting_units(reaches, durations)
    worst = int(np.argmax(np.array(reaches) / np.maximum(durations, 1)))
    found = (
        f"{sessions[worst][0].place}: with a unit of {unit:g} s the session reaches {reaches[worst] * unit:.6g} s, "
        f"and the header's start and end are {durations[worst]:.6g} s apart."
    )
    advice = "If the unit is right all the same, add --trust-unit."
    if not _fits(unit, reaches, durations):
        named = (
            f"Units that would fit: {listing(f'--unit {u:g}' for u in reversed(fits))}."
            if fits
            else "No usual unit fits."
        )
        raise InputError(f"{found} {named} {advice}")
    if stated < np.inf and not _fits(1.0, [_NOMINAL * stated] * len(durations), durations):
        raise InputError(
            f"{sessions[int(np.argmin(durations))][0].place}: "
            f"the header's start and end are {min(durations):.6g} s apart, "
            f"less than --session-length {stated:g}. If it is a false start, --exclude it. "
            "If the header is wrong, add --trust-unit."
        )
    larger = [u for u in fitting_units(reaches, np.minimum(durations, stated).tolist()) if u > 1.5 * unit]
    if not larger or not any(reaches):
        return []
    message = f"{found} Units that would fill it better: {listing(f'--unit {u:g}' for u in reversed(larger))}."
    if sum(len(events.times) for _, events in sessions) >= _ENOUGH_EVENTS:
        raise InputError(f"{message} {advice}")
    return [message]
