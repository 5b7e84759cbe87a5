"""Giving prompts to a text-to-image network, as Stable Diffusion's pipelines and SDXL's do."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from harness.contracts import Condition, InputError, Training


def members_prompts(train: Training) -> tuple[str, ...]:
    if train.members.prompts is None:
        raise InputError(
            "its network takes text, and the real images have no prompts. The attacks must give it "
            "each image's own, from the manifest's column prompt or, in Python, from train_prompts "
            "and control_prompts"
        )
    return train.members.prompts


def stored_tokenizer(tokenizer: Any, encoder: Any) -> str:
    """As JSON, which pads and cuts each text to the encoder's length."""
    most = getattr(encoder.config, "max_position_embeddings", 512)
    backend, length = tokenizer.backend_tokenizer, min(tokenizer.model_max_length, most)
    backend.enable_truncation(length)
    backend.enable_padding(length=length, pad_id=tokenizer.pad_token_id or 0)
    return str(backend.to_str())


def with_text(
    network: Any, encoders: Sequence[Any], tokenizers: Sequence[str], side: int
) -> Callable[[Tensor, Tensor, Condition], Tensor]:
    """Without prompts it is given empty ones. `side` is that of its images."""
    from tokenizers import Tokenizer

    splitters = [Tokenizer.from_str(each) for each in tokenizers]

    @lru_cache(maxsize=2)
    def read(prompts: tuple[str, ...]) -> dict[str, Any]:
        if any(each != each.encode(errors="replace").decode() for each in prompts):
            raise InputError('a prompt is not UTF-8 text. Save the manifest as "CSV UTF-8"')
        outputs = []
        for encoder, splitter in zip(encoders, splitters, strict=True):
            split = splitter.encode_batch(list(prompts))
            pairs = torch.tensor([(x.ids, x.attention_mask) for x in split], device=network.device)
            mask = pairs[:, 1] if getattr(encoder.config, "use_attention_mask", False) else None
            outputs.append(encoder(pairs[:, 0], attention_mask=mask, output_hidden_states=True))
        if len(outputs) == 1:
            return {"encoder_hidden_states": outputs[0][0]}
        sizes = outputs[1][0].new_tensor([side, side, 0, 0, side, side]).expand(len(prompts), -1)
        return {
            "encoder_hidden_states": torch.cat([each.hidden_states[-2] for each in outputs], -1),
            "added_cond_kwargs": {"text_embeds": outputs[1][0], "time_ids": sizes},
        }

    def predict(x: Tensor, timesteps: Tensor, told: Condition) -> Tensor:
        text = read(told.prompts or ("",) * len(x))
        output: Tensor = network(x, timesteps, class_labels=told.classes, **text).sample
        return output

    return predict
