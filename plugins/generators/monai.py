import json
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from pydantic import Field
from torch import Tensor

from harness.contracts import Context, Fitted, InputError, State, Training, hookimpl
from harness.runtime import Checked, digest
from harness.toolkit import Process, frozen, initialising

from ._checkpoints import weights_for
from ._diffusion import (
    Denoiser,
    Diffusion,
    Network,
    Solver,
    ddim,
    require_channels,
    require_images,
    require_running,
    shares_for,
)

Length = Annotated[int, Field(ge=0, le=4096)]


class Configuration(Checked):
    """The arguments of MONAI's classes, and what its inferers are told."""

    network: dict[str, Any]
    scheduler: Literal["DDPMScheduler", "DDIMScheduler", "RFlowScheduler"]
    scheduler_arguments: dict[str, Any] = {}
    range: list[float] = Field(min_length=2, max_length=2)
    size: Length | Annotated[list[Length], Field(min_length=2, max_length=3)] = 0
    autoencoder: dict[str, Any] | None = None
    scale_factor: float = Field(default=1.0, gt=0)


@dataclass(frozen=True)
class MONAI(Diffusion):
    """A DiffusionModelUNet that you trained elsewhere with the library MONAI.

    `path` is its state dict, or a checkpoint that holds it. If that holds several, `entry` names
    one. Weights hold no architecture, so `config` is a JSON file that gives it: see docs/models.md.
    For a latent model, `autoencoder` has the weights of its AutoencoderKL. `harness evaluate` takes
    3D models too. A DDPM is sampled by DDIM in `steps` steps. Nothing but tensors is read from the
    weights. Give `split` if it was trained on the export of `harness split`. A `label` tells
    several models apart on a board, where paths never appear.
    """

    path: Path
    config: Path
    autoencoder: Path | None = None
    label: str = ""
    entry: str = ""

    requires = ("monai", "einops")
    trained_elsewhere = True
    for_checks = {"steps": 2}

    @classmethod
    def files_for_checks(cls, folder: Path) -> dict[str, Path]:
        network = {"spatial_dims": 2, "in_channels": 1, "out_channels": 1, "norm_num_groups": 4}
        layout = {"channels": [8, 8], "attention_levels": [False, False], "num_res_blocks": 1}
        config = {"network": network | layout, "scheduler": "RFlowScheduler", "range": [-1, 1]}
        with initialising(Context()):
            weights = _made("nets", "DiffusionModelUNet", network | layout).state_dict()
        torch.save(weights, folder / "unet.pt")
        (folder / "unet.json").write_text(json.dumps(config))
        return {"path": folder / "unet.pt", "config": folder / "unet.json"}

    def fit(self, train: Training, context: Context) -> Fitted:
        try:
            text = self.config.read_text(encoding="utf-8-sig")
            config = Configuration.of(json.loads(text))
        except (ValueError, OSError) as error:
            raise InputError(f"{self.config}: {error}") from error
        if (config.autoencoder is None) != (self.autoencoder is None):
            raise InputError(
                f"{self.config}: a latent model needs both the key autoencoder in this file, with "
                "the architecture, and the parameter autoencoder in the suite, with the weights"
            )
        if config.range[0] >= config.range[1]:
            raise InputError(f"{self.config}: range must be the values of black and of white")
        state: dict[str, Any] = {"config": text}
        try:
            state["size"] = _size(config, train.members.shape[1:])
            state["shares"] = shares_for(config.network.get("num_class_embeds"), train)
            network = _made("nets", "DiffusionModelUNet", config.network)
            state["weights"] = weights_for(network, self.path, self.entry)
            if self.autoencoder and config.autoencoder:
                network = _made("nets", "AutoencoderKL", config.autoencoder)
                state["autoencoder"] = weights_for(network, self.autoencoder, self.entry)
            denoiser = self.denoiser(state, context)
            require_running(denoiser, state["shares"], context)
        except InputError as error:
            raise InputError(f"{self.path}, with {self.config}: {error}") from error
        return Fitted(
            state,
            {
                "weights": sum(each.numel() for each in state["weights"].values()),
                "weights_digest": digest(state["weights"])[:16],
                "size": max(state["size"]),
                "predicts": denoiser.process.prediction,
                "latent": self.autoencoder is not None,
            },
        )

    def denoiser(self, state: State, context: Context) -> Denoiser:
        config = Configuration.of(json.loads(state["config"]))
        network = _loaded("DiffusionModelUNet", config.network, state["weights"], context)
        require_channels(network.in_channels, network.out_channels)
        channels = (config.autoencoder or config.network).get("in_channels", 1)
        shape = channels, *state["size"]
        shape = require_images(shape) if len(shape) == 3 else shape
        black, white = config.range
        plain = Denoiser(
            lambda x, timesteps, told: network(x, timesteps, class_labels=told.classes),
            *_process_and_solver(config, self.steps),
            shape,
            shape,
            lambda images: black + (images + 1) / 2 * (white - black),
            lambda x: 2 * (x - black) / (white - black) - 1,
        )
        if config.autoencoder is None:
            return plain
        autoencoder = _loaded("AutoencoderKL", config.autoencoder, state["autoencoder"], context)

        def encode(images: Tensor) -> Tensor:
            mean: Tensor = autoencoder.encode(plain.encode(images))[0]
            return mean * config.scale_factor

        def decode(latents: Tensor) -> Tensor:
            return plain.decode(autoencoder.decode(latents / config.scale_factor))

        latents = tuple(encode(torch.zeros(1, *shape, device=context.device)).shape[1:])
        return replace(plain, noise_shape=latents, encode=encode, decode=decode)


