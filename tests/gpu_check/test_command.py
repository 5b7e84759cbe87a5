"""What `harness gpu` makes of a card that is absent, wrong or broken."""

import math

import pytest
import torch

from harness.engine.task import data, stage
from harness.gpu_check import run
from harness.gpu_check.agreement import difference
from harness.gpu_check.trial import CardTrial
from pretended_card import pretended_card


def blurred(context):
    images = torch.randn(4, 1, 8, 8, generator=context.generator()).to(context.device)
    return torch.conv2d(images, images.new_ones(1, 1, 3, 3))


@pytest.fixture
def check(command, monkeypatch):
    """The command, with these functions for all of its tasks."""

    def with_tasks(first, *others):
        tasks = [stage(each.__name__)(each).task("")() for each in (first, *others)]
        monkeypatch.setattr(run, "LOOP", tasks[0])
        monkeypatch.setattr(run, "trial", lambda *_: CardTrial(tasks[1:], [], {}))
        status, report, _ = command("gpu")
        return status, " ".join(report.split())

    return with_tasks


def test_without_a_card_it_says_so_and_prints_no_report(command, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    status, report, errors = command("gpu")
    assert (status, report) == (2, "") and "there is no GPU to check" in errors


def test_a_card_that_computes_wrongly_is_reported(check):
    with pretended_card({"conv2d": 0.5}):
        status, report = check(blurred)
    assert status == 1 and "Differs: blurred, by" in report and "Do not trust" in report


@pytest.mark.parametrize(("step", "verdict"), [(0.0, "ran"), (0.01, "differs")])
def test_other_picks_are_excused_only_where_the_cpu_meets_a_tie(step, verdict):
    def best(context, scores):
        return scores.to(context.device)[:, None].sum(1).argmax()

    task = stage("select")(best).task("")(data("", 1 + step * torch.arange(50)))
    with pretended_card({"sum": 5.0}):
        assert [each.verdict for each in run.compare([task], lambda *_: None)] == [verdict]


@pytest.mark.slow
def test_a_card_on_which_nothing_is_learnt_is_reported(check, monkeypatch):
    step = torch.optim.Adam.step

    def idle(optimiser):
        if not optimiser.param_groups[0]["params"][0].is_cuda:
            step(optimiser)

    monkeypatch.setattr(torch.optim.Adam, "step", idle)
    with pretended_card():
        status, report = check(run.LOOP.function)
    assert status == 1 and "Differs: error_after_training" in report


@pytest.mark.parametrize("path", ["/home/doe/CT scans/DOE JANE", r"C:\Users\doe\DOE JANE"])
def test_an_errors_path_stays_out_of_the_report(check, path):
    def fails(context):
        if context.device.type == "cuda":
            raise OSError(f"cannot open {path}")

    with pretended_card():
        status, report = check(fails)
    assert status == 1 and "raised OSError: cannot open <path>" in report
    assert "doe" not in report.lower()


def test_after_a_card_is_lost_the_rest_counts_as_not_checked(check):
    def asserts(context):
        if context.device.type == "cuda":
            card.lose()

    with pretended_card() as card:
        status, report = check(asserts, blurred)
    assert status == 1 and "Not checked: blurred, since the GPU could not be used" in report


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ({"x": torch.tensor([2.0, 2.2]), "picks": torch.tensor([3, 900])}, 0.05),
        ({"x": torch.tensor([2.0, 2.0]), "picks": torch.tensor([3, 901])}, 0.5),
        ({"x": torch.tensor([2.0, math.nan]), "picks": torch.tensor([3, 900])}, math.inf),
        ({"x": torch.tensor([2.0]), "picks": torch.tensor([3, 900])}, math.inf),
        ({"x": torch.tensor([2.0, 2.0])}, math.inf),
    ],
)
def test_the_difference_is_that_of_the_worst_part(found, expected):
    on_cpu = {"x": torch.tensor([2.0, 2.0]), "picks": torch.tensor([3, 900])}
    assert difference(on_cpu, found) == pytest.approx(expected)
