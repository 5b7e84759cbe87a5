"""Finding a MONAI network's weights in a checkpoint, as training scripts save them."""

from contextlib import redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from harness.contracts import InputError, load_strictly
from harness.runtime import WeightsFile


def weights_for(network: Any, file: Path, entry: str = "") -> dict[str, Tensor]:
    """They may lie under any keys and prefixes, beside anything else. All must be there."""
    try:
        tensors = WeightsFile(file).all_tensors()
    except InputError as error:
        raise InputError(f"{file.name}: {error}. Save the network's state_dict() alone") from error
    first = next(iter(network.state_dict()))
    prefixes = [name.removesuffix(first) for name in tensors if f".{name}".endswith(f".{first}")]
    if len(prefixes) > 1:
        named = [each for each in prefixes if entry and each.startswith(f"{entry}.")]
        if len(named) != 1:
            choices = " or ".join(f"entry={each.rstrip('.')}" for each in prefixes)
            raise InputError(
                f"{file.name} holds several sets of weights. Choose one with {choices}"
            )
        prefixes = named
    prefix = prefixes[0] if prefixes else ""
    weights = {
        name.removeprefix(prefix): x for name, x in tensors.items() if name.startswith(prefix)
    }
    try:
        load_strictly(network, weights)
    except InputError:
        if not _loads_as_old(network, weights):
            raise
    return dict(network.state_dict())


def _loads_as_old(network: Any, weights: dict[str, Tensor]) -> bool:
    """By the names of MONAI GenerativeModels.

    MONAI's own converter passes over what it does not find, which would leave those weights random.
    """
    with torch.no_grad():
        for each in network.parameters():
            each.fill_(torch.nan)
    with suppress(KeyError, RuntimeError), redirect_stdout(StringIO()):
        network.load_old_state_dict(dict(weights))
        # Its attention kept a projection that it never used, and which MONAI may drop.
        used = sum(x.numel() for name, x in weights.items() if ".proj_attn." not in name)
        is_whole = used <= sum(each.numel() for each in network.state_dict().values())
        return is_whole and not any(each.isnan().any() for each in network.parameters())
    return False
