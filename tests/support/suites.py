"""Suites and plugin files that run in a moment."""

import io
import json
from pathlib import Path
from textwrap import dedent

from pypdf import PdfReader
from rich.console import Console

import harness

SMALL = {
    "size": 32,
    "pool": 24,
    "release": 12,
    "scoring": 1,  # With an encoder of two steps, it is the quicker one.
    "encoder_steps": 2,
    "segmenter_steps": 0,
    "lpips": False,
    "spaces": ["pixels"],
}
DEFAULT_SEARCH = {"scoring": None, "encoder_steps": None}
HEADER = """\
from dataclasses import dataclass
from pathlib import Path
import numpy as np
import torch
from harness.contracts import *
"""


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {toml(each)}" for name, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(str(value) if isinstance(value, Path) else value)


def write_suite(path="suite.toml", settings=None, **matrix):
    given = {**SMALL, **(settings or {})}
    lines = [f"{name} = {toml(value)}" for name, value in given.items() if value is not None]
    lines += ["[matrix]", *(f"{name} = {toml(value)}" for name, value in matrix.items())]
    Path(path).write_text("\n".join(lines) + "\n")
    return Path(path)


def write_plugins(source, *classes, path="mine.py"):
    hook = f"\n@hookimpl\ndef register_plugins():\n    return [{', '.join(classes)}]\n"
    Path(path).write_text(HEADER + dedent(source) + hook)
    return Path(path)


def bench(suite, **options):
    """The results, and what was printed on the way."""
    printed = io.StringIO()
    results = harness.bench(suite, console=Console(file=printed, width=300), **options)
    return results, printed.getvalue()


def shared_text(out):
    """All that a run wrote in the folder that is passed on."""
    return "".join(_text_of(each) for each in Path(out).rglob("*") if each.is_file())


def _text_of(path):
    if path.suffix != ".pdf":
        return path.read_text()
    figure = PdfReader(path)
    return str(figure.metadata) + "".join(page.extract_text() for page in figure.pages)


def snapshot(folder):
    """Every file and folder under `folder`, to show that nothing was touched."""
    return {each: each.is_file() and each.read_bytes() for each in Path(folder).rglob("*")}
