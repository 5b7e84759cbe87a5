"""The schedulers of the library diffusers, as a `Process` and a `Solver`."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from harness.errors import InputError

from ._diffusion import Network, Process, Solver

LEARNT_VARIANCE = "learned", "learned_range"


def scheduler_from(config: Mapping[str, Any]) -> Any:
    import diffusers

    name = str(config.get("_class_name"))
    if not name.endswith("Scheduler") or not hasattr(diffusers, name):
        raise InputError(f"this version of diffusers has no scheduler {name!r}")
    return getattr(diffusers, name).from_config(dict(config))


def process_of(scheduler: Any) -> Process:
    config, name = scheduler.config, type(scheduler).__name__
    prediction = config.get("prediction_type", "epsilon")
    if name.startswith("FlowMatch") or prediction == "flow_prediction":
        return Process("noise less data", config.num_train_timesteps)
    if not hasattr(scheduler, "alphas_cumprod"):
        raise InputError(f"its scheduler {name} is neither a DDPM's nor a flow's")
    if prediction not in ("epsilon", "sample", "v_prediction"):
        raise InputError(f"its scheduler has the unknown prediction_type {prediction!r}")
    return Process(prediction, config.num_train_timesteps, scheduler.alphas_cumprod)


def solver_of(scheduler: Any, steps: int) -> Solver:
    """The loop of the library's own pipelines."""
    draws = "generator" in inspect.signature(scheduler.step).parameters
    takes_variance = scheduler.config.get("variance_type") in LEARNT_VARIANCE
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
