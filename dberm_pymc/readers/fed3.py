"""FED3's CSV files: one row an event, stamped with the wall clock."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

import numpy as np

from dberm_pymc.errors import InputError
from dberm_pymc.readers.events import Events, Raw, stamp_label
from dberm_pymc.readers.headers import plain
from dberm_pymc.readers.numbers import moments
from dberm_pymc.readers.sheets import Sheet

_STAMP, _DEVICE, _EVENT = "mmddyyyyhhmmss", "devicenumber", "event"


def fed3_header(sheet: Sheet) -> int | None:
    """The row of FED3's column names."""
    return sheet.header_row(lambda row: {_STAMP, _DEVICE, _EVENT} <= set(map(plain, row)))


def read_fed3(sheet: Sheet, header: int) -> Iterator[Raw]:
    """The file's one session, whose subject is the device. The file has no start, so time counts from its first row."""
    table, names = sheet.body(header), list(map(plain, sheet.top[header]))
    stamps, devices, events = (table[names.index(name)] for name in (_STAMP, _DEVICE, _EVENT))
    seconds = moments(stamps, sheet.source) if len(table) else np.empty(0)
    if table.empty or devices.nunique() != 1 or (broken := events.isna() | np.isnan(seconds)).any():
        where = f", line {broken.idxmax()}" if devices.nunique() == 1 else ""
        raise InputError(
            f"{sheet.source}{where}: a FED3 file needs rows from one device, each with a time and an event."
        )
    began = datetime(1970, 1, 1) + timedelta(seconds=seconds[0])
    decode = partial(Events, seconds - seconds[0], events.array, places=table.index.to_numpy(), place_name="line")
    notes = [*sheet.notes, "FED3 records no session start, so times count from each file's first event."]
    yield Raw(f"FED{devices.dropna().iloc[0]:0>3}", stamp_label(began), sheet.source, decode, began=began, notes=notes)
