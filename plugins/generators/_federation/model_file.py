"""A trained generator as one safetensors file, with its description as JSON in the metadata."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from harness.contracts import InputError, load_strictly
from harness.runtime import Checked

from .networks import Painter
from .recipe import GANRecipe

FORMAT = 1
KEY = "harness-asyndgan"


class Description(Checked):
    format: Literal[1] = 1
    recipe: GANRecipe
    window: str | None
    """Through which the sites read their files. None if those were ready for display."""
    facts: dict[str, int]


def write_model(path: Path, description: Description, weights: Mapping[str, Tensor]) -> None:
    """Whole or not at all, and for its owner alone: a model may give its patients away."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        save_file(dict(weights), partial, {KEY: description.model_dump_json()})
    except SafetensorError as error:
        raise InputError(f"{path}: cannot be written: {error}. Run again to retry") from error
    partial.chmod(0o600)
    partial.replace(path)


def read_model(path: Path) -> tuple[Description, dict[str, Tensor]]:
    try:
        with safe_open(path, framework="pt") as file:
            content = json.loads(file.metadata()[KEY])
            weights = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        version = content["format"]
    except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: not a whole model from `harness federate serve`") from error
    try:
        if version != FORMAT:
            raise InputError(f"it is in format {version!r}, and not {FORMAT}. Upgrade the harness")
        description = Description.of(content)
        load_strictly(Painter(description.recipe.shape, description.recipe.width), weights)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return description, weights
