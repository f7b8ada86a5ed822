import numpy as np
import pytest

from premia.evaluation.dependence import pesaran_cd


def test_a_balanced_panel_gives_pesarans_formula():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(300, 40)) * rng.uniform(1, 5, (300, 1)) + rng.normal(size=40)
    pairs = np.corrcoef(errors)[np.triu_indices(300, 1)]
    expected = np.sqrt(2 * 40 / (300 * 299)) * pairs.sum(), pairs.mean()
    assert pesaran_cd(errors, np.zeros((40, 0))) == pytest.approx(expected)


def test_it_is_standard_normal_on_unbalanced_panels_once_the_factor_is_removed():
    rng = np.random.default_rng(0)
    raw, removed = [], []
    for _ in range(300):
        factor = rng.normal(size=(120, 1))
        errors = rng.uniform(0.5, 1.5, (30, 1)) * factor.T + rng.standard_t(5, (30, 120))
        errors[np.arange(120) < rng.integers(100, size=(30, 1))] = np.nan
        factor[-1] = np.nan
        raw.append(pesaran_cd(errors, factor[:, :0])[0])
        removed.append(pesaran_cd(errors, factor)[0])
    assert min(raw) > 10
    assert abs(np.mean(removed)) < 0.2
    assert np.std(removed) == pytest.approx(1, abs=0.12)
