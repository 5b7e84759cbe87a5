"""A header that promises too much is refused at once, in a process whose memory is capped."""

import gzip
import io
import json
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import nibabel
import numpy as np
import pytest

from boards import row, save_run
from scans import grey, made, save_picture

CAPPED = """
import resource, sys
import psutil, SimpleITK
import harness.auditing.run, harness.publishing.run
from harness.cli import main
room = psutil.Process().memory_info().vms + 2**30
resource.setrlimit(resource.RLIMIT_AS, (room, room))
resource.setrlimit(resource.RLIMIT_FSIZE, (2**24, 2**24))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
main(sys.argv[1:])
"""
pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="Linux's caps")]


def nifti():
    header = nibabel.Nifti1Header()
    header.set_data_shape((1024,) * 3)
    header["vox_offset"] = 352
    made("set/a.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(4)))
    return "data", "set"


def mha():
    header = (
        "NDims = 3\nDimSize = 1024 1024 1024\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n"
    )
    made("set/a.mha").write_text(f"ObjectType = Image\n{header}")
    return "data", "set"


def npz():
    header = io.BytesIO()
    shape = {"descr": "<f4", "fortran_order": False, "shape": (1024,) * 3}
    np.lib.format.write_array_header_1_0(header, shape)
    with zipfile.ZipFile(made("set/a.npz"), "w") as archive:
        archive.writestr("images.npy", header.getvalue())
    return "data", "set"


def zip_of_50_gib():
    for number in range(8):
        save_picture(grey(number), f"real/{number}/a.png")
    with zipfile.ZipFile(made("made/a.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(50):
            archive.writestr(f"{number}.png", bytes(2**20))
    listed = Path("made/a.zip").read_bytes().replace(*(struct.pack("<I", 2**n) for n in (20, 30)))
    Path("made/a.zip").write_bytes(listed)
    return "audit", "--train", "real", "--synthetic", "made", "--out", "out"


def label():
    long = row("x")
    long["parameters"]["generator"]["label"] = "x" * 5 * 10**6
    return "publish", save_run("run", [long]), "--out", "site"


def name():
    return "publish", save_run("run", [row("x" * 5 * 10**6)]), "--out", "site"


def label_in_a_suite():
    generator = f'{{name = "folder", path = ".", label = {json.dumps("x" * 10**5)}}}'
    Path("suite.toml").write_text(f"[matrix]\ngenerators = [{generator}]")
    return "bench", "suite.toml"


@pytest.mark.parametrize("make", [nifti, mha, npz, zip_of_50_gib, label, name, label_in_a_suite])
def test_it_is_refused_for_its_size(make):
    done = subprocess.run([sys.executable, "-c", CAPPED, *make()], capture_output=True, text=True)
    assert done.returncode == 2, done.stderr[-500:]
    assert "header promises" in done.stderr or "past the limit" in done.stderr
