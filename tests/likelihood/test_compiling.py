import numba
import pytest
from numba.core.caching import CacheImpl

from dberm_pymc.likelihood.compiling import compiled


def test_code_still_compiles_where_no_cache_can_be_written(monkeypatch):
    def double(x):
        return 2 * x

    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(double)
    assert compiled(double)(2) == 4
