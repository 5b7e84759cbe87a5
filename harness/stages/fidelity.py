"""Realism: comparing the release, the members' images and the control patients' images."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from torch import Tensor
from torch.nn import functional

from ..contracts import Context, NotMeasured
from ..contracts.record import record
from ..errors import InputError
from ..metrics import Gaussian, fit_gaussian, frechet_distance, mmd2, prdc
from ..toolkit.neighbours import median_distance


@record
class Described:
    """FID takes the vectors as they are; MMD and PRDC at unit length, as in Regina et al. 2026."""

    gaussian: Gaussian
    unit: Tensor
    bandwidth: float


def describe(context: Context, vectors: Tensor) -> Described:
    """For a real set this is done once, however many releases it is compared with."""
    vectors = vectors.to(context.device)
    unit = functional.normalize(vectors)
    with _too_few():
        return Described(fit_gaussian(vectors), unit, median_distance(unit))


def measure_floor(context: Context, members: Described, control: Described) -> dict[str, float]:
    """How far apart two sets of real patients are."""
    return _compare(members, control, control.bandwidth, context)


def measure_fidelity(
    context: Context, pool: Tensor, release: Tensor, members: Described, control: Described
) -> dict[str, Any]:
    released = describe(context, pool[release])
    to_train = _compare(released, members, control.bandwidth, context)
    return {**_compare(released, control, control.bandwidth, context), "train": to_train}


def _compare(
    fake: Described, real: Described, bandwidth: float, context: Context
) -> dict[str, float]:
    a, b = fake.unit.to(context.device), real.unit.to(context.device)
    with _too_few():
        balls = asdict(prdc(b, a))
    fid = frechet_distance(fake.gaussian, real.gaussian)
    return {"fid": fid, "mmd2": mmd2(a, b, bandwidth), **balls}


@contextmanager
def _too_few() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise NotMeasured(str(error)) from error
