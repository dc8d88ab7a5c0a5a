import contextlib
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dberm_pymc as dberm
from tests.readers import layouts

each_layout = pytest.mark.parametrize("layout", layouts.LAYOUTS, ids=lambda layout: layout.__name__)
seeded = settings(max_examples=25, derandomize=True, deadline=None, database=None)
NAMES = ["007", "NA", "rat 2", "Zoë", "M-1", "c4"]
COHORT = {"r1": [150, 170, 900, 901, 25_000, 59_000], "r2": [], "r3": list(range(37, 59_000, 2311))}


@st.composite
def cohorts(draw):
    names = draw(st.lists(st.sampled_from(NAMES), max_size=4, unique=True))
    stamps = st.lists(st.integers(1, 59_000), max_size=9).map(sorted)
    return {"first": [*draw(stamps), 59_001]} | {name: draw(stamps) for name in names}


@each_layout
@seeded
@given(cohort=cohorts())
def test_any_cohort_reads_back_equal(layout, cohort):
    with tempfile.TemporaryDirectory() as folder:
        path, options = layouts.write(layout, Path(folder), cohort)
        data = dberm.read(path, **options)
    assert {s.subject: s.times.tolist() for s in data.sessions} == {
        n: [t / 100 for t in ts] for n, ts in cohort.items()
    }
    assert {session.length for session in data.sessions} == {layouts.LENGTH}


@each_layout
def test_a_damaged_file_gives_data_or_a_clear_error(layout, tmp_path):
    path, options = layouts.write(layout, tmp_path, COHORT)
    file = path / "0.tsv" if layout is layouts.pycontrol_tsv else path / "0.txt" if path.is_dir() else path
    whole, rng, refused = file.read_bytes(), np.random.default_rng(1), 0
    for _ in range(90):
        at, span = rng.integers(len(whole)), rng.integers(1, 30)
        noise = rng.choice(list(b'0123456789.,:;-\n\r\t "Ae\x00\xff'), span).astype(np.uint8).tobytes()
        file.write_bytes(
            [whole[:at], whole[:at] + whole[at + span :], whole[:at] + noise + whole[at + span :]][rng.integers(3)]
        )
        try:
            dberm.read(path, **options)
        except dberm.InputError:
            refused += 1
        with contextlib.suppress(dberm.InputError):
            dberm.inspect(file)
    assert refused > 20
