"""The ways in which MED-PC programs store events in arrays."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import comb, log
from pathlib import Path

import numpy as np
import pandas as pd

from dberm_pymc.errors import InputError
from dberm_pymc.parameters import Floats
from dberm_pymc.readers.events import Events, Raw, header_fields, stamp_label, to_seconds
from dberm_pymc.readers.medpc import SIDE_CELLS, Block, blocks
from dberm_pymc.readers.options import Options

_MOST_CODES = 60
_CODE_DIGITS = 10**5


def read_medpc(text: str, source: str, options: Options) -> Iterator[Raw]:
    """The sessions of a file. A blank subject is known by its box, or else by the file."""
    notes = []
    if "\t\t" in text and SIDE_CELLS.search(text):
        notes.append(f"{source}: cells to the right of the arrays are not read.")
    for block in blocks(text, source):
        # MED-PC writes 0 for a field that was left blank.
        header = {name: value for name, value in block.header.items() if value not in ("", "0")}
        box = block.header.get("box", "")
        fields = {name: header.get(name, "") for name in ("group", "experiment")}
        yield Raw(
            subject=header.get("subject") or (f"box {box}" if box else Path(source).name),
            label=stamp_label(block.began) if block.began else "",
            source=source,
            decode=partial(_decode, block, options),
            columns=header_fields(block.began, **fields, program=header.get("msn", ""), box=box),
            format="MED-PC",
            began=block.began,
            duration=block.duration,
            notes=notes,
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


def could_be_codes(values: Floats) -> bool:
    """Whether values repeat a few kinds, as event codes do."""
    return 1 < len(np.unique(values)) <= min(_MOST_CODES, len(values) / 3)


def parallel_codes(block: Block, letter: str) -> str:
    """The array, if there is one, that holds a code for each value of this one."""
    count = len(unpadded(block.array(letter)))
    for other in block.arrays:
        with suppress(InputError):  # An array that is not read may be damaged.
            if other != letter.upper() and block.could_hold(other, count):
                values = unpadded(block.array(other))
                if len(values) == count and could_be_codes(values) and not (values % 1).any():
                    return other
    return ""


def decimals_are_codes(values: Floats) -> bool:
    """Whether the decimals take a few values, where a clock's would take all the multiples of its tick."""
    decimals = np.unique(np.rint(values % 1 * _CODE_DIGITS).astype(int))
    if len(decimals) > len(values) / 3 or not decimals.any():
        return False
    multiples = _CODE_DIGITS // np.gcd.reduce([*decimals, _CODE_DIGITS])
    taken, ways = len(decimals), comb(int(multiples), len(decimals))
    log_chance = log(ways) + len(values) * log(taken / multiples)
    return log_chance < log(1e-6)


def _decode(block: Block, options: Options) -> Events:
    unit = options.unit or 1.0
    if options.times is None:
        events = _arrays_of_responses(block, options)
    elif options.packing or options.codes:
        events = _coded(block, options.times, options)
    else:
        events = replace(_uncoded(block, options.times, options), doubt=_doubt(block, options.times, options))
    reinforcers = None
    if options.reinforcer and not (options.packing or options.codes):
        reinforcers = np.sort(np.concatenate([_uncoded(block, name, options).times for name in options.reinforcer]))
    origin = None
    if options.origin_name and options.origin_name.partition("(")[0].upper() in block.arrays:
        origin = block.value(options.origin_name) * unit
    return replace(events, length=_length(block, options), reinforcers=reinforcers, origin=origin)


def _length(block: Block, options: Options) -> float | None:
    """The length in a variable, which is in the unit of the times unless it has its own."""
    name = options.length_name
    if name is None or (options.subjects is not None and len(name.partition("(")[0]) > 1):
        return None
    return block.value(name) * (options.length_unit or options.unit or 1.0)


def _coded(block: Block, letter: str, options: Options) -> Events:
    unit, values = options.unit or 1.0, block.array(letter)
    if options.packing:
        times, codes = unpack(unpadded(values), options.packing, options.base)
    else:
        times, codes = _parallel(block, values, block.array(options.codes or ""), options)
    stated = options.session_length if isinstance(options.session_length, float) else _length(block, options)
    if options.packing == "code+time" and options.base * unit < (stated or (block.duration or 0) / 2):
        raise InputError(
            f"{block.place}: with --base {options.base}, times would overflow into the codes. Check --base and --unit."
        )
    seconds = to_seconds(times, unit, options.relative)
    places = np.arange(len(times))
    return Events(seconds, pd.Categorical(codes), places=places, place_name=f"array {letter.upper()}, index")


def _uncoded(block: Block, letter: str, options: Options) -> Events:
    """An array of one kind of event. A zero that follows a time stamp is a slot that was never filled."""
    values = block.array(letter, trim=True) if options.relative else unpadded(block.array(letter))
    filled = (values != 0) | (np.maximum.accumulate(values) <= 0) | options.relative
    return Events(
        to_seconds(values[filled], options.unit or 1.0, options.relative),
        places=np.flatnonzero(filled),
        place_name=f"array {letter.upper()}, index",
        padded=not options.relative,
        empty_slots=int((~filled).sum()),
    )


def _arrays_of_responses(block: Block, options: Options) -> Events:
    """Without --times, each --response names an array."""
    letters = [code.strip().upper() for code in options.response_codes]
    if not letters or not all(len(letter) == 1 and letter.isalpha() for letter in letters):
        raise InputError(f"{block.place}: name the array of times with --times. dberm inspect suggests the flags.")
    parts = [_uncoded(block, letter, options) for letter in letters]
    return Events(
        np.concatenate([part.times for part in parts]),
        pd.Categorical(np.repeat(letters, [len(part.times) for part in parts]), dict.fromkeys(letters)),
        padded=not options.relative,
        empty_slots=sum(part.empty_slots for part in parts),
    )


def _doubt(block: Block, letter: str, options: Options) -> str:
    """Why an array that was given without codes may hold several kinds of event."""
    if partner := parallel_codes(block, letter):
        return (
            f"array {partner} holds a code for each time in {letter.upper()}, so not every time need be a response. "
            f"Give --codes {partner} with --response."
        )
    if decimals_are_codes(unpadded(block.array(letter))) and not options.trust_unit:
        return (
            f"the decimals in {letter.upper()} take only a few values, as event codes do. Give --packing time.code "
            "with --response. If they are fractions of the time after all, add --trust-unit."
        )
    return ""


def without_placeholders(decoded: Sequence[tuple[Raw, Events]]) -> list[tuple[Raw, Events]]:
    """A program that starts its arrays at index 1 leaves a 0 at the head of every one of them."""
    arrays = [events for _, events in decoded if events.padded and len(events.times)]
    if not all(events.times[0] == 0 for events in arrays):
        return list(decoded)

    def trimmed(events: Events) -> Events:
        real = events.times > 0
        return replace(
            events,
            times=events.times[real],
            codes=None if events.codes is None else events.codes[real],
            places=None if events.places is None else events.places[real],
            empty_slots=events.empty_slots + int((~real).sum()),
        )

    return [(raw, trimmed(events) if events.padded else events) for raw, events in decoded]


def _parallel(block: Block, times: Floats, codes: Floats, options: Options) -> tuple[Floats, Floats]:
    count = max(len(unpadded(times)), len(unpadded(codes)))
    if min(len(times), len(codes)) < count:
        raise InputError(
            f"{block.place}: {options.times} holds {len(unpadded(times))} times, but {options.codes} holds "
            f"{len(unpadded(codes))} codes. Check the letters; the file may also be cut short."
        )
    return times[:count], codes[:count]
