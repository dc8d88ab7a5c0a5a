"""FED3's CSV files: one row an event, stamped with the wall clock."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

import numpy as np
import pandas as pd

from dberm_pymc.errors import InputError, tally
from dberm_pymc.labels import plain
from dberm_pymc.readers.events import Events, Raw, header_fields, stamp_label
from dberm_pymc.readers.numbers import moments, numbers
from dberm_pymc.readers.options import Code, Options, code_key
from dberm_pymc.readers.rows import Runs, Scope, sift_rows, tested_columns
from dberm_pymc.readers.sheets import Sheet

_STAMP, _DEVICE, _EVENT = "mmddyyyyhhmmss", "devicenumber", "event"
_FILE_NAME = re.compile(r"FED_*(\d+)_(\d{6})?", re.I)
# How each side's names begin. One release writes LefinTimeOut.
_SIDES = {"Left": "lef", "Right": "right"}
# Up to this share of a side's pokes may go uncounted under other names, with a note.
_FEW_POKES = 0.05


def fed3_header(sheet: Sheet) -> int | None:
    """The row of FED3's column names."""
    return sheet.header_row(lambda row: {_STAMP, _DEVICE, _EVENT} <= set(map(plain, row)))


def read_fed3(sheet: Sheet, header: int, options: Options, file_name: str) -> Iterator[Raw]:
    """The file's one session, whose subject is the device. The file has no start, so time counts from its first row."""
    table, headers = sheet.body(header), sheet.top[header]
    if table.empty:
        yield _unused_device(sheet, file_name)
        return
    cells = {plain(name): table[position] for position, name in enumerate(headers)}
    seconds = moments(cells[_STAMP], sheet.source)
    broken = cells[_EVENT].isna() | np.isnan(seconds)
    if cells[_DEVICE].nunique() != 1 or broken.any():
        where = f", line {broken.idxmax()}" if broken.any() else ""
        raise InputError(
            f"{sheet.source}{where}: a FED3 file needs rows from one device, each with a time and an event."
        )

    events = list(map(plain, headers)).index(_EVENT)
    kept, tested = sift_rows(table, tested_columns(options.where, headers), Runs.of([], len(table)), events)
    keep = np.logical_and.reduce([np.ones(len(table), dtype=bool), *kept.values()])
    codes = pd.Categorical(_event_names(cells, options, sheet.source)[keep])
    lines = table.index.to_numpy()[keep]
    began = datetime(1970, 1, 1) + timedelta(seconds=seconds[0])
    program = cells["sessiontype"].dropna() if "sessiontype" in cells else []
    yield Raw(
        subject=f"FED{cells[_DEVICE].dropna().iloc[0]:0>3}",
        label=stamp_label(began),
        source=sheet.source,
        decode=partial(Events, (seconds - seconds[0])[keep], codes, places=lines, place_name="line"),
        columns=header_fields(began, program=next(iter(program), "")),
        format="FED3",
        began=began,
        notes=[*sheet.notes, "FED3 records no session start, so times count from each file's first event."],
        headers=headers,
        tested=tested,
        emptied_by=tuple(one for one, rows in kept.items() if tested.scopes[one] != Scope.EVENTS and not rows.any()),
    )


def _unused_device(sheet: Sheet, file_name: str) -> Raw:
    """A file of a header alone. Only its name tells the device and the date."""
    named = _FILE_NAME.match(file_name)
    if not named:
        raise InputError(f"{sheet.source} has no rows, and no name such as FED001_030424_00 to tell its device by.")
    began = None
    with suppress(ValueError):
        began = datetime.strptime(named[2] or "", "%m%d%y")
    label = f"{began:%Y-%m-%d}" if began else ""
    decode = partial(Events, np.empty(0), pd.Categorical([]))
    return Raw(f"FED{named[1]:0>3}", label, sheet.source, decode, header_fields(began), "FED3", began)


def _event_names(cells: Mapping[str, pd.Series], options: Options, source: str) -> np.ndarray:
    """Each row's event. A ``Poke`` is on the side whose count rose; ``AnyLeft`` takes in all that side's names."""
    names = cells[_EVENT].to_numpy(object).copy()
    pokes = np.array([name.casefold() == "poke" for name in names])
    wanted = set(map(code_key, options.response_codes))
    for side, prefix in _SIDES.items():
        counter = cells.get(f"{side.lower()}pokecount")
        if pokes.any() and counter is not None:
            names[pokes & (np.diff(numbers(counter, source), prepend=0) > 0)] = side
        if f"any{side.lower()}" in wanted:
            names[[name.casefold().startswith(prefix) for name in names]] = f"Any{side}"
    return names


def check_pokes(counts: Mapping[Code, int], options: Options) -> list[str]:
    """Refuse a choice of names that would miss more than a few of a side's pokes."""
    wanted = set(map(code_key, options.response_codes))
    notes = []
    for side, prefix in _SIDES.items():
        pokes = {str(name): count for name, count in counts.items() if str(name).casefold().startswith(prefix)}
        missed = {name: count for name, count in pokes.items() if code_key(name) not in wanted}
        if not missed or len(missed) == len(pokes):
            continue
        found = (
            f"FED3 also logged {side.lower()} pokes as {tally(missed)}. To count them all, give --response Any{side}."
        )
        if sum(missed.values()) > _FEW_POKES * sum(pokes.values()):
            chosen = ",".join(name for name in counts if isinstance(name, str) and code_key(name) in wanted)
            raise InputError(f"{found} To leave them out, add --where Event={chosen}.")
        notes.append(found)
    return notes
