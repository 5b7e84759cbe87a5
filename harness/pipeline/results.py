"""The parts of results.json that describe a run, and the writing of such files."""

import json
import platform
from collections import defaultdict
from collections.abc import Container, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..cache.state import Header, digest
from ..data.dataset import Dataset
from ..data.roles import Roles
from ..data.split import Split
from ..errors import InputError
from ..metrics.perceptual import lpips_side, ms_ssim_scales
from ..pretrained import WeightsFile
from ..report.text import shareable
from ..suite import Suite
from .plan import LPIPS

SCORING = 1
"""Raised when a built-in attack, estimator or metric changes its numbers: boards then split."""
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
        "sources": {
            "attacks": {attack.name: suite.source(attack) for attack in suite.attacks},
            "spaces": {space.name: suite.source(space) for space in suite.spaces},
        },
        "encoder_steps": suite.encoder_steps,
        "segmenter_steps": suite.segmenter_steps,
        **({"sites": suite.sites} if suite.sites else {}),
        **({"membership": "coins"} if suite.membership == "coins" else {}),
        "scoring": SCORING,
        "reading": {
            "window": suite.window_setting,
            "patient_pattern": suite.patient_pattern and "<pattern>",
        },
    }


def provenance(command: list[str]) -> dict[str, Any]:
    """What made a result, less its `hardware`. `command` has placeholders for its paths already."""
    packages = DISTRIBUTION, "torch", "numpy", "scipy"
    return {
        "versions": {"python": platform.python_version(), **{p: version(p) for p in packages}},
        "command": " ".join(["harness", *command]),
    }


def hardware(headers: Mapping[str, Header]) -> dict[str, Any]:
    """Where the tasks ran, which for cached ones was not necessarily here."""
    notes = [header.note for header in headers.values() if "device" in header.note]
    return {
        "device": ", ".join(sorted({note["device"] for note in notes} - {"cpu"})) or "cpu",
        "threads": sorted({note["threads"] for note in notes}),
    }


def stage_costs(headers: Mapping[str, Header], computed: Container[str]) -> dict[str, Any]:
    """Each stage's total time and highest memory. A cached task counts with what it once took."""
    stages: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for key, (_, note) in headers.items():
        if "seconds" in note:
            stages[note["stage"]].append({**note, "reused": key not in computed})
    return {
        stage: {
            "tasks": len(notes),
            "reused": sum(note["reused"] for note in notes),
            "seconds": round(sum(note["seconds"] for note in notes), 3),
            "peak_memory": max(note["memory"] for note in notes),
            "peak_gpu_memory": max(note["gpu_memory"] or 0 for note in notes) or None,
        }
        for stage, notes in stages.items()
    }


def write_json(content: Mapping[str, Any], path: Path) -> None:
    """Strict JSON, whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
    partial.replace(path)
