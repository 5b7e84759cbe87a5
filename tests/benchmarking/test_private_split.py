"""With a private generator, no patient has a say in another's role, or in the release's form."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

import harness
from harness.benchmarking.guarantees import premises_of
from harness.benchmarking.inputs import data_for
from harness.benchmarking.round_trip import check_splits
from harness.benchmarking.splitting import folds_for
from harness.cache.state import digest
from harness.cache.store import Store
from harness.data.digests import split_digest
from harness.data.roles import draw_roles
from harness.suites.registry import Registry
from harness.suites.suite import load_suite
from scans import grey, made, save_picture
from suites import write_suite

COUNT = 200


@pytest.fixture(autouse=True)
def files(own_folder):
    for number in range(COUNT):
        save_picture(grey(number), f"real/{number}.png")


def prepared(rows, header="path,patient", generators=("dpflow",), **settings):
    Path("real/manifest.csv").write_text("\n".join([header, *rows]))
    suite = load_suite(write_suite(settings=settings, generators=[*generators]), Registry())
    dataset = data_for(suite, Path("real"), Store("cache"), Console(file=io.StringIO()))
    return suite, dataset, folds_for(suite, dataset)


def roles_by_file(dataset, folds):
    names = dict(zip(dataset.images.patients.tolist(), dataset.files, strict=True))
    return [{names[p]: x for x, own in fold.roles.items() for p in own} for fold in folds.each]


def void(suite, dataset, folds):
    return premises_of(suite, dataset, folds.each[0].roles["dev"]).void


def rows_with(cells):
    return [f"{number}.png,{cells(number)}" for number in range(COUNT)]


def a_member(rows, header):
    (roles,) = roles_by_file(*prepared(rows, header)[1:])
    return next(number for number in range(COUNT) if roles[f"{number}.png"] == "train")


@pytest.mark.parametrize(
    ("header", "cells", "settings"),
    [
        ("path,patient", "P{}".format, {}),
        ("path,patient", "P{}".format, {"membership": "coins"}),
        ("path,patient", "P{}".format, {"folds": 4}),
        ("path,patient,role", lambda n: f"P{n},{'train' if n % 4 else 'control'}", {}),
        ("path,note", str, {"one_per_patient": True}),
    ],
    ids=["shares", "coins", "folds", "some roles given", "no ids"],
)
def test_taking_one_patient_out_changes_no_other_patients_role(header, cells, settings):
    rows = rows_with(cells)
    whole = prepared(rows, header, **settings)
    assert void(*whole) is None
    for gone in (0, 17, 101):
        less = roles_by_file(*prepared(rows[:gone] + rows[gone + 1 :], header, **settings)[1:])
        for before, after in zip(roles_by_file(*whole[1:]), less, strict=True):
            assert after.items() < before.items() and len(after) == COUNT - 1


def test_the_roles_keep_their_shares_on_average():
    dataset = prepared(rows_with("P{}".format))[1]
    sizes = [[*map(len, draw_roles(dataset, seed, alone=True).values())] for seed in range(50)]
    assert np.mean(sizes, 0) / COUNT == pytest.approx([0.5, 0.1, 0.15, 0.25], abs=0.015)


def test_other_runs_public_sets_and_exported_splits_keep_the_usual_draw():
    rows = rows_with("P{}".format)
    _, dataset, folds = prepared(rows, generators=["noise"])
    assert folds.each[0].roles == draw_roles(dataset, 0)
    usual, (private, _, own) = split_digest(folds.each[0].usual), prepared(rows)
    assert split_digest(own.each[0].usual) != usual
    assert split_digest(folds_for(private, replace(dataset, public=True)).each[0].usual) == usual
    assert premises_of(private, replace(dataset, public=True), []) == (None, True)
    again = prepared(rows, generators=["noise"], private_split=True)[2]
    assert again.each[0].roles == own.each[0].roles

    harness.split(write_suite(), data="real", out="split")
    outside = {"name": "folder", "path": "split/fold-0/dev", "split": "split/split.json"}
    suite, dataset, folds = prepared(rows, generators=["dpflow", outside])
    check_splits(suite, dataset, folds)
    assert premises_of(suite, dataset, folds.each[0].roles["dev"]) == (None, True)


@pytest.mark.parametrize("oddity", ["a coloured pixel", "no label", "a label of their own"])
def test_one_member_does_not_change_the_channels_or_the_classes(oddity):
    header, rows = "path,patient,label", rows_with(lambda n: f"P{n},{'ab'[n % 2]}")
    odd = a_member(rows, header)
    without = prepared(rows[:odd] + rows[odd + 1 :], header)[2].each[0].blind.training
    if oddity == "a coloured pixel":
        colour = np.dstack([grey(odd)] * 3)
        colour[3, 3] = 255, 0, 0
        save_picture(colour, f"real/{odd}.png")
    else:
        rows[odd] = f"{odd}.png,P{odd},{'' if oddity == 'no label' else 'c'}"
    found = prepared(rows, header)
    training = found[2].each[0].blind.training
    assert (training.members.shape, training.class_names) == ((1, 32, 32), ("a", "b"))
    assert digest(training.dev) == digest(without.dev)
    assert void(*found) is None


@pytest.mark.parametrize(("window", "is_void"), [("auto", True), ("500,1000", False)])
def test_a_window_from_the_sets_range_voids_the_guarantee(window, is_void):
    for number in range(COUNT):
        np.save(made(f"real/{number}.npy"), 3 * grey(number).astype(np.int16))
    rows = [f"{number}.npy,P{number}" for number in range(COUNT)]
    assert ("window" in str(void(*prepared(rows, window=window)))) == is_void


def test_so_do_a_choice_of_members_and_an_image_under_two_patients():
    rows = rows_with("P{}".format)
    assert "choose among the patients" in void(*prepared(rows, members=20))
    assert "two patients" in void(*prepared([*rows, "0.png,Q"]))
