"""The parts of results.json that describe a run, and the writing of such files."""

import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from ..cache.state import digest
from ..data.dataset import Dataset
from ..data.roles import Roles
from ..data.split import Split
from ..metrics.perceptual import lpips_side, ms_ssim_scales
from ..pretrained import WeightsFile
from ..report.text import shareable
from ..suite import Suite
from .plan import LPIPS

FORMAT = 1
DISTRIBUTION = "generator-privacy-harness"


def describe_data(dataset: Dataset, roles: Roles, split: Split, seed: int) -> dict[str, Any]:
    """Counts and digests. Nothing here names a patient or a file."""
    suspects = split.suspects
    return {
        "data": {
            "digest": digest(dataset.images),
            "phantom": dataset.phantom,
            "patient_level": dataset.patient_level,
            "images": len(dataset.images),
            "patients": dataset.patients,
            "channels": dataset.images.shape[0],
            "window": dataset.window and vars(dataset.window),
        },
        "split": {
            "seed": seed,
            "digest": digest([suspects, split.is_member]),
            "patients": {role: len(patients) for role, patients in roles.items()},
            "images": {
                "train": len(split.training.members),
                "dev": len(split.training.dev),
                "reference": len(suspects.reference),
                "control": len(split.control),
                "probes": len(suspects.probes),
            },
        },
    }


def describe_suite(suite: Suite, weights: Mapping[str, WeightsFile | None]) -> dict[str, Any]:
    """Sizes, spaces and attacks."""

    def weights_of(name: str) -> str | None:
        file = weights.get(name)
        return file.digest if file else None

    return {
        "sizes": {"size": suite.size, "pool": suite.pool, "release": suite.release},
        "spaces": {
            space.name: {
                "parameters": shareable(space.public),
                "recipe": space.plugin.recipe(suite.size),
                "weights": weights_of(space.name),
            }
            for space in suite.spaces
        },
        "ms_ssim": {"scales": ms_ssim_scales(suite.size)},
        "lpips": {
            "network": "AlexNet",
            "side": lpips_side(suite.size),
            "weights": weights_of(LPIPS),
        },
        "attacks": {attack.name: shareable(attack.public) for attack in suite.attacks},
        "encoder_steps": suite.encoder_steps,
    }


def provenance(command: list[str], device: torch.device) -> dict[str, Any]:
    """What made a result. `command` has placeholders for its paths already."""
    packages = DISTRIBUTION, "torch", "numpy", "scipy"
    return {
        "versions": {"python": platform.python_version(), **{p: version(p) for p in packages}},
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        "threads": torch.get_num_threads(),
        "command": " ".join(["harness", *command]),
    }


def write_json(content: Mapping[str, Any], path: Path) -> None:
    """Strict JSON, whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")
    partial.replace(path)
