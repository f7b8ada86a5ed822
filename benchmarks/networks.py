"""NN-3's ensemble of ten against a plain PyTorch loop and scikit-learn, and its errors' cost."""

import argparse
import itertools
from functools import partial

import numpy as np
import torch
from sklearn.neural_network import MLPRegressor
from torch import nn

from benchmarks.harness import print_table, timed
from premia.api import Fitted, Universe, Window
from premia.app.threads import pinned
from premia.core.design import training_order
from premia.data.features import Rank
from premia.data.market import Market
from premia.data.prepare import prepare
from premia.models.network import NN3
from premia.uncertainty.clustered import Clustered

WIDTHS = (176, 32, 16, 8)  # the paper's predictors, then NN-3's layers
EPOCHS = 8


def paper_like(assets: int, train: int, validation: int) -> Window:
    months = train + validation
    market = Market(assets=assets, months=months + 1, characteristics=94, industries=74, macro=8)
    panel = prepare(market.load(0), Rank(), Universe())
    return Window(panel.window(0, train), panel.window(train, months), seed=0)


def plain_loop(network, z, target, held_out, device):
    """The same objective and optimiser, one member at a time. It gives members x epochs x rows."""
    z, target, held_out = z.to(device), target.to(device), held_out.to(device)
    forecasts, unit = [], len(z) ** -0.5
    for member in range(network.ensemble):
        torch.manual_seed(member)
        layers = [
            layer
            for inputs, units in itertools.pairwise(WIDTHS)
            for layer in (nn.Linear(inputs, units), nn.ReLU(), nn.Dropout(network.dropout[0]))
        ]
        net = nn.Sequential(*layers, nn.Linear(WIDTHS[-1], 1), nn.Flatten(0)).to(device)
        weights = [layer.weight for layer in net if isinstance(layer, nn.Linear)]
        optimiser, by_epoch = torch.optim.Adam(net.parameters(), network.learning_rate[0]), []
        for _ in range(EPOCHS):
            net.train()
            for rows in torch.randperm(len(z), device=device).split(network.batch_size):
                penalty = network.selection[0] * weights[0].norm(dim=0).sum()
                penalty += network.l2[0] * sum(weight.square().sum() for weight in weights)
                optimiser.zero_grad()
                (nn.functional.mse_loss(net(z[rows]), target[rows]) + unit * penalty).backward()
                optimiser.step()
            with torch.no_grad():
                by_epoch.append(net.eval()(held_out))
        forecasts.append(torch.stack(by_epoch))
    return torch.stack(forecasts).cpu().numpy()


def scikit_learn(network, z, target, held_out, device):
    """It has neither dropout nor a group penalty, and runs on the CPU."""
    z, target, held_out = z.numpy(), target.numpy(), held_out.numpy()
    forecasts = []
    for member in range(network.ensemble):
        net = MLPRegressor(
            hidden_layer_sizes=WIDTHS[1:],
            alpha=network.l2[0] * network.batch_size / len(z) ** 0.5,
            batch_size=network.batch_size,
            learning_rate_init=network.learning_rate[0],
            random_state=member,
        )
        forecasts.append([net.partial_fit(z, target).predict(held_out) for _ in range(EPOCHS)])
    return np.array(forecasts)


def matrix_product_limit() -> float:
    """Million network-rows a second, if training were only large float32 matrix products."""
    square = torch.ones(1500, 1500)
    _, seconds = timed(lambda: square @ square, repeats=5)
    products = [a * b for a, b in itertools.pairwise((*WIDTHS, 1))]
    per_row = 3 * sum(products) - products[0]  # the predictors need no gradient
    return len(square) ** 3 / seconds / per_row / 1e6


def training(accelerator: str, threads: int) -> None:
    """The same epochs for all, and each ensemble is judged at its best one.

    The peers get the scaled rows ready; premia's time includes making them.
    """
    window, runs = paper_like(assets=850, train=120, validation=24), {}
    train, held_out = training_order(window.train), training_order(window.validation)
    settings = {"screening": 1, "epochs": EPOCHS, "patience": EPOCHS}
    for name, precision in (("premia", "auto"), ("premia, float32", "32-true")):
        network = NN3(**settings, trainer={"accelerator": accelerator, "precision": precision})
        network.model_copy(update={"epochs": 1}).fit(window)  # imports, and the device's start
        fit, seconds = timed(partial(network.fit, window), repeats=2)
        runs[name] = (fit.predict_rows(window.validation, held_out), seconds)

    scaling, device = fit.scaling, "cuda" if accelerator == "gpu" else "cpu"
    data = [scaling.predictors(window.train, train), scaling.targets(window.train, train)]
    data.append(scaling.predictors(window.validation, held_out))
    outcomes, truth = window.validation.target[held_out], window.validation.truth[held_out]
    for name, peer in (("plain PyTorch loop", plain_loop), ("scikit-learn", scikit_learn)):
        forecasts, seconds = timed(partial(peer, network, *data, device))
        by_epoch = forecasts.mean(0) * scaling.target_sd + scaling.target_mean
        runs[name] = (min(by_epoch, key=lambda f: np.mean((f - outcomes) ** 2)), seconds)
    losses = {name: np.mean((forecast - outcomes) ** 2) for name, (forecast, _) in runs.items()}

    work = network.ensemble * EPOCHS * len(train) / 1e6
    rows = [
        {
            "trainer": name,
            "seconds": seconds,
            "premia's speed-up": seconds / runs["premia"][1],
            "million network-rows a second": work / seconds,
            "validation MSE": f"{losses[name]:.6f}",
            "RMSE against the truth": f"{np.mean((forecast - truth) ** 2) ** 0.5:.2%}",
        }
        for name, (forecast, seconds) in runs.items()
    ]
    limit = {"million network-rows a second": matrix_product_limit()}
    rows.append({"trainer": "the CPU's float32 matrix-product limit"} | limit)
    where = f"{accelerator}, threads={threads}"
    print_table(f"NN-3, ten members, {len(train):,} rows x 176 predictors, {where}", rows)
    assert losses["premia"] < 1.002 * losses["plain PyTorch loop"]  # the same objective


def errors(accelerator: str) -> None:
    rows, network = [], NN3(trainer={"accelerator": accelerator})
    for assets, train in ((500, 120), (4_200, 250)):
        window = paper_like(assets, train, validation=36)
        fit, fitting = timed(lambda window=window: network.fit(window))

        def a_year_of_errors(fit=fit, window=window):
            covariance = Clustered().estimate(Fitted(network, fit, window)).covariance
            return [covariance(month) for month in window.validation.window(0, 12).each_month()]

        _, seconds = timed(a_year_of_errors)
        timings = {"training, s": fitting, "errors, s": seconds, "ratio": seconds / fitting}
        rows.append({"training rows": f"{window.train.n_rows:,}"} | timings)
    print_table("One default NN-3 refit, and a year of its clustered errors", rows)


def main(accelerator: str = "cpu") -> None:
    for threads in (1, 2):
        with pinned(threads):
            training(accelerator, threads)
    errors(accelerator)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trainer", choices=["cpu", "gpu"], default="cpu")
    main(parser.parse_args().trainer)
