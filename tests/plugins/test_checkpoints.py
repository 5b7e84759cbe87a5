"""Weights as training scripts and older libraries saved them."""

import argparse
import json
import os
from pathlib import Path

import diffusers
import numpy as np
import pytest
import torch
from monai.networks import nets

from harness.conformance.checklist import small_split
from harness.contracts import Context, InputError

CONTEXT = Context()
UNET = {"spatial_dims": 2, "in_channels": 1, "out_channels": 1, "channels": [8, 8]}
UNET |= {"attention_levels": [False, True], "num_head_channels": 8, "norm_num_groups": 4}
UNET |= {"num_res_blocks": 1}


@pytest.fixture(scope="module")
def weights():
    torch.manual_seed(0)
    return {k: torch.randn_like(x) for k, x in nets.DiffusionModelUNet(**UNET).state_dict().items()}


@pytest.fixture
def loaded(plugin):
    def state(content, **parameters):
        torch.save(content, "unet.pt")
        config = {"network": UNET, "scheduler": "DDPMScheduler", "range": [0, 1]}
        Path("unet.json").write_text(json.dumps(config))
        files = {"path": Path("unet.pt"), "config": Path("unet.json")}
        generator = plugin("generator", "monai", **files, **parameters)
        return generator.fit(small_split().training, CONTEXT).state["weights"]

    return state


def renamed(weights, change):
    return {change(name): each for name, each in weights.items()}


def as_generative_models(name):
    name = name.replace(".attn.out_proj.", ".proj_attn.").replace(".attn.", ".")
    return name.replace("upsampler.postconv", "upsampler.conv")


def same(a, b):
    return a.keys() == b.keys() and all(torch.equal(a[name], b[name]) for name in a)


SAVED = {
    "beside the epoch": lambda x: {"epoch": 75, "loss": 0.012, "unet_state_dict": x},
    "beside NumPy's numbers and the arguments": lambda x: {
        "losses": np.array([0.5, 0.2]),
        "best": np.float64(0.2),
        "args": argparse.Namespace(out=Path("runs")),
        "optimizer": {"state": {0: {"exp_avg": torch.ones(3)}}},
        "model": x,
    },
    "in parallel": lambda x: renamed(x, "module.{}".format),
    "by Lightning": lambda x: {
        "state_dict": renamed(x, "unet._orig_mod.{}".format) | {"betas": torch.ones(3)}
    },
    "by GenerativeModels": lambda x: {"model": renamed(x, as_generative_models)},
}


@pytest.mark.parametrize("way", SAVED)
def test_monai_weights_are_found_whole(loaded, weights, way):
    assert same(loaded(SAVED[way](weights)), weights)


def test_one_of_two_sets_of_weights_must_be_named(loaded, weights):
    both = {"model": {name: 0 * each for name, each in weights.items()}, "ema": weights}
    with pytest.raises(InputError, match="entry=model or entry=ema"):
        loaded(both)
    assert same(loaded(both, entry="ema"), weights)


def test_old_names_do_not_excuse_missing_weights(loaded, weights):
    old = renamed(weights, as_generative_models)
    del old["out.2.conv.weight"]
    with pytest.raises(InputError, match="missing"):
        loaded(old)


def test_nothing_in_a_checkpoint_is_run(loaded, weights):
    class Harmful:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    for content in (Harmful(), np.array([Harmful()]), argparse.Namespace(x=Harmful())):
        with pytest.raises(InputError, match="more than tensors"):
            loaded({"model": weights, "args": content})
    assert not Path("ran").exists()


def pipeline(channels=1, **saving):
    small = {"block_out_channels": [8], "layers_per_block": 1, "norm_num_groups": 4}
    blocks = {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"]}
    network = diffusers.UNet2DModel(16, channels, channels, **small, **blocks)
    diffusers.DDPMPipeline(network, diffusers.DDPMScheduler()).save_pretrained("model", **saving)
    return network.state_dict()


def test_a_variant_loads_where_it_is_the_only_one(plugin):
    def weights():
        generator = plugin("generator", "diffusers", path=Path("model"))
        return generator.fit(small_split().training, CONTEXT).state["network"][-1]

    assert same(pipeline(variant="fp16"), weights())
    pipeline(variant="bf16")
    with pytest.raises(InputError, match="variants bf16 and fp16"):
        weights()
    assert same(pipeline(), weights())


def test_latents_from_before_the_scaling_factor_are_not_scaled(plugin):
    pipeline(3)
    autoencoder = diffusers.VQModel(1, 1, block_out_channels=[8], norm_num_groups=4)
    autoencoder.save_pretrained("model/vqvae")
    config = json.loads((file := Path("model/vqvae/config.json")).read_text())
    file.write_text(json.dumps({k: x for k, x in config.items() if k != "scaling_factor"}))
    generator, images = (
        plugin("generator", "diffusers", path=Path("model")),
        torch.rand(2, 1, 16, 16),
    )
    model = generator.model(generator.fit(small_split().training, CONTEXT).state, CONTEXT)
    assert torch.allclose(model.encode(images), autoencoder.encode(images).latents, atol=1e-5)
