"""Tiny text-to-image pipelines, and a model whose knowledge of its images is exact."""

import string

import diffusers
import torch
import transformers

from harness.contracts import Model

LETTERS = 12


def memoriser(images, spread=0.02):
    """The best denoiser for Gaussians of this `spread` around `images`."""
    known = images.flatten(1)

    def denoiser(noisy, deviation):
        rows, variance = noisy.flatten(1), deviation**2 + spread**2
        nearest = (-torch.cdist(rows, known).square() / (2 * variance)).softmax(1) @ known
        return nearest.lerp(rows, spread**2 / variance).view_as(noisy)

    def denoising(images, noise, t):
        deviation = (1 - t) / t
        return (
            (denoiser(images + deviation * noise, deviation) - images).square().flatten(1).mean(1)
        )

    return Model(denoising=denoising, denoiser=denoiser)


def text_pipeline(xl=False):
    """Of random weights. It makes colour images of 16 px."""
    torch.manual_seed(0)
    letters = [*string.ascii_lowercase, *(f"{each}</w>" for each in string.ascii_lowercase)]
    vocabulary = {x: n for n, x in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    tokenizer = transformers.CLIPTokenizer(vocabulary, [], model_max_length=LETTERS)
    config = transformers.CLIPTextConfig(
        vocab_size=len(vocabulary),
        hidden_size=8,
        intermediate_size=8,
        projection_dim=8,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=LETTERS,
        bos_token_id=len(letters),
        eos_token_id=len(letters) + 1,
    )
    small = {"block_out_channels": [8, 8], "layers_per_block": 1, "norm_num_groups": 4}
    vae = diffusers.AutoencoderKL(
        3, 3, ["DownEncoderBlock2D"] * 2, ["UpDecoderBlock2D"] * 2, **small
    )
    small |= {"down_block_types": ["DownBlock2D", "CrossAttnDownBlock2D"], "attention_head_dim": 2}
    small |= {"up_block_types": ["CrossAttnUpBlock2D", "UpBlock2D"]}
    if xl:
        small |= {"addition_embed_type": "text_time", "addition_time_embed_dim": 4}
        small |= {"projection_class_embeddings_input_dim": 32}
    unet = diffusers.UNet2DConditionModel(8, cross_attention_dim=16 if xl else 8, **small)
    encoder, scheduler = (
        transformers.CLIPTextModel(config),
        diffusers.PNDMScheduler(skip_prk_steps=True, steps_offset=1),
    )
    if xl:
        second = transformers.CLIPTextModelWithProjection(config)
        return diffusers.StableDiffusionXLPipeline(
            vae, encoder, second, tokenizer, tokenizer, unet, scheduler
        )
    parts = vae, encoder, tokenizer, unet, scheduler, None, None
    return diffusers.StableDiffusionPipeline(*parts, requires_safety_checker=False)
