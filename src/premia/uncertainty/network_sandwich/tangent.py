"""A few hundred features that stand for an ensemble's tens of thousands of Jacobian columns."""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from premia.core.arrays import Floats, Ints
from premia.core.panel import Panel
from premia.core.spectrum import eigenpairs

Jacobian = list[tuple[Tensor, Tensor]]
CHUNK = 512  # rows at a time, so that the members' kernels stay in the processor's cache
_NEGLIGIBLE = 1e-5  # of the largest eigenvalue of a float32 kernel
ROUNDING = 1e-4  # of a float32 kernel, once its basis has magnified it


class HasJacobian(Protocol):
    """The fit of a model that offers `Capability.JACOBIAN`."""

    def predict_rows(self, panel: Panel, rows: Ints) -> Floats:
        """The forecasts for the given rows, of any months."""

    def jacobian(self, panel: Panel, rows: Ints) -> Jacobian:
        """For each dense layer, its inputs and the forecasts' gradient in its outputs."""


class Tangent:
    """Nystrom features of the kernel J J', averaged over the members.

    The features are J U, where the orthonormal columns of U span the pivot rows' Jacobians.
    """

    def __init__(self, network: HasJacobian, panel: Panel, pivots: Ints) -> None:
        self.network, self.pivots = network, network.jacobian(panel, pivots)
        kernel = _kernel(self.pivots, self.pivots).double().numpy()
        values, vectors = eigenpairs(kernel, share=_NEGLIGIBLE)
        self.basis = (vectors / np.sqrt(values)).astype(np.float32)

    def __call__(self, panel: Panel, rows: Ints) -> tuple[Floats, Floats]:
        """The rows' features, and the squared length of the Jacobian that those leave out.

        What is left out differs between the members, so it shrinks in their mean.
        """
        kernels, lengths = [], []
        for chunk in np.split(rows, range(CHUNK, len(rows), CHUNK)):
            jacobian = self.network.jacobian(panel, chunk)
            kernels.append(_kernel(jacobian, self.pivots))
            layers = [(a.square().sum(-2) + 1) * g.square().sum(-2) for a, g in jacobian]
            lengths.append(torch.stack(layers).sum(0).mean(0))
        features = torch.cat(kernels).numpy() @ self.basis
        rest = (1 - ROUNDING) * torch.cat(lengths).numpy() - np.vecdot(features, features)
        return features, rest.clip(0) / len(self.pivots[0][1])


def _kernel(left: Jacobian, right: Jacobian) -> Tensor:
    """J J' without J: a layer adds (a'a + 1)(g'g), for inputs a and output gradients g."""
    total = torch.zeros(left[0][0].shape[-1], right[0][0].shape[-1])
    for (a, g), (b, h) in zip(left, right, strict=True):
        if a.dim() == 2:  # inputs that the members share
            total += (a.T @ b + 1) * (g.flatten(0, 1).T @ h.flatten(0, 1))
            continue
        total.addmm_(g.flatten(0, 1).T, h.flatten(0, 1))
        for member in range(len(a)):
            total.addcmul_(a[member].T @ b[member], g[member].T @ h[member])
    return total / len(left[0][1])
