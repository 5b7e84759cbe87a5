"""The schedulers of the library diffusers, as a `Solver`."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from harness.contracts import InputError
from harness.toolkit import Process

from ._diffusion import Network, Solver, ddim

LEARNT_VARIANCE = "learned", "learned_range"


def scheduler_from(config: Mapping[str, Any]) -> Any:
    import diffusers

    name = str(config.get("_class_name"))
    if not name.endswith("Scheduler") or not hasattr(diffusers, name):
        raise InputError(f"this version of diffusers has no scheduler {name!r}")
    return getattr(diffusers, name).from_config(dict(config))


def solver_of(scheduler: Any, steps: int) -> Solver:
    """The loop of the library's own pipelines, where that meets each level of noise."""
    config, name = scheduler.config, type(scheduler).__name__
    if name in ("DDIMScheduler", "DDPMScheduler"):
        count = config.num_train_timesteps
        if steps > count:
            raise InputError(f"steps must be at most its scheduler's {count} timesteps")
        is_uneven = bool(count % steps)
        if is_uneven and config.timestep_spacing == "leading":  # It would start short of the noise.
            scheduler = scheduler.from_config(config, timestep_spacing="linspace")
        if name == "DDIMScheduler" and (is_uneven or config.timestep_spacing == "linspace"):
            scheduler.set_timesteps(steps)
            clip = (-config.clip_sample_range, config.clip_sample_range)
            timesteps = scheduler.timesteps[:steps]
            return ddim(Process.of(scheduler), timesteps, clip if config.clip_sample else None)
    draws = "generator" in inspect.signature(scheduler.step).parameters
    # A configuration keeps the keys of the scheduler from which it was made.
    knows_variance = "variance_type" in inspect.signature(type(scheduler)).parameters
    takes_variance = knows_variance and config.variance_type in LEARNT_VARIANCE
    scaled = getattr(scheduler, "scale_model_input", lambda x, timestep: x)

    def solve(network: Network, noise: Tensor, generators: list[torch.Generator]) -> Tensor:
        scheduler.set_timesteps(steps, device=noise.device)
        x: Tensor = noise * getattr(scheduler, "init_noise_sigma", 1)
        for timestep in scheduler.timesteps:
            output = network(scaled(x, timestep), timestep)
            output = output if takes_variance else output[:, : x.shape[1]]
            given = {"generator": generators} if draws else {}
            x = scheduler.step(output, timestep, x, **given).prev_sample
        return x

    return solve
