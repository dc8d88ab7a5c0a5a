"""The ways in which MED-PC programs store events in arrays."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from dberm_pymc.errors import InputError
from dberm_pymc.parameters import Floats
from dberm_pymc.readers.events import Events, Raw, stamp_label, to_seconds
from dberm_pymc.readers.medpc import Block, blocks
from dberm_pymc.readers.options import Options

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
        arrays = [unpadded(block.array(str(letter))) for letter in options.reinforcer]
        reinforcers = np.sort(np.concatenate([to_seconds(array, unit, options.relative) for array in arrays]))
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
