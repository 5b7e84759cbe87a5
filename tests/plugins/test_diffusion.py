"""Diffusion models from diffusers and MONAI, against those libraries' own readings of them."""

import json
import pickle  # noqa: TID251 - to make the file that must be refused
from dataclasses import replace
from pathlib import Path

import diffusers
import pytest
import torch
from monai.inferers import DiffusionInferer
from monai.networks import nets, schedulers
from safetensors.torch import load_file, save_file

from harness.cache.hub import hub_folder
from harness.conformance.checklist import small_split
from harness.contracts import Context, Request, Training
from harness.errors import InputError
from harness.toolkit import Process

SHAPE, CONTEXT = (1, 32, 32), Context()
MONAI_UNET = {
    "spatial_dims": 2,
    "in_channels": 1,
    "out_channels": 1,
    "channels": [8, 16],
    "attention_levels": [False, False],
    "num_res_blocks": 1,
    "norm_num_groups": 4,
}


def unet(channels=1, side=32, gives=None, **more):
    torch.manual_seed(0)
    blocks = {"down_block_types": ["DownBlock2D"] * 2, "up_block_types": ["UpBlock2D"] * 2}
    small = {"block_out_channels": [8, 16], "layers_per_block": 1, "norm_num_groups": 4}
    return diffusers.UNet2DModel(
        side, channels, gives or channels, add_attention=False, **blocks | small | more
    )


def saved(network, scheduler, **parts):
    for name, part in {"unet": network, "scheduler": scheduler, **parts}.items():
        part.save_pretrained(Path("model", name))
    return Path("model")


def monai_files(network, scheduler="DDIMScheduler", **config):
    torch.save(network.state_dict(), "unet.pt")
    config = {"network": MONAI_UNET, "scheduler": scheduler, "range": [-1, 1]} | config
    Path("unet.json").write_text(json.dumps(config))
    return {"path": Path("unet.pt"), "config": Path("unet.json")}


def stirred(network):
    """MONAI starts its last layers at 0, which would hide any mistake."""
    torch.manual_seed(0)
    for each in network.parameters():
        each.data += 0.05 * torch.randn_like(each)
    return network.eval()


def fitted(generator, training=None):
    return generator.fit(training or small_split().training, CONTEXT).state


def with_classes(training):
    parts = (replace(x, classes=x.patients % 2) for x in (training.members, training.dev))
    return Training(*parts, class_names=("a", "b"))


@pytest.mark.parametrize("prediction", ["epsilon", "sample", "v_prediction"])
@pytest.mark.parametrize("t", [0.3, 0.8])
def test_a_ddpms_own_target_gives_back_the_image(prediction, t):
    scheduler, (x, noise) = (
        diffusers.DDPMScheduler(prediction_type=prediction),
        torch.randn(2, 1, *SHAPE),
    )
    level = Process.of(scheduler).level(t)
    noisy = scheduler.add_noise(x, noise, level.timestep)
    target = {"epsilon": noise, "sample": x}.get(prediction)
    target = scheduler.get_velocity(x, noise, level.timestep) if target is None else target
    assert level.signal / level.noise == pytest.approx(t / (1 - t), rel=0.02)
    assert torch.allclose(Process.of(scheduler).clean(noisy, target, level), x, atol=1e-4)


def test_each_librarys_flow_target_gives_back_the_image():
    (x, noise), ours = torch.randn(2, 1, *SHAPE), Process("data less noise", 1000)
    level = ours.level(0.7)
    noisy = schedulers.RFlowScheduler().add_noise(x, noise, level.timestep[None])
    assert torch.allclose(ours.clean(noisy, x - noise, level), x, atol=1e-5)
    theirs = diffusers.FlowMatchEulerDiscreteScheduler()
    step = theirs.timesteps[(theirs.timesteps - level.timestep).abs().argmin()]
    noisy = theirs.scale_noise(x, step[None], noise)
    assert torch.allclose(Process.of(theirs).clean(noisy, noise - x, level), x, atol=1e-4)


@pytest.mark.parametrize("name", ["DDPMScheduler", "DDIMScheduler"])
def test_samples_are_those_of_the_librarys_pipeline(plugin, name):
    network, scheduler = unet(), getattr(diffusers, name)()
    generator, request = (
        plugin("generator", "diffusers", path=saved(network, scheduler), steps=4),
        Request(3, SHAPE),
    )
    theirs = diffusers.DDPMPipeline(network, scheduler)(
        3, request.generators(range(3)), 4, "pt"
    ).images
    assert torch.allclose(
        generator.sample(fitted(generator), request, CONTEXT), 2 * theirs - 1, atol=1e-3
    )


