"""The audit's strong attacks: on the images, on weights, and for patients who are shown anew."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import torch

import harness
from harness import InputError
from harness.contracts import Attack, Context, ImageScores, Suspects
from harness.copies.anew import are_many, judged
from harness.copies.found import Found
from harness.measures.balance import measure_balance
from scans import save_patients
from suites import shared_text, write_plugins

MODELS = """
@dataclass(frozen=True)
class Kept(Generator):
    path: Path
    denoises: bool = True
    trained_elsewhere = True
    def fit(self, train, context):
        return to_images(torch.from_numpy(np.load(self.path)))
    def sample(self, state, request, context):
        return state
    def model(self, state, context):
        def denoising(images, noise, t):
            return torch.cdist(images.flatten(1), state.flatten(1)).amin(1) + 0.01
        if self.denoises:
            return Model(denoising=denoising, side=state.shape[-1])
        return Model(lambda source: state[:1] + source.view(-1, 1, 1, 1), (1,), side=16)
"""


def codes(found):
    return [each["code"] for each in found["reasons"]]


@pytest.fixture(scope="module")
def sets(drawn, tmp_path_factory):
    """One slice each of 30 members, 45 control patients and 120 strangers."""
    folder, images = tmp_path_factory.mktemp("strong"), drawn(195, 1).images
    train, control, strangers = map(images.take, torch.arange(195).split([30, 45, 120]))
    np.save(folder / "made.npy", strangers.pixels.numpy())
    real = (
        save_patients(*each) for each in [(train, folder / "a.npz"), (control, folder / "b.npz")]
    )
    return (*real, folder / "made.npy", "out"), train, strangers


@pytest.mark.thorough
@pytest.mark.usefixtures("few_strangers")
def test_weights_are_examined_at_their_own_size_and_a_weak_attack_clears_none(sets):
    paths, train, strangers = sets
    plugins = [write_plugins(MODELS, "Kept")]
    for name, images in (("secret", train), ("other", strangers)):
        np.save(name, torch.nn.functional.avg_pool2d(images.pixels.float(), 2).byte().numpy())

    found = harness.audit(*paths, model="kept path=secret.npy", plugins=plugins)
    assert (found["verdict"], codes(found), found["protocol"]["model"]["size"]) == (
        "leak",
        ["weights"],
        16,
    )
    with Path("out-private/named.csv").open() as file:
        named = [each["patient"] for each in csv.DictReader(file)]
    assert len(named) == found["named"]["patients"] > 15
    assert all(each in Path("out-private/review.html").read_text() for each in named)
    assert "secret" not in shared_text("out")
    assert harness.verify("out", paths[2]).advice.startswith("Do not release the model's weights.")

    found = harness.audit(*paths, model="kept path=other.npy", plugins=plugins)
    assert found["verdict"] == "none-found"
    assert found["membership_at_most"] >= max(
        found["attacks"][x]["high"] for x in ("surprise", "denoising")
    )
    found = harness.audit(*paths, model="kept path=other.npy denoises=false", plugins=plugins)
    assert (found["verdict"], codes(found)) == ("inconclusive", ["weights-unattacked"])


@pytest.mark.parametrize(
    ("model", "control", "said"),
    [
        ("my-model", True, "as in --model 'diffusers path="),
        ("otcfm", True, "does not load weights"),
        ("diffusers my-model", True, "has no ="),
        ("diffusers path=.", False, "needs --control"),
    ],
)
def test_a_model_that_cannot_be_examined_is_refused_at_once(sets, model, control, said):
    train, controls, *rest = sets[0]
    with pytest.raises(InputError, match=said):
        harness.audit(train, controls if control else None, *rest, model=model)
    assert not Path("out").exists()


def test_the_placebo_sees_a_difference_that_the_classifier_misses(sets):
    class Watermark(Attack):
        def score(self, target, context):
            return ImageScores(target.suspects.targets.pixels[:, 0, 16, 16].remainder(2).float())

    images, member = sets[2].take(torch.arange(120)), torch.arange(120) < 80
    images = type(images)(images.pixels, torch.arange(120), images.sites)
    suspects = Suspects(images, images.take(torch.arange(0)), images)
    assert not measure_balance(Context(), suspects, member, Watermark())["differ"]
    images.pixels[:, 0, 16, 16] = images.pixels[:, 0, 16, 16] // 2 * 2 + member
    found = measure_balance(Context(), suspects, member, Watermark())
    assert (found["p_value"] > 0.01, found["differ"], found["placebo"]["estimate"]) == (
        True,
        True,
        1,
    )


def recognised(scores, patients):
    strangers = torch.randn(1000, generator=torch.Generator().manual_seed(1)) / 50
    images = torch.arange(len(scores))
    return judged(Found(images, images, patients, 1 - scores, 1 - strangers))


def test_one_clear_match_is_flagged_and_weaker_ones_only_if_many_patients_have_one():
    scores, patients = (
        torch.randn(500, generator=torch.Generator().manual_seed(0)) / 50,
        torch.arange(500),
    )
    assert not recognised(scores, patients).are_copies.any()
    scores[0] = 0.3
    assert recognised(scores, patients).are_copies.nonzero().tolist() == [[0]]
    scores[1:50] = 0.08
    many = recognised(scores, patients)
    assert are_many(many) and many.are_copies[:50].all() and many.are_copies.sum() < 65
    assert not are_many(recognised(scores, patients.clamp(min=50)))


@pytest.mark.thorough
def test_later_x_rays_of_members_are_traced_without_any_controls(real_data):
    folder, files = real_data("pneumonia"), {}
    with (folder / "manifest.csv").open() as file:
        for each in csv.DictReader(file):
            files.setdefault(each["patient"], []).append(folder / each["path"])
    repeated = {patient: own for patient, own in [*files.items()] if own[1:]}
    chosen = [*repeated.items()][-200:]
    with Path("train.csv").open("w") as file:
        csv.writer(file).writerows([("path", "patient"), *((own[0], x) for x, own in chosen)])
    Path("made").mkdir()
    for number, (_, own) in enumerate(chosen):
        Path(f"made/{number}.jpeg").write_bytes(own[-1].read_bytes())
    found = harness.audit("train.csv", None, "made", "out")
    assert (found["verdict"], "shown-anew" in codes(found)) == ("leak", True)
    with Path("out-private/images.csv").open() as file:
        pairs = [x for x in csv.DictReader(file) if x["finding"] == "same patient"]
    right = [x for x in pairs if x["patient"] == chosen[int(Path(x["file"]).stem)][0]]
    assert len(right) >= max(15, 0.7 * len(pairs))
    assert json.dumps(found).count(chosen[0][0]) == 0
