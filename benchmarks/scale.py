"""Each gate's scoring, selector and release attack, on given embeddings, in a process of its own.

python -m benchmarks.scale [--tenfold] [STAGE...]
"""

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import torch
from torch.nn import functional

import harness
from harness.contracts import Context, ImageSet, Likeness, Suspects, Target, View
from harness.engine.execute import best_device
from harness.measures.attacks import measure_attack
from harness.suites.registry import Registry

from .vectors import embeddings

WIDTH, RELEASE, SLICES = 512, 5000, 53
STAGES = {
    **dict.fromkeys(["spatial", "geodesic", "ram"], "gate"),
    **dict.fromkeys(["random", "greedy", "dpp", "wdpp", "kt", "skt"], "selector"),
    **dict.fromkeys(["nnd", "mia", "reid"], "attack"),
}


class Size(NamedTuple):
    training: int
    pool: int
    most_seconds: float
    most_gigabytes: float


# Ten times the images on both sides are a hundred times the pairs.
PAPER, TENFOLD = Size(7_945, 20_000, 15, 3), Size(80_000, 200_000, 1500, 12)


def gate(name: str, size: Size) -> Callable[[], object]:
    """With the work on the members, which a run does once for all its pools."""
    plugin = Registry().find("gate", name)()
    members, pool = (
        functional.normalize(embeddings(count, WIDTH, count).to(best_device()))
        for count in size[:2]
    )
    return lambda: plugin.judge(plugin.remember(members), pool).scores.cpu()


def selector(name: str, size: Size) -> Callable[[], object]:
    pool = embeddings(size.pool, WIDTH, 0).to(best_device())
    scores = torch.rand(size.pool, generator=torch.Generator().manual_seed(0))
    return lambda: harness.select(name, pool, RELEASE, scores)


def attack(name: str, size: Size) -> Callable[[], object]:
    """With its estimate, test and raw value. The other roles have their usual shares."""
    counts = [round(size.training * share) for share in (1.5, 1.5 / 4, 0.375)]
    suspects = counts[0] // SLICES

    def image_set(count: int, patients: int) -> ImageSet:
        owners = torch.arange(count) * patients // count
        return ImageSet(torch.zeros(count, 1, 1, 1, dtype=torch.uint8), owners, 0 * owners)

    def likeness(count: int) -> Likeness:
        return Likeness(torch.randint(suspects, (count,)), torch.rand(count), torch.ones(count))

    torch.manual_seed(0)
    view = View(*(embeddings(count, WIDTH, count) for count in [*counts, RELEASE]))
    target = Target(
        Suspects(*map(image_set, counts, [suspects, suspects, suspects // 5])),
        torch.zeros(RELEASE, 1, 1, 1),
        {"pixels": view, "aligned": View(*(each.clone() for each in vars(view).values()))},
        {"release": likeness(RELEASE), "reference": likeness(counts[2])},
    )
    plugin, member = Registry().find("attack", name)(), torch.arange(suspects) % 3 > 0
    return lambda: measure_attack(plugin, target, member, Context(device=best_device()))


def measure(name: str, size: Size) -> tuple[float, float]:
    """Seconds, and the process's peak in GB, which includes torch and the inputs."""
    work = {"gate": gate, "selector": selector, "attack": attack}[STAGES[name]](name, size)
    began = time.perf_counter()
    work()
    seconds = time.perf_counter() - began
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=", ".join(STAGES))
    parser.add_argument("--tenfold", action="store_true", help="at ten times the paper's size")
    given = parser.parse_args()
    if strays := set(given.stages) - set(STAGES):
        parser.error(f"there is no stage {min(strays)!r}")
    size, missed = TENFOLD if given.tenfold else PAPER, []
    for name in given.stages or STAGES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            seconds, gigabytes = process.submit(measure, name, size).result()
        print(f"| `{name}` | {seconds:.1f} s | {gigabytes:.1f} GB |", flush=True)
        if seconds > size.most_seconds or gigabytes > size.most_gigabytes:
            missed.append(name)
    sys.exit(f"A target is missed by {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
