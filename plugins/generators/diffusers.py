from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from harness.contracts import (
    Condition,
    Context,
    Fitted,
    InputError,
    PathOrHubName,
    State,
    Training,
    after_fit,
    hookimpl,
)
from harness.runtime import digest, hub_folder
from harness.toolkit import Process, initialising

from ._diffusion import (
    Denoiser,
    Diffusion,
    require_channels,
    require_images,
    require_running,
    shares_for,
)
from ._lora import USUAL_NAMES, merge_lora
from ._pipelines import Pipeline, built, class_of, read_pipeline
from ._schedulers import scheduler_from, solver_of
from ._text import members_prompts, stored_tokenizer, with_text


@dataclass(frozen=True)
class Diffusers(Diffusion):
    """A model that you trained elsewhere with the library diffusers.

    `path` is the pipeline's folder, or its name on the Hugging Face hub. It may be a DDPM or a
    flow, in pixels or in an autoencoder's latents, and may take classes or text. `lora` names LoRA
    weights to merge into it. `base` names the pipeline that it was tuned from, with which the
    attacks compare it. With `lora` that is `path` by default.

    Its own scheduler samples it in `steps` steps. One that takes text is given the members'
    prompts, at this scale of `guidance`. No code of the pipeline is run, and nothing but tensors is
    read from its weights. Give `split` if it was trained on the export of `harness split`. A
    `label` tells several models apart on a board, where paths never appear.
    """

    path: PathOrHubName
    label: str = ""
    lora: PathOrHubName = ""
    base: PathOrHubName = ""
    guidance: float = after_fit(1.0)

    requires = ("diffusers",)
    trained_elsewhere = True
    for_checks = {"steps": 2}

    @classmethod
    def files_for_checks(cls, folder: Path) -> dict[str, Path]:
        blocks = {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"]}
        with initialising(Context()):
            network = class_of("UNet2DModel")(
                32, 1, 1, block_out_channels=[8], layers_per_block=1, norm_num_groups=2, **blocks
            )
        network.save_pretrained(folder / "unet")
        class_of("DDPMScheduler")().save_pretrained(folder / "scheduler")
        return {"path": folder}

    def fit(self, train: Training, context: Context) -> Fitted:
        try:
            state = self._read(train)
            denoiser = self.denoiser(state, context)
            require_running(denoiser, state["shares"], context)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        weights = state["network"][-1]
        facts: dict[str, Any] = {
            "weights": sum(each.numel() for each in weights.values()),
            "weights_digest": digest(weights)[:16],
            "size": denoiser.image_shape[-1],
            "predicts": denoiser.process.prediction,
            "latent": "autoencoder" in state,
        }
        return Fitted(state, facts | ({"takes_text": True} if denoiser.takes_text else {}))

    def _read(self, train: Training) -> dict[str, State]:
        pipeline = read_pipeline(folder := _folder(self.path))
        if not self.lora and any(any(folder.glob(each)) for each in USUAL_NAMES):
            raise InputError("it holds LoRA weights too. Name them with lora, or move them out")
        config, tokenizers = pipeline.networks["network"].config, pipeline.tokenizers.items()
        classes = config.get("num_class_embeds") or config.get("num_embeds_ada_norm")
        state = {
            "scheduler": pipeline.scheduler,
            "shares": shares_for(classes, train),
            "prompts": members_prompts(train) if tokenizers else None,
            "tokenizers": {x: stored_tokenizer(own, pipeline.networks[x]) for x, own in tokenizers},
        }
        if not (self.base or self.lora):
            return state | pipeline.stored()
        before = (read_pipeline(_folder(self.base)) if self.base else pipeline).weights
        if self.lora:
            merge_lora(pipeline, _folder(self.lora))
        return state | pipeline.stored() | {"base": _differences(before, pipeline)}

    def denoiser(self, state: State, context: Context) -> Denoiser:
        network, scheduler = built(state["network"], context), scheduler_from(state["scheduler"])
        side = network.config.sample_size
        if not side:
            raise InputError("its network's configuration has no sample_size")
        if self.guidance != 1 and not state["tokenizers"]:
            raise InputError("guidance is only for a model that takes text")
        channels = network.config.in_channels
        require_channels(channels, network.config.out_channels or channels)
        shape = channels, *([side] * 2 if isinstance(side, int) else side)
        how = Process.of(scheduler), solver_of(scheduler, self.steps)
        denoiser = Denoiser(network, *how, shape, shape)
        if "autoencoder" in state:
            denoiser = _in_latents(denoiser, built(state["autoencoder"], context))
        side, tokenizers = require_images(denoiser.image_shape)[-1], state["tokenizers"]

        def told(network: Any, changed: State) -> Callable[[Tensor, Tensor, Condition], Tensor]:
            if not tokenizers:
                return lambda x, step, own: network(x, step, class_labels=own.classes).sample
            encoders = [built(state[part], context, changed.get(part)) for part in tokenizers]
            return with_text(network, encoders, [*tokenizers.values()], side)

        base = state.get("base")
        return replace(
            denoiser,
            network=told(network, {}),
            takes_text=bool(tokenizers),
            guidance=self.guidance,
            base=base and told(built(state["network"], context, base["network"]), base),
        )


def _folder(name: Path | str) -> Path:
    return name if isinstance(name, Path) else hub_folder(name)


def _differences(base: dict[str, dict[str, Tensor]], tuned: Pipeline) -> State:
    """The base model's weights where they are others. It is given the tuned model's latents."""
    found = {}
    for part in tuned.networks.keys() - {"autoencoder"}:
        own, others = tuned.networks[part].state_dict(), base.get(part, {})
        if {k: x.shape for k, x in own.items()} != {k: x.shape for k, x in others.items()}:
            raise InputError(f"the base model has another architecture, in its {part}")
        found[part] = {name: x for name, x in others.items() if not torch.equal(x, own[name])}
    return dict(sorted(found.items()))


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
    return replace(denoiser, image_shape=tuple(example.shape[1:]), encode=encode, decode=decode)


@hookimpl
def register_plugins() -> list[type]:
    return [Diffusers]
