"""Models on the Hugging Face hub, at the revision that a run's cache keys hold."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import InputError

REACH_SECONDS = 5
NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w.-]+)?")
"""As in owner/model, or owner/model@revision."""
UNUSED = ["safety_checker/*", "checkpoint-*/*", "*.non_ema.*"]


class HubName(str):
    """A model's name, which also knows the commit that it stood for when the run began."""

    revision: str

    @property
    def pinned(self) -> str:
        return f"{self}@{self.revision}"


def on_the_hub(text: str) -> HubName:
    """Nothing is downloaded. Without the hub, a copy that is here already counts."""
    from huggingface_hub import model_info, snapshot_download

    name, _, revision = text.partition("@")
    found = HubName(name)
    # Each version of the client has errors of its own.
    with suppress(Exception):
        found.revision = str(model_info(name, revision=revision or None, timeout=REACH_SECONDS).sha)
        return found
    with suppress(Exception):
        folder = snapshot_download(name, revision=revision or None, local_files_only=True)
        found.revision = Path(folder).name
        return found
    raise _missing(text)


def hub_folder(name: str) -> Path:
    """A model's configurations and weights, without any of its code."""
    from huggingface_hub import snapshot_download

    def download(*patterns: str) -> Path:
        revision = name.revision if isinstance(name, HubName) else None
        wanted: dict[str, Any] = {"allow_patterns": [*patterns], "ignore_patterns": UNUSED}
        return Path(snapshot_download(str(name), revision=revision, **wanted))

    try:
        folder = download("*.json", "*.txt", "*.safetensors")
        return folder if any(folder.rglob("*.safetensors")) else download("*.bin")
    except Exception as error:
        raise _missing(name) from error


def _missing(name: str) -> InputError:
    return InputError(
        f"{name}: there is no such folder, and no model of that name could be had from the Hugging "
        "Face hub"
    )
