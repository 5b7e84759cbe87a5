"""Classes, from a manifest to a classifier's AUC."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

import harness
from harness.contracts import Context, ImageSet, Request, Training
from harness.data.digests import data_digest
from harness.data.load import load
from harness.errors import InputError
from harness.measures.classification import mean_auc
from labelled import save_labelled
from suites import bench, shared_text, write_suite


def relabelled(folder, label):
    file = Path(folder, "manifest.csv")
    rows = list(csv.DictReader(file.open()))
    with file.open("w", newline="") as new:
        writer = csv.DictWriter(new, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"label": label(n, row)} for n, row in enumerate(rows))
    return Path(folder)


def test_classes_are_read_and_leave_the_datas_digest_alone(drawn):
    labelled = load(save_labelled(drawn(20, 4), "data"), 32)
    assert labelled.class_names == ("secret-clear", "secret-spot")
    assert torch.equal(labelled.images.classes, labelled.images.patients % 2)
    plain = load(relabelled("data", lambda *_: ""), 32)
    assert plain.images.classes is None and not plain.warnings
    assert data_digest(plain.images) == data_digest(labelled.images)


@pytest.mark.parametrize(
    ("label", "said"),
    [
        (lambda n, row: row["label"] if n else "", "no label for 1 of 180 images"),
        (lambda n, row: f"masks/{n}.png", "180 different values"),
        (lambda n, row: "ct", "the same label"),
        (lambda n, row: "rare" if n < 6 else row["label"], "'rare' has fewer than 5 patients"),
    ],
)
def test_a_label_column_that_is_no_set_of_classes_is_passed_over_with_a_word(drawn, label, said):
    dataset = load(relabelled(save_labelled(drawn(60, 3), "data"), label), 32)
    assert dataset.images.classes is None and said in dataset.warnings[0]


def test_the_auc_is_scikit_learns_with_equal_weight_for_each_patient():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(90), rng.integers(1, 5, 90))
    classes = patients % 3
    scores = torch.tensor(rng.normal(np.eye(3)[classes])).softmax(1).numpy()
    weights = 1 / np.bincount(patients)[patients]
    found = mean_auc(scores, classes, patients)
    assert found["auc"] == pytest.approx(
        roc_auc_score(classes, scores, multi_class="ovr", sample_weight=weights)
    )
    assert found["auc_low"] < found["auc"] < found["auc_high"]


def test_classes_are_drawn_with_their_shares_whatever_the_batching():
    request, shares = Request(4000, (1, 8, 8)), torch.tensor([0.7, 0, 0.3])
    classes = request.classes(range(4000), shares)
    assert (classes.bincount() / 4000).tolist() == pytest.approx([0.7, 0, 0.3], abs=0.03)
    assert torch.equal(classes[50:60], request.classes(range(50, 60), shares))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("otcfm", {"epochs": 120, "width": 8}),
        ("ddpm", {"epochs": 150, "width": 8, "steps": 8, "learning_rate": 5e-3}),
        ("augmented", {"updates": 400, "width": 8, "fine": False}),
        ("wiener", {"updates": 20, "width": 8, "steps": 5}),
        ("sngan", {"updates": 400, "width": 4, "batch_size": 16, "ema": 0.9}),
        ("dpflow", {"epsilon": 50.0, "dimensions": 2, "updates": 120, "secret": False}),
    ],
)
def test_a_built_in_model_makes_the_class_that_it_is_asked_for(plugin, name, parameters):
    classes = torch.arange(64) % 2
    noise = torch.randint(20, (64, 1, 16, 16), generator=torch.Generator().manual_seed(0))
    images = ImageSet(
        (60 + 120 * classes[:, None, None, None] + noise).byte(), torch.arange(64), 0 * classes
    )
    images, generator = replace(images, classes=classes), plugin("generator", name, **parameters)
    state = generator.fit(Training(images, images, class_names=("dark", "light")), Context()).state
    made = generator.sample(state, Request(40, (1, 16, 16)), Context())
    assert roc_auc_score(made.classes, made.images.mean((1, 2, 3))) > 0.9
    model = generator.model(state, Context())
    noise = torch.randn(model.noise_shape or (1, 16, 16), generator=Context().generator())

    def error(told):
        if model.denoises:
            return model.given(told).denoising_error(images.images, noise, 0.1).mean()
        sources = Request(64, (1, 16, 16)).noise(range(64), model.source_shape)
        return (model.given(told).sampler(sources) - images.images).square().mean()

    assert error(classes) < error(1 - classes)


@pytest.mark.slow
def test_a_filtered_release_keeps_its_classes_and_teaches_them(drawn):
    data = save_labelled(drawn(60, 3), "data")
    settings = {"pool": 60, "release": 40, "classifier_steps": 80}
    suite = write_suite(
        settings=settings, generators="copy", selectors="greedy", controls="noise", attacks=[]
    )
    results, _ = bench(suite, data=data, out="out")
    copy, noise = (row["utility"] for row in results["rows"])
    assert copy["auc"] > 0.95 and results["baselines"][0]["utility"]["auc"] > 0.95
    assert noise["auc_low"] < noise["auc"] < noise["auc_high"] and "dice" not in copy
    assert "All real images" in shared_text("out") and "secret" not in shared_text("out")

    harness.export("out", 0, out="images")
    exported = load(Path("images"), 32, synthetic=True).images
    assert torch.equal(
        exported.pixels[:, 0, 12:20, 12:20].flatten(1).amin(1) == 255, exported.classes == 1
    )

    results, _ = bench(
        write_suite(settings={"classes": False}, controls="noise", attacks=[]), data=data
    )
    assert results["rows"][0]["utility"] is None and not results["baselines"]


def test_a_folders_labels_are_numbered_as_the_real_datas(plugin, drawn):
    real = load(save_labelled(drawn(20, 4), "made"), 32).images
    folder, names = (
        plugin("generator", "folder", path=Path("made")),
        ("other", "secret-spot", "secret-clear"),
    )
    made = folder.sample(
        folder.fit(Training(real, real, None, names), Context()).state,
        Request(80, (1, 32, 32)),
        Context(),
    )
    assert torch.equal(made.images[:, 0, 12:20, 12:20].flatten(1).amin(1) == 1, made.classes == 1)
    with pytest.raises(InputError, match="unknown label 'secret-clear'"):
        folder.fit(Training(real, real, None, names[:2]), Context())
