import pytest

import dberm_pymc as dberm
from dberm_pymc.variants import VARIANTS, parse_variant


@pytest.mark.parametrize(
    ("text", "name", "count"),
    [
        ("full", "full", 9),
        ("c, Ω = 0", "c=0,omega=0", 7),
        ("omega=0, GAMMA=0", "gamma=0,omega=0", 7),
        ("γ = α = β, c=0", "c=0,gamma=alpha=beta", 6),
        ("BERM", "berm", 4),
    ],
)
def test_variants_read_as_the_paper_writes_them(text, name, count):
    assert (parse_variant(text).name, len(parse_variant(text).free)) == (name, count)


@pytest.mark.parametrize("text", ["", "c", "c=1", "beta=0", "gamma=0,gamma=alpha=beta", "berm,c=0"])
def test_inconsistent_variants_are_refused(text):
    with pytest.raises(dberm.InputError, match="not a variant"):
        parse_variant(text)


def test_a_variant_stands_after_those_that_it_contains():
    order = list(VARIANTS.values())
    assert not any(early.contains(late) for i, early in enumerate(order) for late in order[i + 1 :])
    assert VARIANTS["full"].contains(VARIANTS["gamma=alpha=beta"])
    assert not VARIANTS["gamma=alpha=beta"].contains(VARIANTS["gamma=0,alpha=0"])


def test_a_variant_is_widened_by_name_and_allows_strays_only_on_a_clock():
    wide = parse_variant("c = 0 +shape, +tail")
    assert (wide.name, wide.core.name, wide.free[-2:]) == ("c=0,+tail,+shape", "c=0", ("tail", "shape"))
    texts = ("berm", "berm,stray=0", "biexponential")
    assert ["stray" in parse_variant(text).on_clock(0.01).free for text in texts] == [True, False, False]
    assert "stray" not in wide.on_clock(0).free
    with pytest.raises(dberm.InputError, match="needs w0"):
        parse_variant("poisson,+shape")
