"""NN-3's ensemble of ten against a plain PyTorch loop and scikit-learn, and its errors' cost."""

import argparse
import itertools

import numpy as np
import torch
from sklearn.neural_network import MLPRegressor
from torch import nn

from benchmarks.harness import print_table, timed
from premia.api import Fitted, Universe, Window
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


def plain_loop(network, z, target, held_out, held_out_target, device):
    """The same objective and optimiser, one member at a time, each keeping its best epoch."""
    z, target, held_out, held_out_target = (
        part.to(device) for part in (z, target, held_out, held_out_target)
    )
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
        forecasts.append(min(by_epoch, key=lambda f: float((f - held_out_target).square().mean())))
    return torch.stack(forecasts).mean(0).cpu().numpy()


def scikit_learn(network, z, target, held_out, held_out_target, device):
    """It has neither dropout nor a group penalty, and runs on the CPU."""
    z, target, held_out, held_out_target = (
        part.numpy() for part in (z, target, held_out, held_out_target)
    )
    forecasts = []
    for member in range(network.ensemble):
        net = MLPRegressor(
            hidden_layer_sizes=WIDTHS[1:],
            alpha=network.l2[0] * network.batch_size / len(z) ** 0.5,
            batch_size=network.batch_size,
            learning_rate_init=network.learning_rate[0],
            random_state=member,
        )
        by_epoch = [net.partial_fit(z, target).predict(held_out) for _ in range(EPOCHS)]
        forecasts.append(min(by_epoch, key=lambda f: np.mean((f - held_out_target) ** 2)))
    return np.mean(forecasts, 0)


def matrix_product_limit() -> float:
    """Million network-rows a second, if training were only large float32 matrix products."""
    square = torch.ones(1500, 1500)
    _, seconds = timed(lambda: square @ square, repeats=5)
    products = [a * b for a, b in itertools.pairwise((*WIDTHS, 1))]
    per_row = 3 * sum(products) - products[0]  # the predictors need no gradient
    return len(square) ** 3 / seconds / per_row / 1e6


def training(accelerator: str) -> None:
    """The same epochs for all. The peers get the scaled rows ready; premia's time includes that."""
    window = paper_like(assets=850, train=120, validation=24)
    settings = {"screening": 1, "epochs": EPOCHS, "patience": EPOCHS}
    network = NN3(**settings, trainer={"accelerator": accelerator})
    network.model_copy(update={"epochs": 1}).fit(window)  # imports, and the device's start
    fit, ours = timed(lambda: network.fit(window), repeats=2)

    train, held_out = training_order(window.train), training_order(window.validation)
    data = [
        load(panel, rows)
        for panel, rows in ((window.train, train), (window.validation, held_out))
        for load in (fit.scaling.predictors, fit.scaling.targets)
    ]
    variance, device = fit.scaling.target_sd**2, "cuda" if accelerator == "gpu" else "cpu"
    runs = {"premia": (min(fit.curves()["validation_loss"]), ours)}
    for name, peer in (("plain PyTorch loop", plain_loop), ("scikit-learn", scikit_learn)):
        forecasts, seconds = timed(lambda peer=peer: peer(network, *data, device))
        runs[name] = (variance * float(np.mean((forecasts - data[3].numpy()) ** 2)), seconds)

    work = network.ensemble * EPOCHS * len(train) / 1e6
    rows = [
        {
            "trainer": name,
            "seconds": seconds,
            "premia's speed-up": seconds / ours,
            "million network-rows a second": work / seconds,
            "validation MSE": f"{loss:.6f}",
        }
        for name, (loss, seconds) in runs.items()
    ]
    limit = {"million network-rows a second": matrix_product_limit()}
    rows.append({"trainer": "the CPU's float32 matrix-product limit"} | limit)
    print_table(f"NN-3, ten members, {len(train):,} rows x 176 predictors, {accelerator}", rows)
    assert all(runs["premia"][0] < 1.002 * loss for loss, _ in runs.values())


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
    training(accelerator)
    errors(accelerator)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trainer", choices=["cpu", "gpu"], default="cpu")
    main(parser.parse_args().trainer)
