import pickle  # noqa: TID251 - as a task travels to a worker
from typing import NamedTuple

from harness.engine.graph import Graph
from harness.engine.memory import InMemory
from harness.engine.task import data, stage


class Pair(NamedTuple):
    first: int
    second: int


@stage("sum")
def weighted(context, parts, pair):
    return sum(n * each for n, each in enumerate(parts, 1)) + pair.first - pair.second


def planned(*numbers, seed=0):
    *parts, first, second = (data("", each).output for each in numbers)
    return weighted.task("", seed)(parts, Pair(first, second))


def test_tasks_inside_lists_and_named_tuples_arrive_in_their_order():
    assert InMemory().result(planned(1, 10, 100, 7, 3)) == 1 + 20 + 300 + 7 - 3


def test_a_key_follows_each_input_its_place_and_the_seed():
    others = planned(2, 1, 3, 4), planned(1, 2, 4, 3), planned(1, 2, 3, 4, seed=1)
    assert len({each.key for each in (planned(1, 2, 3, 4), planned(1, 2, 3, 4), *others)}) == 4


def test_equal_tasks_are_taken_once_and_stored_ones_need_no_inputs():
    first, second = planned(1, 2, 3), planned(3, 2, 1)
    graph = Graph([first, planned(1, 2, 3), second])
    assert len(graph.tasks) == 3 + 2
    assert graph.to_run({first.key, second.key}) == []
    assert graph.to_run({first.key})[-1] is second


def test_a_detached_task_carries_the_keys_of_its_inputs_and_none_of_their_values():
    task = planned("a patient's image", 2, 3)
    sent = pickle.dumps(task.detached())
    arrived = pickle.loads(sent)
    assert b"patient" not in sent and arrived.function is weighted
    assert [x.key for x in (arrived, *arrived.inputs)] == [x.key for x in (task, *task.inputs)]
