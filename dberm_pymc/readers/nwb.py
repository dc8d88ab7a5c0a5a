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
from dberm_pymc.readers.events import Events, Raw, stamp_label


def read_nwb(path: Path) -> Iterator[Raw]:
    """The file's one session. Each events table, interval table or time-stamped behavioural series is a code."""
    try:
        import pynwb
    except ImportError:
        raise InputError(f"{path}: NWB files need pynwb. Install it with: pip install pynwb") from None
    try:
        with warnings.catch_warnings(action="ignore"), pynwb.NWBHDF5IO(path, "r") as io:
            file = io.read()
            found = [(item.name, stamps) for item in file.objects.values() if (stamps := _stamps(item)) is not None]
            check_size(1, sum(len(stamps) for _, stamps in found))
            series = [(name, np.asarray(stamps[:], dtype=float)) for name, stamps in found]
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
    yield Raw(subject, stamp_label(began), str(path), events, began=began.replace(tzinfo=None))


def _stamps(item: Any) -> Any:
    columns = getattr(item, "colnames", ())
    if column := next((name for name in ("timestamp", "start_time") if name in columns), None):
        return item[column].data
    continuous = type(item).__module__.split(".")[-1] in ("ecephys", "icephys", "ophys", "image", "behavior")
    return None if continuous else getattr(item, "timestamps", None)