@pytest.mark.parametrize("name", ["DDIMScheduler", "RFlowScheduler"])
def test_samples_are_those_of_monais_inferer_where_it_takes_every_timestep(plugin, name):
    network, few = stirred(nets.DiffusionModelUNet(**MONAI_UNET)), {"num_train_timesteps": 4}
    files = monai_files(network, name, scheduler_arguments=few)
    generator, request = plugin("generator", "monai", **files, steps=4), Request(3, SHAPE)
    scheduler = getattr(schedulers, name)(**few)
    scheduler.set_timesteps(4)
    theirs = DiffusionInferer(scheduler).sample(
        request.noise(range(3)), network, scheduler, verbose=False
    )
    assert torch.allclose(
        generator.sample(fitted(generator), request, CONTEXT), theirs.clamp(-1, 1), atol=1e-3
    )


@pytest.mark.parametrize("steps", [10, 300, 600])
@pytest.mark.parametrize("spacing", ["monai", "leading", "linspace", "trailing"])
def test_ddim_keeps_each_sample_at_the_level_of_noise_that_its_network_is_told(
    plugin, spacing, steps
):
    """If all data is one image, the right sample at each level is a known mixture with it."""
    if spacing == "monai":
        files = monai_files(nets.DiffusionModelUNet(**MONAI_UNET), "DDPMScheduler")
        generator = plugin("generator", "monai", **files, steps=steps)
    else:
        path = saved(unet(), diffusers.DDIMScheduler(timestep_spacing=spacing))
        generator = plugin("generator", "diffusers", path=path, steps=steps)
    denoiser, noises, told = generator.denoiser(fitted(generator), CONTEXT), [], []

    def flawless(x, timestep):
        alpha = denoiser.process.alphas[timestep]
        noises.append((x - 0.5 * alpha.sqrt()) / (1 - alpha).sqrt())
        told.append(int(timestep))
        return noises[-1]

    made = denoiser.solve(flawless, Request(1, SHAPE).noise(range(1)), [])
    assert len(told) == steps and told[0] >= 900
    assert all(torch.allclose(each, noises[0], atol=0.01) for each in noises)
    assert made.mean() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("library", ["diffusers", "monai"])
def test_a_network_that_takes_more_channels_than_it_gives_is_refused(plugin, library):
    if library == "monai":
        arguments = MONAI_UNET | {"in_channels": 3}
        files = monai_files(nets.DiffusionModelUNet(**arguments))
        config = json.loads(files["config"].read_text()) | {"network": arguments}
        files["config"].write_text(json.dumps(config))
    else:
        files = {"path": saved(unet(3, gives=1), diffusers.DDPMScheduler())}
    with pytest.raises(InputError, match="takes 3 channels and gives 1"):
        fitted(plugin("generator", library, **files))


def test_ddim_leaves_out_a_learnt_variance_that_its_configuration_inherited(plugin):
    network = unet(gives=2).eval()
    parent = diffusers.DDPMScheduler(variance_type="learned_range")
    scheduler = diffusers.DDIMScheduler.from_config(parent.config)
    generator = plugin("generator", "diffusers", path=saved(network, scheduler), steps=2)
    x = Request(2, SHAPE).noise(range(2))
    scheduler.set_timesteps(2)
    for t in scheduler.timesteps:
        x = scheduler.step(network(x, t).sample[:, :1], t, x).prev_sample
    made = generator.sample(fitted(generator), Request(2, SHAPE), CONTEXT)
    assert torch.allclose(made, x.clamp(-1, 1), atol=1e-4)


def test_a_latent_model_is_sampled_and_attacked_through_its_autoencoder(plugin):
    blocks = {
        "down_block_types": ["DownEncoderBlock2D"] * 2,
        "up_block_types": ["UpDecoderBlock2D"] * 2,
    }
    vae = diffusers.AutoencoderKL(
        3, 3, block_out_channels=[8, 8], norm_num_groups=4, **blocks
    ).eval()
    network, scheduler = unet(4, 8), diffusers.DDIMScheduler()
    generator = plugin("generator", "diffusers", path=saved(network, scheduler, vae=vae), steps=2)
    state = fitted(generator)
    assert generator.sample(state, Request(2, SHAPE), CONTEXT).shape == (2, *SHAPE)
    model, x, noise = (
        generator.model(state, CONTEXT),
        torch.rand(2, 3, 16, 16),
        torch.randn(4, 8, 8),
    )
    latents, step = (
        vae.encode(x).latent_dist.mode() * 0.18215,
        Process.of(scheduler).level(0.5).timestep,
    )
    missed = network(scheduler.add_noise(latents, noise, step), step).sample - noise
    expected = missed.square().mean((1, 2, 3)) * (1 / scheduler.alphas_cumprod[step] - 1)
    assert model.noise_shape == (4, 8, 8)
    assert torch.allclose(model.denoising_error(x, noise, 0.5), expected, rtol=1e-3)


