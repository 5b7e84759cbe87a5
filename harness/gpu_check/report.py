"""The report of `harness gpu`, as plain text. It names no path, user or machine."""

import math
import platform
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from textwrap import fill

import torch

from ..cache.origins import installed_versions
from ..console.text import counted
from .run import CardOutcome

WIDTH = 100


def has_faults(outcomes: Sequence[CardOutcome]) -> bool:
    return any(each.verdict in ("differs", "failed") for each in outcomes)


def report(outcomes: Sequence[CardOutcome], pool: int) -> str:
    counts = Counter(each.verdict for each in outcomes)
    totals = (
        f"Agreed with the CPU: {counts['agrees']}. Ran: {counts['ran']}. Differed: "
        f"{counts['differs']}. Failed: {counts['failed']}. Not checked: {counts['not checked']}."
    )
    advice = (
        "Do not trust results from this GPU until the faults above are explained."
        if has_faults(outcomes)
        else "No fault was found."
    )
    explanation = (
        'A task that "ran" ended without an error or a NaN, but could not be compared with the '
        "CPU. That holds for trainings, since a GPU draws other random numbers. Only the line "
        '"training loop" compares a training, which draws nothing on the GPU. The tasks are small, '
        "and their times say little about a large run."
    )
    parts = [
        "\n".join(_machine(pool)),
        "\n".join(_table(outcomes)),
        "\n".join(fill(each, WIDTH, subsequent_indent="  ") for each in _remarks(outcomes)),
        fill(explanation, WIDTH),
        f"{totals}\n{advice}\nPlease send this report to the maintainers of the harness.",
    ]
    return "\n\n".join(filter(None, parts))


def _machine(pool: int) -> Iterator[str]:
    card = torch.cuda.get_device_properties(0)
    size, threads = card.total_memory / 2**30, torch.get_num_threads()
    yield f"harness gpu --pool {pool}"
    yield f"GPU: {card.name}, {size:.0f} GiB, compute capability {card.major}.{card.minor}"
    yield f"CPU: {platform.machine()} under {platform.system()}, {counted(threads, 'thread')}"
    versions = {**installed_versions(), "CUDA": torch.version.cuda}
    yield fill(", ".join(f"{name} {each}" for name, each in versions.items()), WIDTH)


def _table(outcomes: Sequence[CardOutcome]) -> Iterator[str]:
    """A line for each stage, with its largest difference among the tasks that were compared."""
    stages = defaultdict(list)
    for each in outcomes:
        if each.verdict != "not checked":
            stages[each.stage].append(each)
    form = "{:<16}{:>7}{:>7}{:>8}{:>12}{:>10}{:>10}{:>10}".format
    yield form("Stage", "agree", "ran", "faults", "difference", "CPU s", "GPU s", "GPU MiB")
    for stage, own in stages.items():
        counts = Counter(each.verdict for each in own)
        compared = [each.difference or 0 for each in own if each.verdict in ("agrees", "differs")]
        timed = [each for each in own if each.verdict != "failed"]
        costs = (
            f"{sum(each.cpu_seconds for each in timed):.2f}",
            f"{sum(each.card_seconds for each in timed):.2f}",
            f"{max((each.card_memory for each in timed), default=0) / 2**20:.0f}",
        )
        yield form(
            stage,
            counts["agrees"],
            counts["ran"],
            counts["differs"] + counts["failed"],
            f"{max(compared):.1e}" if compared else "-",
            *(costs if timed else "---"),
        )


def _remarks(outcomes: Sequence[CardOutcome]) -> Iterator[str]:
    for each in outcomes:
        name = " with ".join(filter(None, [each.stage, " and ".join(each.plugins)]))
        if each.verdict == "failed":
            yield f"Failed: {name}. {each.detail}"
        elif each.verdict == "not checked":
            yield f"Not checked: {name}, since {each.detail}."
        elif each.verdict == "ran" and each.detail:
            yield f"Ran, and could not be compared: {name}, since {each.detail}."
        elif each.verdict == "differs" and each.difference == math.inf:
            yield f"Differs: {name}. Its result has another shape or type, or is not finite."
        elif each.verdict == "differs":
            yield f"Differs: {name}, by {each.difference:.1%}."
