"""Finding pretrained weights: in the user's folder, in a cache, or at their makers' address."""

import os
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from ..contracts import Weights
from ..errors import InputError, NotMeasured
from .digests import file_digest
from .hub import REACH_SECONDS

UNREAD = (
    *(f"numpy.{x}.multiarray.{y}" for x in ("core", "_core") for y in ("scalar", "_reconstruct")),
    *("numpy.dtype", "numpy.ndarray", "argparse.Namespace"),
    *(
        f"{module}.{x}Path"
        for module in ("pathlib", "pathlib._local")
        for x in ("Posix", "Windows")
    ),
)
MOST_DEPTH = 4


@dataclass(frozen=True)
class WeightsFile:
    """A file of weights on this machine."""

    path: Path

    @cached_property
    def digest(self) -> str:
        return file_digest(self.path)

    def tensors(self) -> dict[str, Tensor]:
        """The state dict. A PyTorch archive may hold nothing but tensors and plain containers."""
        found = self._content(())
        if not (isinstance(found, dict) and all(isinstance(v, Tensor) for v in found.values())):
            raise InputError("it is not a state dict, which maps names to tensors")
        return found

    def all_tensors(self) -> dict[str, Tensor]:
        """Those at any depth of a checkpoint, by the keys that lead to them, joined with dots."""

        def within(value: object, *keys: str) -> Iterator[tuple[str, Tensor]]:
            if isinstance(value, Tensor):
                yield ".".join(keys), value
            elif isinstance(value, dict) and len(keys) < MOST_DEPTH:
                for name, each in value.items():
                    yield from within(each, *keys, str(name))

        return dict(within(self._content(UNREAD)))

    def _content(self, unread: tuple[str, ...]) -> object:
        from safetensors.torch import load_file

        try:
            if self.path.suffix == ".safetensors":
                return load_file(self.path)
            with torch.serialization.safe_globals([(_Unread, name) for name in unread]):
                return torch.load(self.path, map_location="cpu", weights_only=True)
        except Exception as error:
            raise InputError("it is damaged, or holds more than tensors") from error


class _Unread:
    """Stands for what a training script keeps beside its weights, so that none of it is built."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


@contextmanager
def refused_by_name(weights: WeightsFile | None, model: str) -> Iterator[None]:
    """Say which file would not load."""
    try:
        yield
    except InputError as error:
        raise InputError(
            f"{weights.path if weights else model}: not {model}'s weights: {error}"
        ) from error


def weights_folder(given: str | Path | None = None) -> Path | None:
    """The folder that was given, or else $HARNESS_WEIGHTS."""
    named = given or os.environ.get("HARNESS_WEIGHTS")
    if named and not Path(named).is_dir():
        raise InputError(f"{named}: no such folder of weights")
    return Path(named) if named else None


def find_weights(weights: Weights, folder: Path | None, download: bool = True) -> WeightsFile:
    """The file, or `NotMeasured` with how to get it."""
    if folder:
        for path in (folder / weights.model / weights.file, folder / weights.file):
            if path.is_file():
                return WeightsFile(path.absolute())
    found = _cached(weights)
    if found is None and download:
        found = _download(weights)
    if found:
        return WeightsFile(found)
    address = f"huggingface.co/{weights.repository}" if weights.repository else weights.url
    if not address:
        state = "cannot be downloaded by a program"
    else:
        state = (
            "could not be downloaded"
            if download
            else "are not here yet (a real run tries to download them)"
        )
    raise NotMeasured(
        f"the weights {state}. Get {weights.file} from {address or weights.source}, put it in "
        f"DIR/{weights.model}, and run with --weights DIR, where DIR is any folder"
    )


def _cached(weights: Weights) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    if weights.repository:
        found = try_to_load_from_cache(weights.repository, weights.file)
        return Path(found) if isinstance(found, str) else None
    return _torch_hub_path(weights) if weights.url and _torch_hub_path(weights).is_file() else None


def _download(weights: Weights) -> Path | None:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    if constants.HF_HUB_OFFLINE:
        return None
    # The clients retry for minutes, so one short request first asks whether anyone is there.
    try:
        if weights.repository:
            get_hf_file_metadata(
                hf_hub_url(weights.repository, weights.file), timeout=REACH_SECONDS
            )
            return Path(hf_hub_download(weights.repository, weights.file))
        if weights.url:
            request = urllib.request.Request(weights.url, method="HEAD")
            urllib.request.urlopen(request, timeout=REACH_SECONDS).close()
            path = _torch_hub_path(weights)
            path.parent.mkdir(parents=True, exist_ok=True)
            torch.hub.download_url_to_file(weights.url, str(path))
            return path
    except Exception:  # noqa: BLE001 - each version of each client has errors of its own
        return None
    return None


def _torch_hub_path(weights: Weights) -> Path:
    return Path(torch.hub.get_dir()) / "checkpoints" / weights.file
