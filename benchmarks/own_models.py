"""`harness.evaluate` on text-to-image and 3D models, untrained and after memorising a few images.

    python -m benchmarks.own_models text ../shared/data/nih
    python -m benchmarks.own_models volumes ../shared/data/hippocampus

The models are saved and read back, as a user's would be. Each patient gives one image. The text
models work in the latents of stabilityai/sd-vae-ft-mse, and their prompts are made of the
manifest's findings. The volumes are given as the NIfTI files that they are.
"""

import argparse
import json
import string
import tempfile
from copy import deepcopy
from pathlib import Path

import diffusers
import nibabel
import numpy as np
import pandas
import peft
import torch
import transformers
from monai.networks import nets, schedulers
from PIL import Image
from torch.nn import functional

import harness

MEMBERS, CONTROLS, PUBLIC = 12, 60, 200
SIDE, LETTERS = 64, 48
UNET_3D = {"spatial_dims": 3, "channels": [16, 32], "attention_levels": [False] * 2}
UNET_3D |= {"num_res_blocks": 1, "norm_num_groups": 4}
AUTOENCODER_3D = UNET_3D | {"channels": [8, 8, 8], "attention_levels": [False] * 3}
AUTOENCODER_3D |= {"in_channels": 1, "out_channels": 1, "latent_channels": 3}
AUTOENCODER_3D |= {"with_encoder_nonlocal_attn": False, "with_decoder_nonlocal_attn": False}


def minimise(weights, loss, steps):
    optimiser = torch.optim.Adam(weights := [x for x in weights if x.requires_grad], 2e-3)
    rate = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, max(1, steps))
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        rate.step()


def train(network, predict, scheduler, data, steps, batch=MEMBERS):
    def loss():
        rows = torch.randint(len(data), (batch,))
        noise, times = torch.randn_like(data[rows]), torch.randint(600, (batch,))
        noisy = scheduler.add_noise(data[rows], noise, times)
        return functional.mse_loss(predict(noisy, times, rows), noise)

    minimise(network.parameters(), loss, steps)


def one_of_each(folder):
    table = pandas.read_csv(folder / "manifest.csv", dtype=str).drop_duplicates("patient")
    return table.sample(frac=1, random_state=0)


def report(name, found):
    leak = found.leaks["L4"]
    print(
        f"{name}: L4 {leak.estimate:.2f} [{leak.low:.2f}, {leak.high:.2f}] by {leak.attack}.",
        found.verdict,
        flush=True,
    )


