import numba
import pytest
from numba.core.caching import CacheImpl

from dberm_pymc.likelihood.compiling import compiled, source_digest


def test_code_still_compiles_where_no_cache_can_be_written(monkeypatch):
    def double(x):
        return 2 * x

    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(double)
    assert compiled(double)(2) == 4


def test_the_cache_notices_an_edit_to_anything_that_is_imported(tmp_path):
    def digest(name, constant, unrelated):
        package = tmp_path / name
        (package / "far/away").mkdir(parents=True)
        (package / "top.py").write_text("from dberm_pymc.far import (\n    middle,\n)\n")
        (package / "far/middle.py").write_text("from dberm_pymc.far.away.leaf import X\n")
        (package / "far/away/leaf.py").write_text(f"X = {constant}\n")
        (package / "far/other.py").write_text(f"Y = {unrelated}\n")
        return source_digest(package / "top.py", package)

    assert digest("a", 1, 1) == digest("b", 1, 2) != digest("c", 2, 1)
