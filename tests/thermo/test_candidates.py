from hypothesis import given
from hypothesis import strategies as st

from hullcast.core.composition import Composition
from hullcast.discovery.compositions import Candidates


def test_a_ternary_has_439():
    assert Candidates((8, 25, 28), 8).count() == 439


@given(st.integers(2, 4), st.integers(1, 7), st.none() | st.integers(1, 20), st.booleans())
def test_the_count_is_that_of_the_distinct_compositions(size, subscript, atoms, subsystems):
    candidates = Candidates(tuple(range(3, 3 + size)), subscript, atoms, subsystems)
    listed = list(candidates)
    reduced = {Composition.of(dict(zip(c.numbers, c.counts, strict=True))) for c in listed}
    assert candidates.count() == len(listed) == len(reduced)
    assert all(max(c.counts) <= subscript and sum(c.counts) <= (atoms or 99) for c in listed)
