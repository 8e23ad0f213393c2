import statistics

import pytest

from xplearn.stats import intervals


@pytest.mark.parametrize(
    ("count", "t"), [(2, 12.706205), (3, 4.302653), (6, 2.570582), (21, 2.085963), (1001, 1.962339)]
)
def test_the_interval_of_a_mean_is_students(count, t):
    values = [float(number) for number in range(count)]
    half = t * statistics.stdev(values) / count**0.5
    assert intervals.mean_interval(values) == pytest.approx(((count - 1) / 2 - half, (count - 1) / 2 + half), abs=2e-5)


def test_the_intervals_of_a_share_and_a_median_match_the_tables():
    assert intervals.share_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert intervals.share_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert [intervals.median_rank(count) for count in (5, 6, 10, 20, 100)] == [None, 0, 1, 5, 39]
    assert [intervals.mean_interval(values) for values in ([1.0], [0.0] * 5)] == [None, None]
