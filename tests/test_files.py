import pandas as pd
import pytest

from dberm_pymc.files import atomic, escape, unescape, write_csv


@pytest.mark.parametrize("label", ["=1+1", "+a", "-1", "@x", "'=1", "'quoted", "plain"])
def test_escaping_is_safe_and_reversible(label):
    assert escape(label)[0] not in "=+-@"
    assert unescape(escape(label)) == label


def test_csv_keeps_numbers_and_escapes_labels(tmp_path):
    table = pd.DataFrame({"a": ["=1+1", "b"], "x": [-0.1, 1 / 3], "ok": pd.array([True, None], "boolean")})
    write_csv(table, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[1:] == ["'=1+1,-0.1,true", "b,0.3333333333333333,"]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(OSError, match="full"), atomic(tmp_path / "kept") as temporary:
        temporary.write_text("half")
        raise OSError("full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept", "old")]
