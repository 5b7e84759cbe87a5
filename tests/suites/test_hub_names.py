import pickle  # noqa: TID251 - as a task reaches its worker
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import InputError
from harness.cache.hub import hub_folder
from harness.suites.method import configure
from harness.suites.registry import Registry


@pytest.fixture
def hub(monkeypatch):
    """A stand-in that has the model owner/model, and notes what it is asked."""
    state = SimpleNamespace(commit="a" * 40, asked=[])

    def model_info(name, **options):
        state.asked.append(name)
        return SimpleNamespace(sha={"owner/model": state.commit, "models/big": "c" * 40}[name])

    def snapshot_download(name, revision=None, local_files_only=False, **options):
        assert not local_files_only, "no copy is here"
        return revision

    monkeypatch.setattr("huggingface_hub.model_info", model_info)
    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    return state


def model(path, **more):
    return configure(Registry().find("generator", "diffusers"), {"path": path, **more})


def test_a_model_that_changes_on_the_hub_gets_another_key_and_each_run_loads_its_own(hub):
    first = model("owner/model")
    hub.commit = "b" * 40
    assert first.identity() != model("owner/model").identity()
    assert first.public["path"] == f"owner/model@{'a' * 40}"
    assert first.plugin.path == "owner/model"
    assert hub_folder(pickle.loads(pickle.dumps(first.plugin.path))) == Path("a" * 40)


@pytest.mark.parametrize("path", ["models/fold-0", "checkpoints/best", "ddpm/fold-0", "here/ddpm"])
def test_a_missing_folder_is_refused_and_the_hub_is_not_asked(hub, path):
    Path("here").mkdir()
    with pytest.raises(InputError, match="no such folder"):
        model(path)
    assert hub.asked == []


def test_a_model_that_was_trained_on_a_split_is_a_folder(hub):
    Path("split.json").touch()
    with pytest.raises(InputError, match="write owner/model@main"):
        model("owner/model", split="split.json")
    assert hub.asked == []


def test_a_revision_says_that_the_hub_is_meant_and_an_unknown_name_is_refused_at_once(hub):
    assert model("models/big@main").public["path"] == f"models/big@{'c' * 40}"
    with pytest.raises(InputError, match="no such folder, and no model of that name"):
        model("owner/other")
