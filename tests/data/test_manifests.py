import re
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from harness import InputError
from harness.cache.state import digest
from harness.data.export import export_dataset
from harness.data.load import load
from harness.data.manifest import read_manifest
from scans import grey, save_picture

CLEAN = "path,patient,site,role\nim/1.png,007,x,train\nim/2.png,NA,y,control\nim/3.png,7,x,train\n"


@pytest.fixture(autouse=True)
def images(own_folder):
    for number in (1, 2, 3):
        save_picture(grey(number), f"im/{number}.png")


def read(text, encoding="utf-8"):
    Path("manifest.csv").write_bytes(text.encode(encoding))
    return load(Path(), 32)


def test_an_id_with_an_unseen_difference_is_never_a_second_patient():
    rows = "path,patient\nim/1.png,A 1\nim/2.png,A\xa01\nim/3.png,\u200bA  1\n"
    assert read(rows).patient_names == ("A 1",)
    with pytest.raises(InputError, match=r"'12' and '12\.0' differ only"):
        read("path,patient\nim/1.png,12\nim/2.png,12.0\n")


def test_ids_stay_text():
    dataset = read(CLEAN)
    assert dict(zip(dataset.patient_names, dataset.roles, strict=True)) == {
        "007": "train",
        "7": "train",
        "NA": "control",
    }


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("patient", "Patient").replace("train", "Train"),
        CLEAN.replace("path,patient", '"File name","Patient ID"'),
        "Export of ward 3,,\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_a_spreadsheets_manifest_is_the_same_data_set(text):
    clean, saved = read(CLEAN), read(text)
    assert digest(saved.images) == digest(clean.images)
    assert (saved.patient_names, saved.roles) == (clean.patient_names, clean.roles)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("3.png", "4.png"), r"line 4: .*4\.png: no such file"),
        (CLEAN.replace("NA,y", "007,y"), "patient '007' has two roles"),
        (CLEAN.replace("3.png,7,x,train", "2.png,7,x,train"), "same image belongs to the patients"),
        (CLEAN.replace("control", "contrl"), "Did you mean 'control'"),
        (CLEAN.replace("patient", "patinet"), "Did you mean 'patient'"),
        (CLEAN.replace("NA", ""), "line 3: .*has no patient"),
        (CLEAN.replace("NA", "1.23E+11"), "rounded the patient id"),
        (CLEAN.replace("007", "na"), "differ only in case"),
        (CLEAN.replace("path", "where"), "no header with a column 'path'"),
        ("path,patient\n", "lists no files"),
    ],
)
def test_an_unsound_manifest_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_code_page_is_refused_only_where_it_changes_a_cell_that_is_used():
    assert "é" in read(CLEAN.replace("NA", "é"), "utf-16").patient_names
    assert read(CLEAN.replace("role", "role,Größe"), "cp1252").patients == 3
    with pytest.raises(InputError, match=r"line 3: its patient .*CSV UTF-8"):
        read(CLEAN.replace("NA", "é"), "cp1252")


@pytest.mark.parametrize("name", ["a;=2+2", "=2+2", 'a;"@b', "a; -1"])
def test_a_class_stays_text_in_an_exported_manifest_and_is_read_back_the_same(name):
    dataset = read(CLEAN)
    images = replace(dataset.images, classes=torch.zeros(3).long())
    export_dataset(replace(dataset, images=images, class_names=(name,)), Path("export"))
    assert not re.search(r'(,"?|;[\s"]*)[=+\-@]', Path("export/manifest.csv").read_text())
    assert {each.label for each in read_manifest(Path("export/manifest.csv"))} == {name}
