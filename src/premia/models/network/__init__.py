"""Neural networks. Torch is imported only when one is fitted or asked for a forecast.

`Trainable` holds what all share, and `training` fits any of them. `Network` stacks an ensemble in
one module, which is the fast path of `nn1` to `nn5`. `LightningModel` trains an ordinary module.
"""

from premia.models.network.lightning import Lightning, LightningModel
from premia.models.network.stacked import NN1, NN2, NN3, NN4, NN5, Network
from premia.models.network.trainer import TrainerSettings

__all__ = [
    "NN1",
    "NN2",
    "NN3",
    "NN4",
    "NN5",
    "Lightning",
    "LightningModel",
    "Network",
    "TrainerSettings",
]