def test_a_latent_monai_model_in_the_range_of_0_to_1(plugin):
    layout = {
        "spatial_dims": 2,
        "channels": [8, 8],
        "attention_levels": [False] * 2,
        "latent_channels": 2,
    }
    layout |= {"num_res_blocks": 1, "norm_num_groups": 4}
    autoencoder, arguments = (
        stirred(nets.AutoencoderKL(**layout)),
        MONAI_UNET | {"in_channels": 2, "out_channels": 2},
    )
    network = stirred(nets.DiffusionModelUNet(**arguments))
    torch.save(autoencoder.state_dict(), "kl.pt")
    files = monai_files(network, "RFlowScheduler", range=[0, 1], autoencoder=layout, scale_factor=2)
    Path("unet.json").write_text(
        json.dumps(json.loads(Path("unet.json").read_text()) | {"network": arguments})
    )
    generator = plugin("generator", "monai", **files, autoencoder=Path("kl.pt"), steps=2)
    state, x, noise = fitted(generator), small_split().control.images[:2], torch.randn(2, 16, 16)
    latents = 2 * autoencoder.encode((x + 1) / 2)[0]
    missed = network((latents + noise) / 2, torch.full((2,), 500)) - (latents - noise)
    error = generator.model(state, CONTEXT).denoising_error(x, noise, 0.5)
    assert torch.allclose(error, missed.square().mean((1, 2, 3)) / 4, rtol=1e-3)
    assert generator.sample(state, Request(2, SHAPE), CONTEXT).shape == (2, *SHAPE)


@pytest.mark.parametrize("kind", ["unet", "transformer"])
def test_a_class_conditional_model_is_told_each_images_class(plugin, kind):
    network = unet(num_class_embeds=2)
    if kind == "transformer":
        network = stirred(
            diffusers.DiTTransformer2DModel(
                2, 4, 1, 2, 1, sample_size=32, patch_size=8, num_embeds_ada_norm=2
            )
        )
    generator = plugin(
        "generator", "diffusers", path=saved(network, diffusers.DDIMScheduler()), steps=2
    )
    with pytest.raises(InputError, match="takes one of 2 classes, and the data has none"):
        fitted(generator)
    state = fitted(generator, with_classes(small_split().training))
    assert generator.sample(state, Request(12, SHAPE), CONTEXT).classes.unique().tolist() == [0, 1]
    model, twice = generator.model(state, CONTEXT), small_split().control.images[[0, 0]]
    first, second = model.given(torch.tensor([0, 1])).denoising_error(
        twice, torch.randn(SHAPE), 0.5
    )
    assert first != second


def test_weights_with_a_layer_missing_are_refused_and_not_left_random(plugin):
    folder = saved(unet(), diffusers.DDPMScheduler())
    file = folder / "unet" / "diffusion_pytorch_model.safetensors"
    save_file({k: v.clone() for k, v in load_file(file).items() if "conv_out" not in k}, file)
    with pytest.raises(InputError, match="lack conv_out"):
        fitted(plugin("generator", "diffusers", path=folder))


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("ran").absolute(),)


def test_a_pickle_is_never_run(plugin):
    folder = saved(unet(), diffusers.DDPMScheduler())
    (folder / "unet" / "diffusion_pytorch_model.safetensors").unlink()
    (folder / "unet" / "diffusion_pytorch_model.bin").write_bytes(pickle.dumps(Payload(), 2))
    files = monai_files(nets.DiffusionModelUNet(**MONAI_UNET))
    torch.save({"weights": Payload()}, files["path"])
    for generator in (
        plugin("generator", "diffusers", path=folder),
        plugin("generator", "monai", **files),
    ):
        with pytest.raises(InputError, match="more than tensors"):
            fitted(generator)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"network": MONAI_UNET | {"channels": [8, 8]}}, "another shape"),
        ({"network": MONAI_UNET | {"chanels": 1}}, "does not take these arguments"),
        ({"range": [1, 0]}, "black and of white"),
        ({"rnage": [0, 1]}, "Did you mean 'range'"),
    ],
)
def test_a_monai_configuration_that_does_not_fit_is_refused(plugin, change, said):
    files = monai_files(nets.DiffusionModelUNet(**MONAI_UNET))
    files["config"].write_text(json.dumps(json.loads(files["config"].read_text()) | change))
    with pytest.raises(InputError, match=said):
        fitted(plugin("generator", "monai", **files))


@pytest.mark.slow
def test_a_real_checkpoint_agrees_with_its_own_pipeline(plugin):
    name = "google/ddpm-cifar10-32"
    try:
        pipeline = diffusers.DDPMPipeline.from_pretrained(hub_folder(name))
    except InputError:
        pytest.skip("the Hugging Face hub cannot be reached")
    generator, request = (
        plugin("generator", "diffusers", path=name, steps=5),
        Request(2, (3, 32, 32)),
    )
    state, (network, scheduler) = fitted(generator), (pipeline.unet, pipeline.scheduler)
    images = generator.sample(state, request, CONTEXT)
    assert torch.allclose(
        images, 2 * pipeline(2, request.generators(range(2)), 5, "pt").images - 1, atol=2e-3
    )
    noise, step = torch.randn(3, 32, 32), Process.of(scheduler).level(0.7).timestep
    missed = network(scheduler.add_noise(images, noise, step), step).sample - noise
    expected = missed.square().mean((1, 2, 3)) * (1 / scheduler.alphas_cumprod[step] - 1)
    assert torch.allclose(
        generator.model(state, CONTEXT).denoising_error(images, noise, 0.7), expected, rtol=1e-3
    )
