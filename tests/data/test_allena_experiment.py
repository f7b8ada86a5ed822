import itertools

from hydra import compose, initialize_config_module

from premia.api import Experiment
from premia.app import config


def test_every_job_of_the_study_is_valid(tmp_path):
    (tmp_path / "file.csv").touch()
    files = [f"data.{key}='{tmp_path / 'file.csv'}'" for key in ("path", "crsp", "factors")]
    with initialize_config_module("premia.conf", version_base=None):
        study = compose("config", ["experiment=allena"], return_hydra_config=True)
    sweep = study.hydra.sweeper.params
    axes = [[f"{key}={value}" for value in values.split(",")] for key, values in sweep.items()]
    jobs = set()
    for choices in itertools.product(*axes):
        job = Experiment.from_config(config.compose([*choices, "experiment=allena", *files]))
        assert (job.data.name, job.split.train, job.split.validation) == ("gkx", 216, 144)
        jobs.add(
            (job.model.name, job.uncertainty.name, job.universe.min_nyse_size, job.residual.name)
        )
    models = [("lewellen", "gibbs"), ("lasso", "gibbs"), ("nn3", "mc_dropout")]
    assert jobs == {(*m, size, r) for m in models for size in (0, 0.2) for r in ("iid", "factor")}
