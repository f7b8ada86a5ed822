from fractions import Fraction

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata

from premia.evaluation.groups import quantile, t_ratio, within


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*range(12), np.inf]), max_size=45), st.sampled_from([2, 3, 5, 10]))
def test_groups_follow_the_rule_of_the_sorts(values, groups):
    places = [Fraction(int(2 * rank) - 1, 2 * len(values)) * groups for rank in rankdata(values)]
    expected = [
        sum(place > cut if 2 * cut > groups else place >= cut for cut in range(1, groups))
        for place in places
    ]
    assert quantile(np.array(values, float), groups).tolist() == expected


def test_a_nested_sort_ranks_inside_each_group():
    rng = np.random.default_rng(0)
    for _ in range(200):
        outer, values = rng.choice([0, 1, 3], 60), rng.choice([*range(15), np.inf], 60)
        inner = within(outer, values)
        for group in (0, 1, 3):
            assert (inner[outer == group] == quantile(values[outer == group])).all()


def test_a_zero_forecast_has_no_confidence_even_without_error():
    found = t_ratio(np.array([0, -2.0, 1.0]), np.array([0, 4.0, 0]))
    assert found.tolist() == [0, 0.5, np.inf]