def _size(config: Configuration, of_data: tuple[int, ...]) -> tuple[int, ...]:
    axes = config.network.get("spatial_dims")
    if config.network.get("with_conditioning"):
        raise InputError("only networks without cross-attention can be read")
    if axes != len(of_data):
        raise InputError(
            f"its spatial_dims is {axes}, and the real data is read in {len(of_data)}D. Only "
            "`harness evaluate` compares whole volumes, and it does unless it is given --slices"
        )
    size = [config.size] * len(of_data) if isinstance(config.size, int) else config.size
    if len(size) != axes:
        raise InputError(f"size must be one number, or {axes}")
    return tuple(size) if all(size) else of_data


def _process_and_solver(config: Configuration, steps: int) -> tuple[Process, Solver]:
    own = _made("schedulers", config.scheduler, config.scheduler_arguments)
    count = own.num_train_timesteps
    if steps > count:
        raise InputError(f"steps must be at most its scheduler's {count} timesteps")
    process = Process.of(own)
    if config.scheduler != "RFlowScheduler":
        # Latents must not be clipped as pixels are.
        clip = config.range if own.clip_sample and config.autoencoder is None else None
        return process, ddim(process, torch.linspace(count - 1, 0, steps).round().long(), clip)

    def solve(network: Network, x: Tensor, generators: list[torch.Generator]) -> Tensor:
        own.set_timesteps(steps, input_img_size_numel=x[0, 0].numel())
        for now, then in pairwise([*own.timesteps.tolist(), 0]):
            x = own.step(network(x, torch.tensor(now))[:, : x.shape[1]], now, x, then)[0]
        return x

    return process, solve


def _loaded(name: str, arguments: dict[str, Any], weights: State, context: Context) -> Any:
    return frozen(_made("nets", name, arguments), weights, context)


def _made(package: str, name: str, arguments: dict[str, Any]) -> Any:
    from monai.networks import nets, schedulers

    try:
        return getattr(nets if package == "nets" else schedulers, name)(**arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"MONAI's {name} does not take these arguments: {error}") from error


@hookimpl
def register_plugins() -> list[type]:
    return [MONAI]
