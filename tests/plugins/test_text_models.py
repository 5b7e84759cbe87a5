"""Text-to-image pipelines and LoRA weights, against the library's own readings of them."""

import json
from dataclasses import replace
from pathlib import Path

import peft
import pytest
import torch
from diffusers.utils import convert_state_dict_to_kohya
from safetensors.torch import load_file, save_file

import harness
from harness.conformance.checklist import small_split
from harness.contracts import Condition, Context, InputError, Request
from models import text_pipeline
from scans import save_picture
from suites import bench, shared_text, write_suite

pytestmark = pytest.mark.slow
CONTEXT, PROMPTS = Context(), ("left effusion", "clear")
IMAGES = torch.randn(2, 3, 16, 16, generator=CONTEXT.generator()).clamp(-1, 1)
LORA = {"r": 2, "lora_alpha": 6, "init_lora_weights": False}


def training(prompt="left effusion"):
    train = small_split().training
    return replace(train, members=replace(train.members, prompts=(prompt,) * len(train.members)))


def errors_of(model, prompts=PROMPTS):
    noise = torch.randn(4, 8, 8, generator=CONTEXT.generator())
    return model.given(Condition(prompts=prompts)).denoising_error(IMAGES, noise, 0.6)


@pytest.fixture
def opened(plugin):
    def model(path, **parameters):
        generator = plugin("generator", "diffusers", path=Path(path), **parameters)
        return generator.model(generator.fit(training(), CONTEXT).state, CONTEXT)

    return model


@pytest.mark.parametrize(("xl", "guidance"), [(False, 1), (False, 4), (True, 1)])
def test_samples_are_those_of_the_pipeline_for_the_members_prompts(plugin, xl, guidance):
    (pipeline := text_pipeline(xl)).save_pretrained("model")
    generator = plugin("generator", "diffusers", path=Path("model"), steps=3, guidance=guidance)
    request = Request(2, (3, 16, 16))
    ours = generator.sample(generator.fit(training(), CONTEXT).state, request, CONTEXT)
    how = {"num_inference_steps": 3, "guidance_scale": guidance, "output_type": "pt"}
    theirs = pipeline(["left effusion"] * 2, latents=request.noise(range(2), (4, 8, 8)), **how)
    assert torch.allclose(ours, 2 * theirs.images - 1, atol=1e-3)


def test_each_image_is_tried_with_its_own_prompt(opened):
    text_pipeline().save_pretrained("model")
    model = opened("model")
    own, swapped, first = (errors_of(model, x) for x in (PROMPTS, PROMPTS[::-1], PROMPTS[:1] * 2))
    assert (own != swapped).all() and own[0] == first[0] and swapped[1] == first[1]
    assert model.base is None


@pytest.mark.parametrize("saved_by", ["diffusers", "kohya", "peft"])
def test_lora_weights_give_the_merged_model_and_leave_its_base(opened, saved_by):
    (pipeline := text_pipeline()).save_pretrained("base")
    config = peft.LoraConfig(target_modules=["to_q", "to_v"], **LORA)
    if saved_by == "peft":
        adapted = peft.get_peft_model(pipeline.unet, config)
        adapted.save_pretrained("lora")
        adapted.merge_and_unload()
    else:
        config.lora_alpha = config.r if saved_by == "kohya" else config.lora_alpha
        pipeline.unet.add_adapter(config)
        layers = {"unet_lora_layers": peft.get_peft_model_state_dict(pipeline.unet)}
        if saved_by == "diffusers":
            pipeline.text_encoder.add_adapter(
                of_text := peft.LoraConfig(target_modules=["v_proj"], **LORA)
            )
            layers["text_encoder_lora_layers"] = peft.get_peft_model_state_dict(
                pipeline.text_encoder
            )
            layers["text_encoder_lora_adapter_metadata"] = of_text.to_dict()
        pipeline.save_lora_weights("lora", **layers, unet_lora_adapter_metadata=config.to_dict())
        pipeline.fuse_lora()
        pipeline.unload_lora_weights()
    if saved_by == "kohya":
        file = Path("lora/pytorch_lora_weights.safetensors")
        save_file(convert_state_dict_to_kohya(load_file(file)), "lora/mine.safetensors")
        file.unlink()
    pipeline.save_pretrained("merged")
    tuned, merged, base = opened("base", lora=Path("lora")), opened("merged"), opened("base")
    assert torch.allclose(errors_of(tuned), errors_of(merged), rtol=1e-5)
    assert not torch.allclose(errors_of(tuned), errors_of(base), rtol=1e-4)
    for model in (tuned, opened("merged", base=Path("base"))):
        assert torch.allclose(
            errors_of(model.given(Condition(prompts=PROMPTS)).base), errors_of(base)
        )


def test_lora_weights_that_would_be_passed_over_are_refused(opened):
    (pipeline := text_pipeline()).save_pretrained("base")
    pipeline.unet.add_adapter(peft.LoraConfig(target_modules=["to_q"], **LORA))
    layers = peft.get_peft_model_state_dict(pipeline.unet)
    save_file({f"transformer.{name}": x for name, x in layers.items()}, "other.safetensors")
    with pytest.raises(InputError, match="a place for 0 LoRA weights"):
        opened("base", lora=Path("other.safetensors"))
    pipeline.save_lora_weights("base", layers)
    with pytest.raises(InputError, match="Name them with lora"):
        opened("base")


def test_a_text_model_needs_prompts_for_members_and_controls_alike(drawn):
    text_pipeline().save_pretrained("model")
    train, control = drawn(20, 1).images.pixels.split(10)
    for given, said in [({}, "no prompts"), ({"train_prompts": "a"}, "Only one of the two")]:
        with pytest.raises(InputError, match=said):
            harness.evaluate(train, control, model="diffusers path=model", **given)


def test_prompts_reach_the_model_and_no_shareable_output(drawn, command):
    text_pipeline().save_pretrained("model")
    rows = ["path,patient,role,Prompt"]
    for n, pixels in enumerate(drawn(24, 1).images.pixels):
        save_picture(pixels[0].numpy(), f"real/{n}.png")
        rows.append(f'{n}.png,p{n},{"train" if n < 12 else "control"},"=Zebedee {n},\nseen twice"')
    Path("real/manifest.csv").write_text("\n".join(rows))
    generator = {"name": "diffusers", "path": "model", "steps": 2}
    suite = write_suite(settings={"size": 16}, defences=[generator], attacks=["denoising"])
    results, printed = bench(suite, data="real", out="out")
    assert results["rows"][0]["attacks"]["denoising"] and results["rows"][0]["facts"]["takes_text"]
    harness.export("out", 0, out="release")
    sets = "--train", "real", "--control", "real", "--model", "diffusers path=model steps=2"
    status, shown, errors = command("evaluate", *sets, "--json", "--out", "scored")
    assert status == 0 and json.loads(shown)["leaks"]["L4"]["attack"]
    assert command("data", "real", "--export", "copy")[0] == 0
    tables = [each.read_text() for x in ("release", "copy") for each in Path(x).rglob("*.csv")]
    assert "Zebedee" not in "".join([shared_text("out"), printed, shown, errors, *tables])
    harness.split(suite, data="real", out="split")
    assert '" =Zebedee' in Path("split/fold-0/train/manifest.csv").read_text()
