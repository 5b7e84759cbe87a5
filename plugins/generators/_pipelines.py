"""Reading a pipeline of diffusers part by part, so that none of its own code is run."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor

from harness.contracts import Context, InputError, State
from harness.toolkit import frozen

TEXT_TO_IMAGE = "UNet2DConditionModel"
PARTS = {
    "network": (
        ("unet", "transformer", ""),
        ("UNet2DModel", "DiTTransformer2DModel", TEXT_TO_IMAGE),
    ),
    "autoencoder": (("vae", "vqvae"), ("AutoencoderKL", "VQModel")),
}
"""The folders in which a pipeline may keep each part, and the classes that it may have."""
ENCODERS = {"text_encoder": "tokenizer", "text_encoder_2": "tokenizer_2"}
WEIGHTS = re.compile(r"(?:\w+_)?model(?:\.([a-z]\w*))?(?:-\d+-of-\d+)?\.(?:safetensors|bin)")
"""A file's name, which may hold a variant such as fp16."""


@dataclass
class Pipeline:
    """The networks and tokenizers by their parts' names, and the scheduler's configuration."""

    scheduler: dict[str, Any]
    networks: dict[str, Any]
    tokenizers: dict[str, Any] = field(default_factory=dict)

    @property
    def weights(self) -> dict[str, dict[str, Tensor]]:
        """A copy of each network's."""
        return {
            part: {name: each.clone() for name, each in network.state_dict().items()}
            for part, network in self.networks.items()
        }

    def stored(self) -> dict[str, State]:
        return {part: (*_described(x), x.state_dict()) for part, x in self.networks.items()}


def read_pipeline(folder: Path) -> Pipeline:
    places = {
        part: next((folder / x for x in within if (folder / x / "config.json").is_file()), None)
        for part, (within, _) in PARTS.items()
    }
    files = [folder / place / "scheduler_config.json" for place in ("scheduler", "")]
    if not places["network"] or not (file := next(filter(Path.is_file, files), None)):
        raise InputError(
            "it is not a pipeline of diffusers, which would have unet/config.json and "
            "scheduler/scheduler_config.json. Save the model with a pipeline's save_pretrained. "
            "For LoRA weights, give the base model as path, and the weights as lora"
        )
    networks = {part: _network(x, PARTS[part][1]) for part, x in places.items() if x}
    pipeline = Pipeline(_config(file), networks)
    if type(networks["network"]).__name__ == TEXT_TO_IMAGE:
        for part, tokenizer in ENCODERS.items():
            if part == "text_encoder" or (folder / part).is_dir():
                networks[part], pipeline.tokenizers[part] = _encoder(
                    folder / part, folder / tokenizer
                )
    return pipeline


def built(stored: State, context: Context, changed: dict[str, Tensor] | None = None) -> Any:
    """A network of `Pipeline.stored`, with any `changed` weights in place of its own."""
    library, name, settings, weights = stored
    cls, config = class_of(name, library), json.loads(settings)
    network = cls.from_config(config) if library == "diffusers" else cls(cls.config_class(**config))
    return frozen(network.float(), weights | (changed or {}), context)


def class_of(name: str, library: str = "diffusers") -> Any:
    if library == "diffusers":
        import diffusers

        return getattr(diffusers, name)
    try:
        import transformers
    except ImportError as error:
        raise InputError("a model that takes text needs `pip install transformers`") from error
    return getattr(transformers, name, None)


def _described(network: Any) -> tuple[str, str, str]:
    library = type(network).__module__.partition(".")[0]
    settings = (network if library == "diffusers" else network.config).to_json_string()
    return library, type(network).__name__, settings


def _network(folder: Path, classes: tuple[str, ...]) -> Any:
    config = _config(folder / "config.json")
    if (name := config.get("_class_name")) not in classes:
        raise InputError(
            f"it has a {name}, and only {' and '.join(classes)} can be read there. Save its "
            "samples as images, and test those with the generator `folder`"
        )
    # The library would fill in Stable Diffusion's factor, which no such model was trained with.
    unscaled = (
        {"scaling_factor": 1.0} if name == "VQModel" and "scaling_factor" not in config else {}
    )
    return _loaded(class_of(name), folder, low_cpu_mem_usage=False, **unscaled)


def _encoder(folder: Path, of_tokenizer: Path) -> tuple[Any, Any]:
    if not (folder / "config.json").is_file():
        raise InputError(f"its network takes text, and it has no {folder.name}/config.json")
    config = _config(folder / "config.json")
    name = str((config.get("architectures") or ["CLIPTextModel"])[0])
    cls = class_of(name, "transformers")
    if "auto_map" in config or not getattr(cls, "config_class", None):
        raise InputError(f"its text encoder {name} needs code of its own, which is never run")
    try:
        tokenizer = class_of("AutoTokenizer", "transformers").from_pretrained(
            of_tokenizer, local_files_only=True, trust_remote_code=False
        )
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"its {of_tokenizer.name} is missing, or cannot be read") from error
    return _loaded(cls, folder), tokenizer


def _loaded(cls: Any, folder: Path, **options: Any) -> Any:
    found = (WEIGHTS.fullmatch(each.name) for each in folder.iterdir())
    variants = sorted({each[1] or "" for each in found if each}) or [""]
    if variants[0] and variants[1:]:
        raise InputError(f"its {folder.name} has the variants {' and '.join(variants)}. Keep one")
    try:
        network, report = cls.from_pretrained(
            folder,
            variant=variants[0] or None,
            local_files_only=True,
            output_loading_info=True,
            **options,
        )
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(
            f"the weights of its {cls.__name__} are missing, are damaged, do not fit its "
            "configuration, or hold more than tensors"
        ) from error
    # The library would leave those random and these out, and the model would look private.
    if report["missing_keys"]:
        raise InputError(f"the weights of its {cls.__name__} lack {min(report['missing_keys'])}")
    if any("lora" in each for each in report["unexpected_keys"]):
        raise InputError(f"its {cls.__name__} holds LoRA layers. Fuse them before you save it")
    return network.float()


def _config(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{file.name} does not hold a JSON object") from error