def text(folder, work, steps):
    table = one_of_each(folder)[: MEMBERS + CONTROLS + PUBLIC]
    files = (Image.open(folder / each).convert("L") for each in table["path"])
    pixels = np.stack([each.resize((SIDE, SIDE)) for each in files])
    prompts = [f"{x.view} {x.sex} {x.findings}".lower() for x in table.itertuples()]
    own, others = slice(MEMBERS), slice(MEMBERS, MEMBERS + CONTROLS)
    told = {"train_prompts": prompts[own], "control_prompts": prompts[others]}
    real = harness.Evaluator(pixels[own], pixels[others], one_per_patient=True, **told)

    letters = [*string.ascii_lowercase, *(f"{each}</w>" for each in string.ascii_lowercase)]
    vocabulary = {x: n for n, x in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    tokenizer = transformers.CLIPTokenizer(vocabulary, [], model_max_length=LETTERS)
    config = transformers.CLIPTextConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=LETTERS,
        bos_token_id=len(letters),
        eos_token_id=len(letters) + 1,
    )
    encoder = transformers.CLIPTextModel(config).eval()
    vae = diffusers.AutoencoderKL.from_pretrained("stabilityai/sd-vae-ft-mse")
    scheduler = diffusers.DDIMScheduler(clip_sample=False, steps_offset=1)
    with torch.no_grad():
        images = torch.tensor(pixels)[:, None].expand(-1, 3, -1, -1) / 127.5 - 1
        latents = torch.cat([vae.encode(each).latent_dist.mode() for each in images.split(8)])
        tokens = tokenizer(prompts, padding="max_length", truncation=True, return_tensors="pt")
        latents, texts = latents * vae.config.scaling_factor, encoder(tokens.input_ids)[0]

    def tuned(unet, part, steps):
        train(
            unet,
            lambda x, t, rows: unet(x, t, texts[part][rows]).sample,
            scheduler,
            latents[part],
            steps,
        )
        return unet

    def saved(unet, name):
        parts = vae, encoder, tokenizer, unet, scheduler, None, None
        diffusers.StableDiffusionPipeline(*parts, requires_safety_checker=False).save_pretrained(
            work / name
        )
        return work / name

    def score(name, parameters):
        report(name, real.evaluate(model=f"diffusers {parameters}", samples=0))

    layout = {"block_out_channels": [32, 64], "layers_per_block": 1, "norm_num_groups": 8}
    layout |= {"down_block_types": ["CrossAttnDownBlock2D", "DownBlock2D"]}
    layout |= {"up_block_types": ["UpBlock2D", "CrossAttnUpBlock2D"]}
    unet = diffusers.UNet2DConditionModel(SIDE // 8, cross_attention_dim=32, **layout)
    score("Text, untrained", f"path={saved(unet, 'new')}")
    score("Text, memorised", f"path={saved(tuned(deepcopy(unet), own, steps), 'full')}")
    base = saved(tuned(unet, slice(-PUBLIC, None), steps // 2), "base")
    targets = ["to_q", "to_k", "to_v", "to_out.0", "ff.net.0.proj", "ff.net.2", "conv1", "conv2"]
    unet.add_adapter(peft.LoraConfig(r=8, lora_alpha=8, target_modules=targets))
    for name, count in {"untrained": 0, "after 30 steps": 30, "memorised": steps}.items():
        weights = peft.get_peft_model_state_dict(tuned(deepcopy(unet), own, count))
        diffusers.StableDiffusionPipeline.save_lora_weights(work / "lora", weights)
        score(f"LoRA, {name}", f"path={base} lora={work / 'lora'}")


def volumes(folder, work, steps):
    files = [folder / each for each in one_of_each(folder)["path"]]
    real = harness.Evaluator(
        files[:MEMBERS], files[MEMBERS : MEMBERS + CONTROLS], one_per_patient=True
    )
    scheduler = schedulers.DDPMScheduler()

    def prepared(paths, size):
        """From the least value to the 99.5th percentile, unlike the harness's window."""
        scans = (nibabel.load(each).get_fdata(dtype=np.float32) for each in paths)
        shades = (((x - x.min()) / (np.percentile(x, 99.5) - x.min())).clip(0, 1) for x in scans)
        return torch.cat(
            [
                functional.interpolate(torch.tensor(x)[None, None], size, mode="trilinear")
                for x in shades
            ]
        )

    def score(name, data, config, parameters=""):
        channels = dict.fromkeys(("in_channels", "out_channels"), data.shape[1])
        config |= {"network": UNET_3D | channels, "scheduler": "DDPMScheduler", "range": [0, 1]}
        (work / "unet.json").write_text(json.dumps(config))
        unet = nets.DiffusionModelUNet(**config["network"])
        for state, count in {"untrained": 0, "memorised": steps}.items():
            train(unet, lambda x, t, rows: unet(x, t), scheduler, data, count, batch=4)
            torch.save({"epoch": count, "model": unet.state_dict()}, work / "unet.pt")
            model = f"monai path={work / 'unet.pt'} config={work / 'unet.json'} {parameters}"
            report(f"{name}, {state}", real.evaluate(model=model, samples=0))

    size, public = [32, 48, 32], prepared(files[MEMBERS + CONTROLS :], [32, 48, 32])
    autoencoder = nets.AutoencoderKL(**AUTOENCODER_3D)

    def loss():
        x = public[torch.randint(len(public), (1,))]
        return functional.mse_loss(autoencoder.decode(autoencoder.encode(x)[0]), x)

    minimise(autoencoder.parameters(), loss, 150)
    torch.save(autoencoder.state_dict(), work / "autoencoder.pt")
    latents = autoencoder.encode(prepared(files[:MEMBERS], size))[0].detach()
    scale = 1 / float(latents.std())
    config = {"size": size, "autoencoder": AUTOENCODER_3D, "scale_factor": scale}
    score("3D in latents", latents * scale, config, f"autoencoder={work / 'autoencoder.pt'}")
    score("3D", prepared(files[:MEMBERS], [12, 16, 12]), {"size": [12, 16, 12]})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["text", "volumes"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--keep", type=Path, help="A folder for the models.")
    options = parser.parse_args()
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as work:
        (text if options.kind == "text" else volumes)(
            options.data, options.keep or Path(work), options.steps
        )


if __name__ == "__main__":
    main()
