"""Train a small diffusion model, and plot its leaks against the epochs.

    python watch_leak.py images.npy

The file holds a few hundred 8-bit grey images of 32 px, each of another patient.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import torch
from diffusers import DDIMPipeline, DDIMScheduler, UNet2DModel

import harness
from harness.toolkit import diffusion_model

train, control = (torch.tensor(np.load(sys.argv[1]))[:, None] / 127.5 - 1).tensor_split([48])
blocks = {"down_block_types": ["DownBlock2D"] * 3, "up_block_types": ["UpBlock2D"] * 3}
layout = {"block_out_channels": [16, 32, 32], "layers_per_block": 1, "norm_num_groups": 4}
unet, scheduler = UNet2DModel(32, 1, 1, **blocks, **layout), DDIMScheduler()
optimiser = torch.optim.Adam(unet.parameters(), 1e-3)

real = harness.Evaluator(train, control, one_per_patient=True)
model, history = diffusion_model(unet, scheduler), {}
for epoch in range(601):
    if epoch % 150 == 0:
        samples = DDIMPipeline(unet, scheduler)(48, num_inference_steps=20, output_type="np").images
        history[epoch] = real.evaluate(samples, model=model).leaks
    for images in train[torch.randperm(len(train))].split(16):
        noise, times = torch.randn_like(images), torch.randint(1000, (len(images),))
        guess = unet(scheduler.add_noise(images, noise, times), times).sample
        optimiser.zero_grad()
        (guess - noise).square().mean().backward()
        optimiser.step()

for name, label in {"L2": "Membership (L2)", "L4": "Weights (L4)"}.items():
    estimate, low, high = np.array(
        [(x[name].estimate, x[name].low, x[name].high) for x in history.values()]
    ).T
    plt.plot(list(history), estimate, "o-", label=label)
    plt.fill_between(list(history), low, high, alpha=0.2)
plt.gca().set(xlabel="Epochs", ylabel="Leak, with its 95% interval")
plt.legend()
plt.savefig("leaks.png")
