"""Event times in NWB files, through pynwb."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dberm_pymc.data import check_size
from dberm_pymc.errors import InputError
from dberm_pymc.parameters import Floats
from dberm_pymc.readers.events import FEW_VALUES, Events, Raw, header_fields, stamp_label

_TYPE_COLUMNS = ("event_type", "event_name", "type", "label")


def read_nwb(path: Path) -> Iterator[Raw]:
    """The file's one session. Each kind of event in a table or a time-stamped behavioural series is a code."""
    try:
        import pynwb
    except ImportError:
        raise InputError(f"{path}: NWB files need pynwb. Install it with: pip install pynwb") from None
    try:
        with warnings.catch_warnings(action="ignore"), pynwb.NWBHDF5IO(path, "r") as io:
            file = io.read()
            found = [(item, stamps) for item in file.objects.values() if (stamps := _stamps(item)) is not None]
            check_size(1, sum(len(stamps) for _, stamps in found))
            series = [kind for item, stamps in found for kind in _kinds(item, np.asarray(stamps[:], dtype=float))]
            subject = (file.subject and file.subject.subject_id) or path.stem
            began = file.session_start_time
            offset = (file.timestamps_reference_time - began).total_seconds()
    except InputError:
        raise
    except Exception as error:  # pynwb and h5py raise many kinds for a damaged file.
        raise InputError(f"{path} cannot be read as NWB: {error}") from None
    names = [name for name, _ in series]
    if not series or len(set(names)) < len(names):
        raise InputError(f"{path} holds no event times, or two series of them under one name.")
    codes = pd.Categorical(np.repeat(names, [len(stamps) for _, stamps in series]))
    events = partial(Events, np.concatenate([stamps for _, stamps in series]) + offset, codes)
    yield Raw(subject, stamp_label(began), str(path), events, header_fields(began), "NWB", began.replace(tzinfo=None))


def _stamps(item: Any) -> Any:
    columns = getattr(item, "colnames", ())
    if column := next((name for name in ("timestamp", "start_time") if name in columns), None):
        return item[column].data
    continuous = type(item).__module__.split(".")[-1] in ("ecephys", "icephys", "ophys", "image", "behavior")
    return None if continuous else getattr(item, "timestamps", None)


def _kinds(item: Any, stamps: Floats) -> list[tuple[str, Floats]]:
    """The stamps of each kind of event that a table or a series holds, under the name that --response gives."""
    if type(item).__name__ == "IntervalSeries":  # Positive values open an interval, and negative ones close it.
        values = np.asarray(item.data[:])
        return _by_value(item.name, stamps[values > 0], values[values > 0])
    columns = getattr(item, "colnames", None)
    if columns is None:
        values = np.asarray(item.data[:]) if np.shape(item.data) == stamps.shape else np.zeros(len(stamps))
        repeats = len(np.unique(values)) <= min(FEW_VALUES, len(values) / 2)
        return _by_value(item.name, stamps, values) if repeats else [(item.name, stamps)]
    for name in _TYPE_COLUMNS:
        if name in columns:
            types = np.asarray(item[name][:]).astype(str)
            if len(np.unique(types)) > 1:
                return [(str(kind), stamps[types == kind]) for kind in np.unique(types)]
    for name in columns:
        values = np.asarray(item[name][:], dtype=object)
        if all(isinstance(value, str) for value in values) and 1 < len(set(values)) <= min(FEW_VALUES, len(values) / 2):
            return _by_value(item.name, stamps, values)
    return [(item.name, stamps)]


def _by_value(name: str, stamps: Floats, values: np.ndarray) -> list[tuple[str, Floats]]:
    """One kind for each value, as ``lever:1`` and ``lever:0``; or the series as a whole if it has just one."""
    distinct = np.unique(values)
    if len(distinct) <= 1:
        return [(name, stamps)]
    return [(f"{name}:{str(value).removesuffix('.0')}", stamps[values == value]) for value in distinct]
