import ml_dtypes
import numpy as np
import pytest

from gfxmatrix.plugin.accuracy import compare, tolerance_for

NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("actual", "expected", "margin"),
    [
        ([1.05, 2], [1.0, 2], 0.5),
        ([1.3, 2], [1.0, 2], 3),
        ([3 + 4.25j], [3 + 4j], 0.5),
        ([NAN, INF, -0.0], [NAN, INF, 0.0], 0),
        ([NAN], [1.0], INF),
        ([1.0], [NAN], INF),
        ([1.0], [INF], INF),
        ([-INF], [INF], INF),
        ([2**62 + 1], [2**62], INF),
        (np.array([1.5], ml_dtypes.bfloat16), [1.25], 2),
        ([], [], 0),
        ([[1.0]], [1.0], INF),
    ],
)
def test_the_margin_is_the_error_over_the_tolerance(actual, expected, margin):
    found = compare(actual, expected, rtol=0.1, atol=0)
    assert (found.margin, found.complaint is None) == (pytest.approx(margin), margin <= 1)


def test_a_failure_gives_the_count_the_worst_element_and_the_multiple():
    found = compare([[1.0, 1.25], [2.0, 1.0]], np.ones((2, 2)), rtol=0, atol=0.125)
    assert found.complaint == (
        "2 of 4 elements differ; the worst is [1, 0]: 2.0, expected 1.0 (8 × the tolerance of 0.125)"
    )


def test_each_element_may_have_its_own_tolerance():
    assert compare([1.0, 1.0], [0.0, 0.0], rtol=0, atol=np.array([4.0, 2.0])).margin == 0.5


def test_narrower_types_have_wider_tolerances_and_integers_none():
    rtols = [tolerance_for(name).rtol for name in ("bfloat16", "half", "fp32", "fp64", "int32")]
    assert (rtols, rtols[-1]) == (sorted(set(rtols), reverse=True), 0)
