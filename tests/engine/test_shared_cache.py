"""Two runs on one cache."""

import io

import pytest
from filelock import FileLock
from rich.console import Console

from harness.cache.store import Store
from harness.engine.ready import ReadyTasks
from harness.engine.task import stage


@stage("double")
def double(context, number):
    return 2 * number


def test_a_run_does_its_other_tasks_before_it_waits_for_another_run():
    store, tasks = Store("cache"), [double.task("")(number) for number in range(3)]
    ready = ReadyTasks(tasks, {}, 0, Console(file=io.StringIO()), print, lambda: None)
    with store.computing(tasks[0].key):
        taken = [ready.take(is_busy=store.is_computing) for _ in range(4)]
    assert taken == [tasks[1], tasks[2], tasks[0], None]


def test_a_run_that_is_stopped_while_it_waits_leaves_the_lock_to_its_holder(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    store = Store("cache")
    with store.computing("key"):
        monkeypatch.setattr(FileLock, "acquire", interrupted)
        with pytest.raises(KeyboardInterrupt), store.computing("key"):
            pass
        assert store.is_computing("key")
    assert not store.is_computing("key")
