"""The triangle of comparisons: train to control, release to control, release to train."""

from dataclasses import asdict
from typing import Any

from torch import Tensor
from torch.nn import functional

from ...contracts import Context, NotMeasured
from ...errors import InputError
from ...metrics import frechet_distance, mmd2, prdc
from ...neighbours import median_distance


def measure_floor(context: Context, members: Tensor, control: Tensor) -> dict[str, float]:
    """How far apart two sets of real patients are."""
    return _compare(members, control, _bandwidth(control), context)


def measure_fidelity(
    context: Context, pool: Tensor, release: Tensor, members: Tensor, control: Tensor
) -> dict[str, Any]:
    released, bandwidth = pool[release], _bandwidth(control)
    to_train = _compare(released, members, bandwidth, context)
    return {**_compare(released, control, bandwidth, context), "train": to_train}


def _bandwidth(control: Tensor) -> float:
    return median_distance(functional.normalize(control))


def _compare(fake: Tensor, real: Tensor, bandwidth: float, context: Context) -> dict[str, float]:
    """FID on the vectors as they are; MMD and PRDC at unit length, as in Regina et al. 2026."""
    fake, real = fake.to(context.device), real.to(context.device)
    a, b = functional.normalize(fake), functional.normalize(real)
    try:
        balls = asdict(prdc(b, a))
    except InputError as error:
        raise NotMeasured(str(error)) from error
    return {"fid": frechet_distance(fake, real), "mmd2": mmd2(a, b, bandwidth), **balls}
