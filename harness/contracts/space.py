"""A space turns images into the vectors on which realism is measured."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from torch import Tensor, nn

from ..errors import InputError
from .context import Context
from .plugin import Plugin


@dataclass(frozen=True)
class Weights:
    """Where a pretrained model's file comes from. The user's weights folder is looked at first."""

    model: str
    """The sub-folder of the weights folder."""
    file: str
    repository: str | None = None
    """The model's name on the Hugging Face hub."""
    url: str | None = None
    """The address of a direct download, for a file that is not on the hub."""
    source: str | None = None
    """Where a person can get the file, if a program cannot download it."""


class Space(Plugin):
    """Embeds images."""

    kind = "space"

    def weights(self) -> Weights | None:
        """The file whose tensors `load` is given, if there is one."""
        return None

    def recipe(self, side: int) -> str:
        """How images of `side` pixels are prepared, for the record."""
        return "not stated"

    @abstractmethod
    def load(self, weights: Mapping[str, Tensor], context: Context) -> Callable[[Tensor], Tensor]:
        """A function from a batch of images on the context's device to vectors (n, d)."""


def load_strictly(network: nn.Module, weights: Mapping[str, Tensor]) -> None:
    """Fill every tensor of `network`, or refuse: a half-loaded model still gives numbers."""
    wanted = {
        key: tensor.shape
        for key, tensor in network.state_dict().items()
        if not key.endswith("num_batches_tracked")
    }
    given = {k: tensor for k, tensor in weights.items() if not k.endswith("num_batches_tracked")}
    faults = {
        "missing": [key for key in wanted if key not in given],
        "unexpected": [key for key in given if key not in wanted],
        "of another shape": [k for k in wanted if k in given and given[k].shape != wanted[k]],
    }
    if any(faults.values()):
        raise InputError(
            "; ".join(
                f"{len(keys)} {'tensor is' if len(keys) == 1 else 'tensors are'} {fault}, such as "
                f"{keys[0]}"
                for fault, keys in faults.items()
                if keys
            )
        )
    network.load_state_dict({**network.state_dict(), **given})
