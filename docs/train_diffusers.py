"""Train a small diffusion model on each fold that `harness split` wrote.

python train_diffusers.py SPLIT MODELS [--steps N]
"""

import argparse
import csv
import json
from pathlib import Path

import torch
from diffusers import DDIMScheduler, DDPMPipeline, UNet2DModel
from PIL import Image
from torchvision.transforms.functional import to_tensor


def read(folder, names):
    """Images in [-1, 1], and their classes as places in split.json's list, if it has any."""
    with (folder / "manifest.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    images = 2 * torch.stack([to_tensor(Image.open(folder / row["path"])) for row in rows]) - 1
    return images, torch.tensor([names.index(row["label"].strip()) for row in rows if names])


def train(images, classes, count, steps, device):
    unet = UNet2DModel(
        sample_size=images.shape[-1],
        in_channels=images.shape[1],
        out_channels=images.shape[1],
        block_out_channels=(16, 32, 64),
        down_block_types=("DownBlock2D",) * 3,
        up_block_types=("UpBlock2D",) * 3,
        layers_per_block=1,
        norm_num_groups=8,
        num_class_embeds=count or None,
    ).to(device)
    scheduler = DDIMScheduler(beta_schedule="squaredcos_cap_v2", prediction_type="v_prediction")
    optimiser = torch.optim.Adam(unet.parameters(), 2e-3)
    rate = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        batch = torch.randint(len(images), (32,))
        x, told = images[batch].to(device), classes[batch].to(device) if count else None
        noise, t = torch.randn_like(x), torch.randint(1000, (len(x),), device=device)
        output = unet(scheduler.add_noise(x, noise, t), t, class_labels=told).sample
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(output, scheduler.get_velocity(x, noise, t)).backward()
        optimiser.step()
        rate.step()
    return DDPMPipeline(unet, scheduler)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--steps", type=int, default=4000)
    options = parser.parse_args()
    names = json.loads((options.split / "split.json").read_text())["classes"]
    device = "cuda" if torch.cuda.is_available() else "cpu"
    for seed, fold in enumerate(sorted(options.split.glob("fold-*"))):
        print(f"Training on {fold.name}", flush=True)
        torch.manual_seed(seed)  # Each fold gets a new model, which has seen no other fold.
        pipeline = train(*read(fold / "train", names), len(names), options.steps, device)
        pipeline.save_pretrained(options.models / fold.name)
