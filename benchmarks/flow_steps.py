"""Time a short training of the `fine` flow, in whichever commit is installed.

`benchmarks.gains` runs this file: python -P flow_steps.py OUTPUT [ANOTHER_OUTPUT]
"""

import sys
import time
from contextlib import suppress
from dataclasses import replace

import torch
from harness_plugins.generators.otcfm import OTCFM

from harness.contracts import Context, Training
from harness.data.phantoms import phantoms

PATIENTS, SLICES, EPOCHS = 8, 16, 12


def main(output: str, another: str | None = None) -> None:
    with suppress(ImportError):  # As the command does, in the commits that have it.
        from harness.engine.tuning import tune_process

        tune_process()
    images, flow = phantoms(32, PATIENTS, SLICES).images, OTCFM(epochs=EPOCHS, fine=True)
    training = Training(images, images)
    replace(flow, epochs=2).fit(training, Context())
    began, used = time.perf_counter(), time.process_time()
    fitted = flow.fit(training, Context())
    steps = fitted.facts["steps"]
    found = {
        "seconds": (time.perf_counter() - began) / steps,
        "processor": (time.process_time() - used) / steps,
        "state": fitted.state,
    }

    def velocity(state: object) -> torch.Tensor:
        return flow.velocity(state, Context())(images.images, torch.linspace(0, 1, len(images)))

    found["velocity"] = velocity(fitted.state)
    if another:
        found["velocity of the other"] = velocity(torch.load(another)["state"])
    torch.save(found, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
