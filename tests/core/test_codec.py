import os
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pytest

from premia.api import LowRank, build
from premia.core.codec import Unstorable, pack, unpack
from premia.core.fingerprint import digest
from tests.panels import small_panel, window


def test_a_panel_comes_back_whole():
    panel = small_panel()
    assert digest(unpack(pack(panel))) == digest(panel)


def test_containers_keep_their_types_and_values():
    value = {1: (np.float32(0.1), [None, "é", float("inf")]), "a": np.array(["x", 7], object)}
    assert repr(unpack(pack(value))) == repr(value)


@pytest.mark.parametrize(
    "name", ["lasso", "empirical_bayes", "coco", "pls", "ensemble", "lightgbm"]
)
def test_a_stored_fit_predicts_the_same_and_does_not_hold_its_window(name):
    model = build("model", name)
    first, second = (window(small_panel(), validation=12) for _ in range(2))
    fit = model.fit(first)
    arrays = {key: array.copy("K") for key, array in pack(fit, (model, first)).items()}
    month = first.validation.month(-1).without_outcomes()
    assert (unpack(arrays, (model, second)).predict(month) == fit.predict(month)).all()
    assert all(first.train.n_rows not in array.shape for array in arrays.values())


@dataclass
class Changeable:
    value: int


@dataclass(frozen=True)
class Doubled:
    value: int
    twice: int = field(default=0, init=False, compare=False)

    def __post_init__(self):
        object.__setattr__(self, "twice", 2 * self.value)


def test_a_field_that_is_no_argument_is_kept():
    context = Doubled(0)  # makes the class known
    assert unpack(pack(Doubled(2), context), context).twice == 4


def test_what_fields_do_not_describe_is_refused():
    hidden = LowRank.from_variances(np.ones(2))
    object.__setattr__(hidden, "extra", 1)
    for value in (hidden, Changeable(1), lambda: 0, np.ma.ones(2), partial(os.system, "true")):
        with pytest.raises(Unstorable):
            pack(value)


@pytest.mark.parametrize("code", ['"os", "getcwd"', '"premia.core.fingerprint", "os.getcwd"'])
def test_a_stored_value_cannot_name_foreign_code(code):
    with pytest.raises(Unstorable):
        unpack({"tree": np.frombuffer(f'["code", {code}]'.encode(), np.uint8)})
