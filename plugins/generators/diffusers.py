import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from harness.contracts import Context, Fitted, InputError, PathOrHubName, State, Training, hookimpl
from harness.runtime import digest, hub_folder
from harness.toolkit import frozen, initialising

from ._diffusion import Denoiser, Diffusion, require_channels, require_images, shares_for
from ._schedulers import process_of, scheduler_from, solver_of

PARTS = {
    "network": (("unet", "transformer", ""), ("UNet2DModel", "DiTTransformer2DModel")),
    "autoencoder": (("vae", "vqvae"), ("AutoencoderKL", "VQModel")),
}
"""The folders in which a pipeline may keep each part, and the classes that it may have."""


@dataclass(frozen=True)
class Diffusers(Diffusion):
    """A model that you trained elsewhere with the library diffusers.

    `path` is the pipeline's folder, or its name on the Hugging Face hub. It may be a DDPM or a
    flow, in pixels or in an autoencoder's latents, and may take classes. Its own scheduler samples
    it in `steps` steps, without guidance. No code of the pipeline is run, and nothing but tensors
    is read from its weights. Give `split` if it was trained on the export of `harness split`. A
    `label` tells several models apart on a board, where paths never appear.
    """

    path: PathOrHubName
    label: str = ""

    requires = ("diffusers",)
    trained_elsewhere = True
    for_checks = {"steps": 2}

    @classmethod
    def files_for_checks(cls, folder: Path) -> dict[str, Path]:
        blocks = {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"]}
        with initialising(Context()):
            network = _class("UNet2DModel")(
                32, 1, 1, block_out_channels=[8], layers_per_block=1, norm_num_groups=2, **blocks
            )
        network.save_pretrained(folder / "unet")
        _class("DDPMScheduler")().save_pretrained(folder / "scheduler")
        return {"path": folder}

    def fit(self, train: Training, context: Context) -> Fitted:
        folder = self.path if isinstance(self.path, Path) else hub_folder(self.path)
        try:
            state = _read(folder)
            config = json.loads(state["network"][0])
            classes = config.get("num_class_embeds") or config.get("num_embeds_ada_norm")
            state["shares"] = shares_for(classes, train)
            denoiser = self.denoiser(state, context)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        weights = state["network"][1]
        return Fitted(
            state,
            {
                "weights": sum(each.numel() for each in weights.values()),
                "weights_digest": digest(weights)[:16],
                "size": denoiser.image_shape[-1],
                "predicts": denoiser.process.prediction,
                "latent": "autoencoder" in state,
            },
        )

    def denoiser(self, state: State, context: Context) -> Denoiser:
        network, scheduler = _built(state["network"], context), scheduler_from(state["scheduler"])
        side = network.config.sample_size
        if not side:
            raise InputError("its network's configuration has no sample_size")
        channels = network.config.in_channels
        require_channels(channels, network.config.out_channels or channels)
        shape = channels, *([side] * 2 if isinstance(side, int) else side)

        def predict(x: Tensor, timesteps: Tensor, classes: Tensor | None) -> Tensor:
            output: Tensor = network(x, timesteps, class_labels=classes).sample
            return output

        plain = Denoiser(
            predict, process_of(scheduler), solver_of(scheduler, self.steps), shape, shape
        )
        if "autoencoder" in state:
            return _in_latents(plain, _built(state["autoencoder"], context))
        return replace(plain, image_shape=require_images(shape))


def _in_latents(denoiser: Denoiser, autoencoder: Any) -> Denoiser:
    config = autoencoder.config
    scale, shift = config.scaling_factor, config.get("shift_factor") or 0

    def encode(images: Tensor) -> Tensor:
        found = autoencoder.encode(images)
        latents: Tensor = found.latent_dist.mode() if "latent_dist" in found else found.latents
        return (latents - shift) * float(scale)

    def decode(latents: Tensor) -> Tensor:
        images: Tensor = autoencoder.decode(latents / scale + shift).sample
        return images

    example = decode(torch.zeros(1, *denoiser.noise_shape, device=autoencoder.device))
    shape = require_images(tuple(example.shape[1:]))
    return replace(denoiser, image_shape=shape, encode=encode, decode=decode)


def _read(folder: Path) -> dict[str, Any]:
    """The scheduler's configuration, and each network's with its weights."""
    state: dict[str, Any] = {}
    for part, (places, classes) in PARTS.items():
        if place := next(
            (folder / x for x in places if (folder / x / "config.json").is_file()), None
        ):
            state[part] = _network(place, classes)
    files = [folder / place / "scheduler_config.json" for place in ("scheduler", "")]
    if "network" not in state or not (file := next(filter(Path.is_file, files), None)):
        raise InputError(
            "it is not a pipeline of diffusers, which would have unet/config.json and "
            "scheduler/scheduler_config.json. Save the model with a pipeline's save_pretrained"
        )
    return state | {"scheduler": _config(file)}


def _network(folder: Path, classes: tuple[str, ...]) -> tuple[str, dict[str, Tensor]]:
    name = _config(folder / "config.json").get("_class_name")
    if name not in classes:
        raise InputError(
            f"it has a {name}, and only {' and '.join(classes)} can be read there. Save its "
            "samples as images, and test those with the generator `folder`"
        )
    try:
        network = _class(name).from_pretrained(
            folder, local_files_only=True, low_cpu_mem_usage=False, output_loading_info=True
        )
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(
            f"the weights of its {name} are missing, are damaged, do not fit its configuration, or "
            "hold more than tensors"
        ) from error
    network, report = network
    if report["missing_keys"]:  # The library would leave them random, and the model look private.
        raise InputError(f"the weights of its {name} lack {min(report['missing_keys'])}")
    return network.to_json_string(), network.float().state_dict()


def _config(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{file.name} does not hold a JSON object") from error


def _built(stored: tuple[str, dict[str, Tensor]], context: Context) -> Any:
    settings, weights = json.loads(stored[0]), stored[1]
    return frozen(_class(settings["_class_name"]).from_config(settings), weights, context)


def _class(name: str) -> Any:
    import diffusers

    return getattr(diffusers, name)


@hookimpl
def register_plugins() -> list[type]:
    return [Diffusers]
