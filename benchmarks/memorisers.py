"""L4 of a DDPM, a diffusers flow and a MONAI flow: untrained, and after memorising a few images.

    python -m benchmarks.memorisers lung-ct

Each patient gives one image. The outside models are saved and read back, as a user's would be.
Whether a model has memorised is judged from its samples, and not by the attack: a sample is a copy
if it is under a third as far from one member as from the next.
"""

import argparse
import json
import tempfile
from pathlib import Path

import diffusers
import torch
from monai.networks.nets import DiffusionModelUNet

from harness.contracts import Context, ImageSet, Request, Suspects, Target, Training
from harness.data.load import load
from harness.measures.attacks import measure_attack
from harness.suites.registry import Registry
from harness.toolkit import nearest

MEMBERS, SAMPLES = 12, 32
MODELS = "ddpm", "diffusers", "monai"
MONAI = {"spatial_dims": 2, "in_channels": 1, "out_channels": 1, "norm_num_groups": 4}
MONAI |= {"channels": [16, 32, 32], "attention_levels": [False] * 3, "num_res_blocks": 1}


def train(network, images, steps, sign):
    """A flow that predicts noise less data, or with a `sign` of -1 the opposite."""
    optimiser = torch.optim.Adam(network.parameters(), 2e-3)
    rate = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, max(1, steps))
    for _ in range(steps):
        x = images[torch.randint(len(images), (MEMBERS,))]
        noise, share = torch.randn_like(x), torch.rand(len(x), 1, 1, 1)
        output = network(x.lerp(noise, share), 1000 * share.flatten())
        optimiser.zero_grad()
        (getattr(output, "sample", output) - sign * (noise - x)).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        rate.step()
    return network


def parameters(name, images, steps, folder):
    torch.manual_seed(0)
    if name == "ddpm":
        # It cannot train for no epochs, so one that changes nothing stands for that.
        return {
            "epochs": max(1, steps),
            "batch_size": MEMBERS,
            "learning_rate": 2e-3 if steps else 1e-12,
        }
    if name == "monai":
        torch.save(
            train(DiffusionModelUNet(**MONAI), images, steps, -1).state_dict(), folder / "m.pt"
        )
        config = {"network": MONAI, "scheduler": "RFlowScheduler", "range": [-1, 1]}
        (folder / "m.json").write_text(json.dumps(config))
        return {"path": folder / "m.pt", "config": folder / "m.json"}
    layout = {"block_out_channels": MONAI["channels"], "layers_per_block": 1, "norm_num_groups": 4}
    layout |= {"down_block_types": ["DownBlock2D"] * 3, "up_block_types": ["UpBlock2D"] * 3}
    train(diffusers.UNet2DModel(32, 1, 1, **layout), images, steps, 1).save_pretrained(
        folder / "unet"
    )
    diffusers.FlowMatchEulerDiscreteScheduler().save_pretrained(folder / "scheduler")
    return {"path": folder}


def copied_share(generator, state, members):
    samples = generator.sample(state, Request(SAMPLES, members.shape), Context())
    first, second = nearest(samples.flatten(1), members.images.flatten(1), 2).distances.T
    return float((first < second / 3).double().mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    options, registry = parser.parse_args(), Registry()
    every = load(options.data, 32).images
    counts = every.patients.unique(return_counts=True)[1]
    numbers = torch.arange(len(counts))
    targets = ImageSet(every.pixels[counts.cumsum(0) - counts // 2 - 1], numbers, 0 * numbers)
    member = torch.randperm(len(numbers), generator=Context().generator()) < MEMBERS
    members, nobody = targets.take(member), targets.take(numbers[:0])
    for name in options.models:
        for steps in (0, options.steps):
            with tempfile.TemporaryDirectory() as folder:
                given = parameters(name, members.images, steps, Path(folder))
                generator = registry.find("generator", name)(**given)
                state = generator.fit(Training(members, nobody), Context()).state
            target = Target(
                Suspects(targets, nobody, nobody), model=generator.model(state, Context())
            )
            leak = measure_attack(registry.find("attack", "inversion")(), target, member, Context())
            print(
                f"{name}, {steps} steps:",
                "{estimate:.2f} [{low:.2f}, {high:.2f}]".format(**leak.public),
                f"and {copied_share(generator, state, members):.0%} of its samples are copies",
                flush=True,
            )


if __name__ == "__main__":
    main()
