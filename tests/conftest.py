import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side
os.environ["WANDB_ERROR_REPORTING"] = "false"

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data files in ../shared/data are absent")
    return folder
