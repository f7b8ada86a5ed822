"""The networks' training against a plain PyTorch loop, scikit-learn and Lightning's DataLoader.

Both sides of a comparison get the same threads, precision, epochs, warm-up and repeats. The peers
get the scaled rows ready, while premia's time includes making them.
"""

import argparse
import itertools
import logging
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits
from torch import nn

from benchmarks.harness import print_table
from benchmarks.peers import lightning_loader
from premia.api import Universe, Window, build
from premia.core.design import training_order
from premia.data.features import Rank
from premia.data.market import Market
from premia.data.prepare import prepare
from premia.models.network import NN3, Lightning

WIDTHS = (176, 32, 16, 8)  # the paper's predictors, then NN-3's layers
PAPER_LIKE = {"characteristics": 94, "industries": 74, "macro": 8}
EPOCHS = 8
REPEATS = 2


def simulated(train: int, validation: int, **market: float) -> Window:
    months = train + validation
    panel = prepare(Market(months=months + 1, **market).load(0), Rank(), Universe())
    return Window(panel.window(0, train), panel.window(train, months), seed=0)


def timed(work: Callable[[], object], repeats: int = 1):
    """The result, and its least seconds: on one thread of the processor, those that it ran."""
    alone = torch.get_num_threads() == 1 and not torch.cuda.is_initialized()
    clock, times = time.process_time if alone else time.perf_counter, []
    for _ in range(repeats):
        start = clock()
        result = work()
        times.append(clock() - start)
    return result, min(times)


def warm_and_timed(work: Callable[[int], object]):
    """One epoch to load the code and start the device, then the best of the repeats."""
    work(1)
    return timed(partial(work, EPOCHS), REPEATS)


def fitted(model, window: Window, epochs: int):
    return model.model_copy(update={"epochs": epochs, "patience": epochs}).fit(window)


def scaled(scaling, panel) -> tuple[torch.Tensor, torch.Tensor]:
    rows = training_order(panel)
    return tuple(
        map(torch.from_numpy, (scaling.predictors(panel, rows), scaling.targets(panel, rows)))
    )


def accuracy(forecast, panel) -> dict[str, str]:
    """Of forecasts for the rows in `training_order`."""
    rows = training_order(panel)
    return {
        "validation MSE": f"{np.mean((forecast - panel.target[rows]) ** 2):.6f}",
        "RMSE against the truth": f"{np.mean((forecast - panel.truth[rows]) ** 2) ** 0.5:.2%}",
    }


def plain_loop(network, z, target, held_out, device, epochs):
    """The same objective and optimiser, one member at a time. It gives members x epochs x rows."""
    z, target, held_out = z.to(device), target.to(device), held_out.to(device)
    forecasts, unit = [], len(z) ** -0.5
    mixed = network.trainer.precision == "bf16-mixed"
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
        for _ in range(epochs):
            net.train()
            for rows in torch.randperm(len(z), device=device).split(network.batch_size):
                penalty = network.selection[0] * weights[0].norm(dim=0).sum()
                penalty += network.l2[0] * sum(weight.square().sum() for weight in weights)
                optimiser.zero_grad()
                with torch.autocast(device, torch.bfloat16, enabled=mixed):
                    loss = nn.functional.mse_loss(net(z[rows]), target[rows])
                (loss + unit * penalty).backward()
                optimiser.step()
            with torch.no_grad(), torch.autocast(device, torch.bfloat16, enabled=mixed):
                by_epoch.append(net.eval()(held_out).float())
        forecasts.append(torch.stack(by_epoch))
    return torch.stack(forecasts).cpu().numpy()


def scikit_learn(network, z, target, held_out, device, epochs):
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
        forecasts.append([net.partial_fit(z, target).predict(held_out) for _ in range(epochs)])
    return np.array(forecasts)


def matrix_product_limits() -> dict[str, float]:
    """Million network-rows a second, if training were only large float32 matrix products."""
    square = torch.randn(1500, 1500)
    libraries = {"torch's own product": partial(torch.mm, square, square)}
    if torch.backends.mkldnn.is_available():
        libraries["oneDNN"] = partial(nn.functional.linear, square.to_mkldnn(), square.to_mkldnn())
    products = [a * b for a, b in itertools.pairwise((*WIDTHS, 1))]
    per_row = 3 * sum(products) - products[0]  # the predictors need no gradient
    work = len(square) ** 3 / per_row / 1e6
    return {name: work / timed(product, repeats=5)[1] for name, product in libraries.items()}


