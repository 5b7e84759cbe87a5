import enum
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import pytest
import torch
from pydantic import Field

from harness import InputError
from harness.contracts import Selector
from harness.suites.method import configure
from suites import bench, write_plugins, write_suite


class Mode(enum.Enum):
    FAST = "fast"


@dataclass(frozen=True)
class Tuned(Selector):
    count: int = 1
    rate: float = 1.0
    share: Annotated[float, Field(le=1)] = 0.5
    way: Literal["near", "far"] = "near"
    shape: tuple[int, int] = (1, 1)
    files: tuple[Path, ...] = ()
    limit: int | None = None
    mode: Mode = "fast"
    kind_of_number: torch.dtype = None

    def select(self, candidates, size, context):
        raise NotImplementedError


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("rate", 2, 2.0),
        ("shape", [2, 3], (2, 3)),
        ("limit", 4, 4),
        ("mode", "fast", "fast"),
        ("kind_of_number", "half", "half"),
    ],
)
def test_a_value_arrives_as_its_annotation_has_it(name, given, expected):
    assert repr(getattr(configure(Tuned, {name: given}).plugin, name)) == repr(expected)


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("count", "3", "count must be a whole number, not '3'"),
        ("count", True, "count must be a whole number"),
        ("count", 3.0, "count must be a whole number"),
        ("count", torch.tensor(3), "count must be a whole number"),
        ("rate", float("nan"), "rate must be a finite number"),
        ("rate", 10**400, "rate must be a"),
        ("share", 2, "share must be at most 1"),
        ("way", "naer", "Did you mean 'near'"),
        ("shape", [1, "2"], "shape must be a whole number"),
        ("files", ["absent"], "absent: no such file"),
    ],
)
def test_a_value_of_another_type_is_refused_in_plain_words(name, given, message):
    with pytest.raises(InputError, match=f"selector 'tuned': .*{message}"):
        configure(Tuned, {name: given})


def test_each_path_of_a_list_counts_by_its_content_and_is_not_named():
    Path("secret").write_text("one")
    before = configure(Tuned, {"files": ["secret"]}).public
    Path("secret").write_text("two")
    assert configure(Tuned, {"files": ["secret"]}).public != before
    assert "secret" not in str(before)


def test_a_parameter_called_drop_counts_for_every_kind_of_plugin(few_patients):
    source = """
    @dataclass(frozen=True)
    class Dim(Generator):
        drop: float = after_fit(0.0)
        def fit(self, train, context):
            return None
        def sample(self, state, request, context):
            return request.noise(range(request.count)).tanh() * (1 - self.drop)

    @dataclass(frozen=True)
    class Skip(Selector):
        drop: float = 0.0
        def select(self, candidates, size, context):
            return torch.arange(size) + int(self.drop * len(candidates))
    """
    suite = write_suite(
        settings={"spaces": []},
        generators=[{"name": "dim", "drop": [0.1, 0.5]}],
        selectors=[{"name": "skip", "drop": [0.1, 0.5]}],
        attacks=[],
    )
    plugins = [write_plugins(source, "Dim", "Skip")]
    results, _ = bench(suite, data=few_patients, plugins=plugins, isolation=False)
    assert len({row["digest"] for row in results["rows"]}) == 4
