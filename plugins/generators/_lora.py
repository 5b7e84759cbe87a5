"""Merging LoRA weights into a pipeline, as diffusers, kohya or PEFT saved them."""

import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from harness.contracts import InputError
from harness.runtime import WeightsFile

from ._pipelines import Pipeline, class_of

USUAL_NAMES = "pytorch_lora_weights.*", "adapter_model.*"


def merge_lora(pipeline: Pipeline, path: Path) -> None:
    """All of them must find their place, or the model would pass for its untuned base."""
    if not find_spec("peft"):
        raise InputError("LoRA weights need `pip install peft`")
    file = _file(path)
    try:
        tensors = WeightsFile(file).tensors()
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from error
    wanted = sum(x.numel() for name, x in tensors.items() if not name.endswith("alpha"))
    merge = _by_peft if (file.parent / "adapter_config.json").is_file() else _by_diffusers
    try:
        with warnings.catch_warnings(action="ignore"):
            placed = merge(pipeline, file)
    except (ValueError, RuntimeError, KeyError, TypeError, IndexError) as error:
        raise InputError(f"{file.name} does not hold LoRA weights that fit it") from error
    if placed != wanted:
        raise InputError(
            f"it has a place for {placed:,} LoRA weights, and {file.name} holds {wanted:,}. Give "
            "the base model that they were trained on"
        )


def _file(path: Path) -> Path:
    if path.is_file():
        return path
    for pattern in (*USUAL_NAMES, "*.safetensors"):
        found = sorted(x for x in path.glob(pattern) if x.suffix in (".safetensors", ".bin"))
        if len({each.stem for each in found}) == 1:
            return found[-1]
    raise InputError("lora must be one file of weights, or a folder that holds exactly one")


def _by_peft(pipeline: Pipeline, file: Path) -> int:
    import peft

    adapted = peft.PeftModel.from_pretrained(pipeline.networks["network"], file.parent)
    placed = _count([adapted])
    pipeline.networks["network"] = adapted.merge_and_unload()
    return placed


def _by_diffusers(pipeline: Pipeline, file: Path) -> int:
    networks, tokenizers = pipeline.networks, pipeline.tokenizers
    parts = {"unet": networks["network"], "vae": networks.get("autoencoder"), "scheduler": None}
    parts |= {part: networks.get(part) for part in ("text_encoder", *tokenizers)}
    parts |= {
        part.replace("text_encoder", "tokenizer"): None for part in ("text_encoder", *tokenizers)
    }
    if len(tokenizers) == 2:
        loader = class_of("StableDiffusionXLPipeline")(**parts, add_watermarker=False)
    else:
        unchecked = dict.fromkeys(
            ("safety_checker", "feature_extractor", "requires_safety_checker")
        )
        loader = class_of("StableDiffusionPipeline")(**parts, **unchecked)
    loader.load_lora_weights(str(file.parent), weight_name=file.name, local_files_only=True)
    placed = _count(list(networks.values()))
    loader.fuse_lora()
    loader.unload_lora_weights()
    return placed


def _count(networks: list[Any]) -> int:
    named = (pair for network in networks for pair in network.named_parameters())
    return sum(each.numel() for name, each in named if "lora_" in name)
