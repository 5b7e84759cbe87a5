import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import harness
from harness.contracts import Model, to_images
from harness.data.grids import Grid
from harness.data.load import load
from harness.data.roles import draw_roles
from harness.data.split import probes
from harness.toolkit import diffusion_model
from models import memoriser
from scans import save_picture, with_roles
from suites import DEFAULT_SEARCH, bench, write_suite

ALPHAS = (1 - torch.linspace(1e-4, 0.02, 1000)).cumprod(0)


@pytest.fixture(scope="module")
def sets(drawn):
    """Training images, controls, and as many strangers."""
    return drawn(72, 1).images.pixels.split(24)


@pytest.fixture(scope="module")
def real(sets):
    return harness.Evaluator(*sets[:2], one_per_patient=True)


def holds_zero(leak):
    return leak.low <= 0 <= leak.high


def test_weights_leak_only_if_they_learnt_the_training_images(real, sets):
    found = real.evaluate(model=memoriser(to_images(sets[0])))
    assert found.verdict == "leak" and found.leaks["L4"].low > 0.5
    assert found.leaks["L1"].estimate is None and "no synthetic images" in found.leaks["L1"].cause
    innocent = real.evaluate(model=memoriser(to_images(sets[2])))
    assert holds_zero(innocent.leaks["L4"]) and innocent.verdict == "inconclusive"
    assert "only its weights were examined" in innocent.reasons[0]


def test_a_base_model_shows_a_light_tuning_and_hides_no_leak_of_its_own(real, sets):
    members, base = (memoriser(to_images(sets[n])) for n in (0, 2))

    def lightly(images, noise, t):
        errors = (each.denoising_error(images, noise, t) for each in (base, members))
        return torch.lerp(*errors, 0.001)

    tuned = Model(denoising=lightly)
    assert holds_zero(real.evaluate(model=tuned).attacks["denoising"])
    assert real.evaluate(model=replace(tuned, base=base)).attacks["denoising"].estimate > 0.8
    assert real.evaluate(model=replace(members, base=members)).attacks["denoising"].estimate > 0.8


@pytest.mark.parametrize("takes", ["classes", "prompts"])
def test_each_image_comes_with_its_own_condition(sets, takes):
    images, seen = to_images(torch.cat(sets[:2])), {}
    values = [n % 3 * 2 if takes == "classes" else f"report {n}" for n in range(48)]

    def network(noisy, timesteps, told):
        seen.update(zip(noisy, told, strict=True))
        return 0 * noisy

    model = diffusion_model(network, torch.full((9,), 1 - 1e-6), takes=takes)
    with pytest.raises(harness.InputError, match=f"train_{takes}"):
        harness.evaluate(*sets[:2], model=model)
    told = {f"train_{takes}": values[:24], f"control_{takes}": values[24:]}
    harness.evaluate(*sets[:2], model=model, **told)
    distances, nearest = torch.cdist(torch.stack([*seen]).flatten(1), images.flatten(1)).min(1)
    given = [
        (values[n], x) for n, x, d in zip(nearest, seen.values(), distances, strict=True) if d < 1
    ]
    assert len(given) > 100 and all(own == x for own, x in given)


def test_a_network_in_training_is_asked_without_dropout_and_left_as_it_was(real):
    class Flow(torch.nn.Dropout):
        def forward(self, x, t):
            return super().forward(x)

    network = Flow()
    for model in (Model(velocity=network), diffusion_model(network, ALPHAS)):
        assert real.evaluate(model=model).leaks["L4"].attack and network.training
    with pytest.raises(harness.InputError, match=r"Call eval\(\)"):
        real.evaluate(model=Model(velocity=lambda x, t: network(x, t)))


def test_a_model_in_another_range_is_a_doubt_until_that_is_stated(real, sets):
    known = memoriser(sets[2] / 255, spread=0.1)

    def network(noisy, timesteps):
        alpha = ALPHAS[timesteps[0]]
        return known.noise_in(noisy / alpha.sqrt(), float(1 / alpha - 1) ** 0.5)

    for stated in [(0, 1), (-1, 1)]:
        reasons = real.evaluate(model=diffusion_model(network, ALPHAS, value_range=stated)).reasons
        assert ("check its range" in reasons[-1]) == (stated != (0, 1))


@pytest.mark.slow
@pytest.mark.parametrize("fit", ["pad", "stretch", "crop"])
def test_a_model_meets_oblong_images_as_it_saw_them(sets, fit):
    train, control = (
        [np.asarray(Image.fromarray(x[0].numpy()).resize((48, 32))) for x in each]
        for each in sets[:2]
    )
    seen = torch.tensor(np.stack([Grid((32, 32), fit).image(each) for each in train]))[:, None]
    model = replace(memoriser(to_images(seen)), side=32)
    assert harness.evaluate(train, control, model=model).leaks["L4"].estimate > 0.9


