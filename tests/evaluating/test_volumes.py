import json
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import pytest
import torch
from monai.networks import nets
from scipy import ndimage

import harness
from harness.contracts import Context, to_images, to_pixels
from harness.data.grids import Grid
from harness.toolkit import VolumeBank, small
from models import memoriser

SHAPE = 20, 24, 20


def anatomy(seed, shape=SHAPE):
    """A layout that all share, and smooth detail of each one's own."""
    layout, own = (
        ndimage.gaussian_filter(np.random.default_rng(x).normal(size=shape), sigma)
        for x, sigma in [(999, 3), (seed, 1.5)]
    )
    return (128 + 30 * layout / layout.std() + 30 * own / own.std()).clip(0, 255).astype(np.uint8)


def volumes(seeds):
    return np.stack([*map(anatomy, seeds)])[:, None]


DISGUISES = {
    "none": lambda x: x,
    "mirrored and turned": lambda x: x[::-1].transpose(1, 2, 0),
    "shifted": lambda x: ndimage.shift(x, (2, -1.5, 1), mode="nearest"),
    "rotated": lambda x: ndimage.rotate(x, 9, (0, 2), reshape=False, mode="nearest"),
    "cropped": lambda x: x[2:-1, 2:-2, 1:-1],
    "negative and blurred": lambda x: 255 - ndimage.gaussian_filter(x, 0.8) // 2,
}


def test_a_copy_is_traced_under_each_disguise():
    real = small(torch.tensor(volumes(range(20))))
    queries = [change(anatomy(n)) for n, change in enumerate(DISGUISES.values())] + [anatomy(50)]
    cubes = torch.cat([small(torch.tensor(each.copy())[None, None]) for each in queries])
    found = VolumeBank(real, torch.arange(20)).matches(cubes, 2, Context())
    *copies, stranger = found.residuals[:, 0]
    assert found.indices[:-1, 0].tolist() == list(range(len(DISGUISES)))
    assert max(copies) < stranger / 3


@pytest.mark.thorough
def test_volumes_show_all_four_leaks_and_are_never_cleared():
    later = np.stack([DISGUISES["shifted"](anatomy(n)) for n in range(28)])[:, None]
    ids = {
        "train_patients": range(12),
        "control_patients": range(12, 28),
        "other_patients": range(28),
    }
    real = harness.Evaluator(volumes(range(12)), volumes(range(12, 28)), other_scans=later, **ids)
    train = torch.tensor(volumes(range(12)))
    model = replace(memoriser(to_images(train)), side=SHAPE)
    found = real.evaluate(train.flip(2).transpose(2, 3) / 255, model=model)
    assert found.verdict == "leak" and min(x.estimate for x in found.leaks.values()) > 0.8, found
    assert found.attacks["surprise"].estimate > 0.8 and found.attacks["identity"].estimate > 0.8
    assert len(found.plot_pairs().axes) == 16 and found.realism["pixels"].fid > 0
    innocent = real.evaluate(volumes(range(100, 112)))
    assert innocent.verdict == "inconclusive" and "partial copies" in innocent.reasons[0]


@pytest.mark.thorough
@pytest.mark.parametrize("fit", ["stretch", "crop"])
def test_files_of_any_shape_scale_and_orientation_meet_a_model_as_it_saw_them(fit):
    seen = []
    for n in range(24):
        values = anatomy(n, (20 + n % 5, 24 + n % 3, 20))
        image = nibabel.Nifti1Image(values * np.float32(10 ** (n % 4)), np.eye(4))
        Path(folder := "train" if n < 12 else "control").mkdir(exist_ok=True)
        nibabel.save(
            image.as_reoriented([[n % 2, -1], [1 - n % 2, 1], [2, 1]]), f"{folder}/p{n}.nii.gz"
        )
        black, white = np.quantile(values, [0.001, 0.999])
        shades = to_pixels(torch.tensor(2 * (values - black) / (white - black) - 1))
        seen.append(Grid((16, 20, 16), fit).volume(shades.numpy()))
    train = torch.tensor(np.stack(seen[:12]))[:, None]
    model = replace(memoriser(to_images(train)), side=(16, 20, 16))
    found = harness.evaluate("train", "control", train, model=model)
    assert min(found.leaks[each].estimate for each in ("L1", "L2", "L4")) > 0.8


@pytest.mark.thorough
@pytest.mark.parametrize("latent", [False, True])
def test_a_3d_model_of_monai_is_sampled_and_attacked(latent):
    layout = {"spatial_dims": 3, "channels": [4, 4], "attention_levels": [False] * 2}
    layout |= {"num_res_blocks": 1, "norm_num_groups": 2, "in_channels": 1, "out_channels": 1}
    network = layout | {"num_head_channels": 4}
    config = {"network": network, "scheduler": "DDIMScheduler", "range": [0, 1], "size": [8, 12, 8]}
    torch.save(nets.DiffusionModelUNet(**network).state_dict(), "unet.pt")
    model = "monai path=unet.pt config=unet.json steps=2"
    if latent:
        config["autoencoder"] = layout | {"latent_channels": 1}
        torch.save(nets.AutoencoderKL(**config["autoencoder"]).state_dict(), "vae.pt")
        model += " autoencoder=vae.pt"
    Path("unet.json").write_text(json.dumps(config))
    real = harness.Evaluator(volumes(range(8)), volumes(range(8, 18)))
    found = real.evaluate(model=model)
    assert found.counts.shape == [1, 8, 12, 8] and found.counts.synthetic == 16
    assert found.leaks["L4"].low < 0 < found.leaks["L4"].high
    Path("unet.json").write_text(json.dumps(config | {"size": [10, 13, 9]}))
    with pytest.raises(harness.InputError, match="does not run on data of the shape"):
        real.evaluate(model=model)
