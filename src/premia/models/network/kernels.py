"""Two steps of a stack's training, with gradients that take fewer passes than autograd's."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

_X86 = "AVX" in torch.backends.cpu.get_cpu_capability()
_ONEDNN = _X86 and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]


class SharedProduct(Function):
    """bias + weight @ x for predictors x that all members share, computed by oneDNN.

    Torch sends float32 products to MKL, which runs at half speed on AMD's processors.
    """

    @staticmethod
    def suits(weight: Tensor, x: Tensor) -> bool:
        """Only in training: oneDNN compiles code for each new shape."""
        plain = x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        learning = isinstance(weight, torch.nn.Parameter) and weight.requires_grad
        return _ONEDNN and plain and learning and not x.requires_grad

    @staticmethod
    def forward(context: Any, bias: Tensor, weight: Tensor, x: Tensor) -> Tensor:
        """Outputs x rows, from inputs x rows."""
        context.save_for_backward(x)
        return _times_transpose(weight, x.T).add_(bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        """In the bias and the weight."""
        (x,) = context.saved_tensors
        return gradient.sum(1, keepdim=True), _times_transpose(gradient, x), None


def _times_transpose(left: Tensor, right: Tensor) -> Tensor:
    product: Tensor = torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], "")
    return product


class Penalty(Function):
    """The sum over weights W of l1 |W|_1 + l2 |W|^2 + selection sum_j |W_j|, W_j being columns.

    Each weight has its own (l1, l2, selection), which are members x 1 x 1, or None for zero.
    """

    @staticmethod
    def forward(
        context: Any, strengths: Sequence[tuple[Tensor | None, ...]], *weights: Tensor
    ) -> Tensor:
        """A scalar. A term of degree d is its gradient times W, over d (Euler's theorem)."""
        context.gradients, terms = [], []
        for weight, (l1, l2, selection) in zip(weights, strengths, strict=True):
            halved = torch.zeros_like(weight) if l2 is None else l2 * weight
            slope = halved
            if l1 is not None:
                slope = slope.addcmul(l1, weight.sign())
            if selection is not None:
                norms = weight.square().sum(1, keepdim=True).add_(1e-12).sqrt_()
                slope = slope.addcmul(selection / norms, weight)
            terms.append((slope * weight).sum())
            context.gradients.append(slope + halved)
        return torch.stack(terms).sum()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        """In each weight."""
        return None, *(gradient * each for each in context.gradients)
