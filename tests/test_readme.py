import re
from pathlib import Path

import dberm_pymc as dberm

ROOT = Path(__file__).parents[1]


def test_the_example_runs(monkeypatch, tmp_path):
    (tmp_path / "dberm_pymc").symlink_to(ROOT / "dberm_pymc")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)[1], names)
    assert names["fit"].converged
    assert names["fit"].effects().set_index("parameter")["credible"]["b0"]


def test_the_bundled_cohort_is_what_the_docs_say():
    bundled = dberm.read(ROOT / "dberm_pymc/examples/simulated_strain.csv")
    assert (len(bundled.sessions), bundled.tick, bundled.longest) == (12, 0.01, 3900)
