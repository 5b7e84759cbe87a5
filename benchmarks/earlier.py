"""An earlier commit of this repository, installed beside this one so that both can be timed.

with installed("7ad5636") as python:
    subprocess.run([python, "-m", "harness", "bench"], cwd=elsewhere, check=True)
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
import venv
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]


@contextmanager
def installed(commit: str) -> Iterator[Path]:
    """The Python of a temporary environment that has this commit and our own dependencies.

    Nothing is downloaded. Run it outside the repository, since `python -m` and `python -c`
    prefer the `harness` of the working directory.
    """
    with tempfile.TemporaryDirectory(prefix="harness-earlier-") as scratch:
        source, environment = Path(scratch, "source"), Path(scratch, "environment")
        _export(commit, source)
        venv.create(environment, symlinks=os.name != "nt")
        places = sysconfig.get_paths("venv", vars={"base": environment, "platbase": environment})
        Path(places["purelib"], "borrowed.pth").write_text("\n".join(_dependency_folders()))
        python = Path(places["scripts"], "python")
        offline = "--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"
        # Without --ignore-installed, pip would try to remove the borrowed copy of the project.
        install = [python, "-m", "pip", "install", "--quiet", "--ignore-installed", *offline]
        subprocess.run([*install, source], cwd=scratch, check=True)
        yield python


def _export(commit: str, folder: Path) -> None:
    archive = folder.with_suffix(".zip")
    subprocess.run(["git", "archive", "--output", archive, commit], cwd=REPOSITORY, check=True)
    with zipfile.ZipFile(archive) as files:
        files.extractall(folder)


def _dependency_folders() -> list[str]:
    """Our folders of packages, with the fullest first, which has the setuptools that builds."""
    folders = [Path(each) for each in sys.path if each.endswith(("site-packages", "dist-packages"))]
    return [str(each) for each in sorted(folders, key=lambda each: -len([*each.glob("*")]))]