def stack(accelerator: str) -> None:
    """NN-3's ensemble of ten, each judged at its best epoch."""
    window, rows = simulated(120, 24, assets=850, **PAPER_LIKE), []
    held_out, device = training_order(window.validation), "cuda" if accelerator == "gpu" else "cpu"
    work = NN3().ensemble * EPOCHS * len(training_order(window.train)) / 1e6
    peers = {"32-true": [plain_loop, scikit_learn] if device == "cpu" else [plain_loop]}
    if device == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16"):
        peers["bf16-mixed"] = [plain_loop]

    for precision, others in peers.items():
        network = NN3(screening=1, trainer={"accelerator": accelerator, "precision": precision})
        fit, ours = warm_and_timed(partial(fitted, network, window))
        runs = {"premia": (fit.predict_rows(window.validation, held_out), ours)}
        z, outcomes = scaled(fit.scaling, window.validation)
        for peer in others:
            data = *scaled(fit.scaling, window.train), z
            members, seconds = warm_and_timed(partial(peer, network, *data, device))
            best = min(members.mean(0), key=lambda f: np.mean((f - outcomes.numpy()) ** 2))
            runs[peer.__name__.replace("_", " ")] = (fit.scaling.returns(best), seconds)
        for name, (forecast, seconds) in runs.items():
            speed = {"seconds": seconds, "premia's speed-up": seconds / ours}
            speed["million network-rows a second"] = work / seconds
            labels = {"trainer": name, "precision": precision}
            rows.append(labels | speed | accuracy(forecast, window.validation))

    for name, limit in matrix_product_limits().items() if device == "cpu" else ():
        rows.append({"trainer": f"the limit of {name}", "million network-rows a second": limit})
    print_table(f"NN-3, ten members, 176 predictors, {window.train.n_rows:,} rows", rows)


def module(accelerator: str) -> None:
    """One tutorial module, on the default market's predictors and on the paper's number."""
    rows, trainer = [], {"accelerator": accelerator}
    model = Lightning(module=lightning_loader.Net, ensemble=1, trainer=trainer)
    for market in ({}, PAPER_LIKE):
        window = simulated(120, 24, assets=850, nonlinear=2, **market)
        fit, ours = warm_and_timed(partial(fitted, model, window))
        data = scaled(fit.scaling, window.train), scaled(fit.scaling, window.validation)
        peer = partial(lightning_loader.train, *data, model.batch_size, accelerator=accelerator)
        net, theirs = warm_and_timed(peer)
        lasso, held_out = build("model", "lasso").fit(window), training_order(window.validation)
        linear = np.concatenate([lasso.predict(month) for month in window.validation.each_month()])
        runs = {
            "premia": (fit.predict_rows(window.validation, held_out), ours),
            "a DataLoader": (fit.scaling.returns(net(data[1][0]).numpy()), theirs),
            "lasso": (linear[held_out], None),
        }
        for name, (forecast, seconds) in runs.items():
            speed = {"seconds": seconds, "premia's speed-up": seconds / ours} if seconds else {}
            labels = {"predictors": len(fit.scaling.centre), "trainer": name}
            rows.append(labels | speed | accuracy(forecast, window.validation))
    print_table(f"A tutorial's module, {EPOCHS} epochs of {window.train.n_rows:,} rows", rows)


def months(accelerator: str) -> None:
    """The models that see whole months, which a GPU helps most."""
    rows = []
    for assets in (500, 3000):
        window = simulated(24, 6, assets=assets, **PAPER_LIKE)
        for name in ("attention", "autoencoder"):
            keys = {"name": name, "ensemble": 1, "trainer": {"accelerator": accelerator}}
            work = partial(fitted, build("model", keys), window)
            work(1)
            step = timed(partial(work, 2))[1] / (2 * window.train.n_months)
            rows.append({"model": name, "stocks": assets, "ms for each training month": 1e3 * step})
    print_table("Month batches, 176 predictors, with validation and all overheads", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (stack, module, months)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--trainer", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    logging.disable(logging.INFO)
    warnings.filterwarnings("ignore", ".*(num_workers|LeafSpec|srun).*")
    torch.set_num_threads(arguments.threads)
    print(f"trainer={arguments.trainer}, threads={arguments.threads}")
    with threadpool_limits(arguments.threads):
        for name in arguments.parts or parts:
            parts[name](arguments.trainer)
