"""Cards that are counted and do not work, or that stop working."""

import os
from pathlib import Path

import pytest
import torch
from rich.console import Console

import card_tasks
import harness
from harness.cache.store import Store
from harness.engine.computation import Computation
from harness.engine.devices import best_device
from harness.engine.engine import Engine
from harness.engine.execute import LOST_CARD, execute
from harness.engine.task import stage
from pretended_card import pretended_card
from suites import bench, write_suite

without_a_card = pytest.mark.skipif(torch.cuda.is_available(), reason="this machine's card works")


@pytest.fixture
def old_driver(monkeypatch):
    """The driver's own library counts a card, and CUDA cannot start."""
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    best_device.cache_clear()
    yield
    best_device.cache_clear()


@without_a_card
@pytest.mark.slow
def test_with_a_driver_that_is_too_old_a_run_takes_the_cpu_and_says_why(
    old_driver, few_patients, caplog
):
    suite = write_suite(generators=["copy"], attacks=[])
    results, _ = bench(suite, data=few_patients, cache="cache")
    assert results["rows"][0]["status"] == "ok" and results["provenance"]["device"] == "cpu"
    assert caplog.text.count("the CPU is used, since the GPU failed a small computation") == 1


@without_a_card
@pytest.mark.slow
def test_a_card_that_was_asked_for_and_does_not_work_is_refused(old_driver, command):
    status, _, errors = command("bench", "--gpus", 0)
    assert status == 2 and "--gpus: GPU 0 failed a small computation" in errors
    status, _, errors = command("gpu")
    assert status == 2 and "the one that CUDA sees does not work" in errors


def test_a_card_that_torch_has_no_kernels_for_is_passed_over(caplog):
    with pretended_card():
        assert best_device().type == "cuda"
    with pretended_card() as card:
        card.fault = "CUDA error: no kernel image is available for execution on the device"
        assert best_device().type == "cpu"
    assert "no kernel image" in caplog.text


def computed(engine, *functions):
    """In turn, each function's result or the cause of its failure."""
    tasks = [
        each.task("step")(**({"number": n} if each is card_tasks.process else {}))
        for n, each in enumerate(functions)
    ]
    done = Computation(tasks, Store(Path("cache")))
    with card_tasks.KEPT:
        done.run(Console(quiet=True), engine)
    return [done.values.get(each.key) or done.failures[each.key].cause for each in tasks]


@pytest.mark.slow
def test_a_device_side_assert_gets_a_new_child_and_an_ordinary_fault_does_not(monkeypatch):
    monkeypatch.setattr(Engine, "isolates", lambda engine, task: True)
    steps = card_tasks.process, card_tasks.fails, card_tasks.process, card_tasks.asserts
    first, _, second, cause, third = computed(Engine(), *steps, card_tasks.process)
    assert cause == LOST_CARD
    assert os.getpid() != first == second != third and isinstance(third, int)


@pytest.mark.slow
def test_after_an_assert_in_the_driver_a_child_takes_the_rest():
    steps = card_tasks.process, card_tasks.asserts, card_tasks.process
    before, cause, after = computed(Engine(), *steps)
    assert cause == LOST_CARD
    assert before == os.getpid() != after and isinstance(after, int)


def test_without_isolation_an_assert_stops_the_run():
    with pytest.raises(harness.InputError, match="only a new process can use it"):
        computed(Engine(isolation=False), card_tasks.asserts, card_tasks.process)


def test_tf32_is_off_in_every_task_whatever_the_one_before_did():
    def turns_it_on(context):
        found = torch.backends.cudnn.allow_tf32, torch.backends.cuda.matmul.allow_tf32
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = True
        return found

    store = Store(Path("cache"))
    with pretended_card():
        for name in ("first", "second"):
            task = stage(name)(turns_it_on).task("")()
            assert execute(task, store, lambda *_: None) is None
            assert store.load(task.key) == (False, False)