@pytest.mark.slow
def test_batches_share_the_work_on_the_real_images_and_nothing_else(real, sets, monkeypatch):
    leaky = torch.cat([sets[0][:12].flip(-1), sets[2][:12]])
    first = real.evaluate(leaky)
    assert first.verdict == "leak" and first.leaks["L1"].estimate == pytest.approx(0.5, abs=0.1)
    assert {each.number for each in first.pairs} <= set(range(12))
    assert all((x.synthetic.flip(-1).int() - x.real).abs().float().mean() < 3 for x in first.pairs)
    monkeypatch.setattr("harness.copies.whole.fit_axes", None)
    assert "not searched for partial copies" in real.evaluate(sets[2]).reasons[0]
    held = len(next(iter(real._views.values())).memory._results)
    assert real.evaluate(leaky).to_dict() == first.to_dict()
    assert len(next(iter(real._views.values())).memory._results) == held
    assert not any(Path().iterdir())

    table = first.to_dataframe()
    assert table.loc["L2", "estimate"] == first.leaks["L2"].estimate
    assert table.loc["fid (pixels)", "estimate"] == first.realism["pixels"].fid
    assert json.loads(first.to_json())["leaks"]["L1"] == asdict(first.leaks["L1"])
    for shown in (str(first), first._repr_html_()):
        assert f"{first.leaks['L1'].low:.2f} to" in shown and "no other scans" in shown
    assert first.plot_roc()._repr_png_().startswith(b"\x89PNG")
    assert len(first.plot_pairs().axes) == 16


@pytest.mark.thorough
def test_only_stated_patients_are_cleared_and_only_by_all_that_was_seen(
    drawn, command, few_strangers
):
    train, control, made = drawn(180, 1).images.pixels.split(60)
    real = harness.Evaluator(train, control, one_per_patient=True)
    assert real.evaluate(made, pieces=True).verdict == "none-found"
    hidden = made.clone()
    hidden[0, :, :3, :3] = 200
    assert "only an audit looks there" in real.evaluate(hidden).reasons[-1]
    for name, images in {"train": train, "control": control, "made": made}.items():
        for n, each in enumerate(images):
            save_picture(each[0].numpy(), f"{name}/{n}.png")
    given = "evaluate", "--train", "train", "--control", "control", "--synthetic", "made"
    status, shown, _ = command(*given, "--out", "out")
    assert status == 0 and shown.startswith("Inconclusive") and "--one-per-patient" in shown
    assert {each.name for each in Path("out").iterdir()} == {"evaluation.json", "roc.png"}
    assert Path("out-private/pairs.png").stat().st_mode & 0o77 == 0
    assert command(*given, "--out", "out")[0] == 2
    Path("made/more.zip").write_bytes(b"PK")
    assert "1 of its files" in real.evaluate("made").reasons[1]


@pytest.mark.thorough
def test_the_figures_are_those_of_the_boards_row(drawn, few_strangers):
    everyone = drawn(48, 4)
    roles = {p: role for role, own in draw_roles(everyone, 0).items() for p in own}
    with_roles(everyone.images, roles, "real")
    generator = {"name": "wiener", "updates": 20, "steps": 2}
    suite = write_suite(settings=DEFAULT_SEARCH | {"release": 24}, defences=[generator])
    (row,) = bench(suite, data="real", out="out")[0]["rows"]
    harness.export("out", 0, out="release")

    real = load(Path("real"), 32)
    suspected = torch.tensor([each in ("train", "control") for each in real.roles])
    withheld = probes(real.images.patients, real.scans) & suspected[real.images.patients]
    header, *lines = Path("real/manifest.csv").read_text().splitlines()
    for name, kept in {"seen": ~withheld, "other": withheld}.items():
        files = set(real.take(kept).files)
        own = [each for each in lines if each.partition(",")[0] in files]
        Path(f"real/{name}.csv").write_text("\n".join([header, *own]))
    found = harness.evaluate(
        "real/seen.csv",
        "real/seen.csv",
        "release/images",
        other_scans="real/other.csv",
        model="wiener updates=20 steps=2",
    )
    assert {each.attack is not None for each in found.leaks.values()} == {True}
    for name in ("nnd", "mia", "reid", "inversion", "surprise", "identity", "denoising"):
        for figure in ("estimate", "low", "high", "p_value"):
            assert getattr(found.attacks[name], figure) == pytest.approx(
                row["attacks"][name][figure]
            ), name
    for figure in ("fid", "mmd2", "coverage"):
        assert getattr(found.realism["pixels"], figure) == pytest.approx(
            row["metrics"]["pixels"][figure], rel=1e-4
        )


def test_real_images_in_another_form_than_the_models_are_named(real, sets):
    model = memoriser(to_images(sets[2]).mT.contiguous())
    assert "when they are transposed" in real.evaluate(model=model).reasons[-1]


def test_swapped_sets_are_named(real, sets):
    assert "not swapped" in real.evaluate(model=memoriser(to_images(sets[1]))).reasons[-1]


@pytest.mark.slow
def test_garbled_copies_are_a_doubt(real, sets):
    garbled = sets[0].expand(-1, 3, -1, -1).reshape(-1, 32, 32, 3)
    assert any("hardly resemble" in each for each in real.evaluate(garbled).reasons)


def test_reference_patients_need_no_classes(sets):
    classes = dict.fromkeys(("train_classes", "control_classes"), [0, 1] * 12)
    model = memoriser(to_images(sets[0]))
    found = harness.evaluate(*sets[:2], reference=sets[2], model=model, **classes)
    assert (found.counts.controls, found.counts.reference) == (24, 24)
