"""The `paper` suite's time on this machine's best device, projected from a few steps of each stage.

python -m benchmarks.paper
"""

import time
from collections.abc import Callable
from dataclasses import replace

import torch

from harness.contracts import Context, Request, Target, Training
from harness.copies.whole import fit_shortlister, match_pool
from harness.data.phantoms import phantoms
from harness.data.roles import draw_roles
from harness.data.split import split
from harness.engine.execute import best_device
from harness.metrics.perceptual import ms_ssim
from harness.release.pool import Pool
from harness.suites.registry import Registry
from harness.suites.suite import load_suite
from harness.toolkit.training import steps_per_epoch

TRAINING, SUSPECTS = 7945, 225
EVALUATIONS = 60
"""Of the field, for one sample. The solver's own number depends on the trained weights."""


def each_more(work: Callable[[int], object], few: int, many: int) -> float:
    """The seconds that one more unit of work takes, with setting up and compiling left out."""
    times = []
    for count in (few, few, many):
        began = time.perf_counter()
        work(count)
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return (times[2] - times[1]) / (many - few)


def main() -> None:
    suite, context = load_suite("paper", Registry()), Context(device=best_device())
    on_gpu = context.device.type == "cuda"
    many, count = (41, 256) if on_gpu else (3, 4)
    data = phantoms(suite.size, 20, 6)
    parts = split(data, draw_roles(data, 0), 0)
    cells = [cell for cell in suite.cells if not cell.generator.plugin.control]
    flows = sorted({cell.generator.plugin for cell in cells}, key=lambda flow: flow.epochs)
    flow, pools = replace(flows[-1], compile=on_gpu), len(flows) * suite.pool
    batch = parts.training.members.take(torch.arange(flow.batch_size if on_gpu else 4))
    train = Training(batch, batch)
    state = replace(flow, epochs=1).fit(train, context).state
    images = data.images.take(torch.arange(count) % len(data.images))
    shortlister = fit_shortlister(context, parts.suspects, 0, poses=True)
    (inversion,) = (each.plugin for each in suite.attacks if each.name == "inversion")
    model = flow.model(state, context)

    def sample(steps: int) -> object:
        fixed = replace(flow, solver="euler", steps=steps)
        return fixed.sample(state, Request(count, batch.shape), context)

    def invert(steps: int) -> object:
        target = Target(replace(parts.suspects, targets=images), model=model)
        return replace(inversion, steps=steps, per_patient=count).score(target, context)

    def search(times: int) -> object:
        pool = Pool(images.pixels.repeat(8 * times, 1, 1, 1), None, {})
        return match_pool(context, shortlister, parts.suspects, parts.training.dev, pool)

    def compare(times: int) -> object:
        return [ms_ssim(*[images.images.to(context.device)] * 2) for _ in range(times)]

    step = each_more(lambda n: replace(flow, epochs=n).fit(train, context), 1, many)
    steps = flow.epochs * steps_per_epoch(TRAINING, flow.batch_size) * flow.batch_size / len(batch)
    inverted = len(flows) * SUSPECTS * inversion.per_patient
    seconds = {
        "train the flow": step * steps,
        "sample": each_more(sample, 1, many) / count * EVALUATIONS * pools,
        "invert": each_more(invert, 1, 2) / count * (inversion.steps + 1) * inverted,
        "search for copies": each_more(search, 1, 3) / (8 * count) * pools,
        "MS-SSIM": each_more(compare, 1, 9) / count * 5 * pools * len(suite.spaces),
    }
    for gate in dict.fromkeys(cell.gate.plugin for cell in cells if cell.gate.name != "none"):
        whole = Training(parts.training.members.take(torch.arange(gate.batch_size) % 40), batch)
        fit = each_more(lambda n, g=gate, t=whole: replace(g, steps=n).fit(t, context), 1, many)
        seconds[f"train gate {gate.name}"] = fit * gate.steps
    print(torch.cuda.get_device_name() if on_gpu else f"CPU, {torch.get_num_threads()} threads")
    for stage, total in [*seconds.items(), ("all of these", sum(seconds.values()))]:
        print(f"| {stage} | {total / 3600:.2f} h |")
    print("Left out: the pretrained spaces, LPIPS, and the stages that benchmarks.scale times.")


if __name__ == "__main__":
    main()
