import pytest

from premia.api import ConfigError, build


@pytest.mark.parametrize(
    ("group", "spec", "hint"),
    [
        ("costs", {"name": "flat", "aum": 1e8}, "belongs to costs=liquidity, not to costs=flat"),
        ("costs", {"name": "liquidity", "aun": 1e8}, "Did you mean aum?"),
        ("trading", {"lagg": 1}, "Did you mean lag?"),
    ],
)
def test_an_unknown_key_points_to_its_option_or_to_the_nearest_key(group, spec, hint):
    with pytest.raises(ConfigError) as refusal:
        build(group, spec)
    assert hint in str(refusal.value)
