"""The tasks of an audit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

from ..benchmarking.attack_plan import AttackPlan
from ..cache.shelf import Shelved
from ..contracts import Attack, ImageSet, Suspects
from ..data.comparison import in_channels_of
from ..data.dataset import Dataset
from ..data.roles import Roles
from ..data.split import Split
from ..engine.graph import Graph, Task
from ..results.model import Declaration
from ..stages.generate import Pool
from ..stages.target import PIXEL_SIDE
from ..suites.declarations import declaration, is_standard
from ..suites.method import Method, configure
from ..suites.registry import Registry
from ..suites.settings import DEFAULTS
from ..toolkit.shortlist import LARGE
from . import lettering, pieces, planted
from .contents.inventory import Inventory, Picture
from .contents.views import filling, is_streaky
from .originals import UNREAD, Original
from .real_files import RealFile
from .sizes import side_for

LEAST_FOR_PIECES = 48
ENCODER_STEPS: int = DEFAULTS["encoder_steps"]
"""For a large set. A shorter training misses many heavily disguised copies."""


@dataclass(frozen=True)
class Case:
    """The two sides of an audit."""

    real: Dataset
    roles: Roles
    split: Split
    originals: list[Original]
    cuts: list[Original]
    made: Inventory
    unread: list[Original] = field(default_factory=list)
    """The real pictures that the loader passed over. They take no part in any test."""
    real_files: list[RealFile] = field(default_factory=list)

    @property
    def has_controls(self) -> bool:
        return bool(self.roles["control"])

    @property
    def encoder_steps(self) -> int:
        """By default. Few real images are searched through sooner than an encoder is trained."""
        return ENCODER_STEPS if len(self.in_planes) > LARGE else 0

    @cached_property
    def in_planes(self) -> list[Original]:
        return [*self.originals, *self.cuts, *self.unread]

    @cached_property
    def detailed_originals(self) -> list[Original]:
        """Those among which pieces are looked for."""
        return [each for each in self.in_planes if not each.is_cut or _has_detail(each)]

    @cached_property
    def detailed_patients(self) -> npt.NDArray[np.int64]:
        """Their patients, with one number for all unread pictures, whose patients are a guess."""
        unread = set(map(id, self.unread))
        return np.array([UNREAD if id(x) in unread else x.patient for x in self.detailed_originals])

    @cached_property
    def detailed_pictures(self) -> list[Picture]:
        """Those in which pieces are looked for. The images come first."""
        some = self.originals[:: 1 + len(self.originals) // 200]
        if np.mean([is_streaky(each.grey) for each in some]) > 0.02:  # Then copies are streaky too.
            return self.made.pictures
        return [each for each in self.made.pictures if not (each.is_cut and is_streaky(each.grey))]

    @cached_property
    def stretched_pictures(self) -> list[Picture]:
        """Those that are compared once more as wholes, with all pictures stretched to squares."""
        if self.cuts or self.unread:
            return self.made.pictures
        count = len(self.made.pixels)
        oblong = [each for each in self.made.pictures[:count] if np.ptp(each.kept.shape)]
        return oblong + self.detailed_pictures[count:]


def _has_detail(cut: Original) -> bool:
    return min(cut.kept.shape) >= LEAST_FOR_PIECES and not is_streaky(cut.grey)


def audit_attacks() -> dict[str, Method[Attack]]:
    """The standard attacks that need only the images, by name and in the order of their leaks."""
    found = [configure(cls, {}) for cls in _on_images() if is_standard(cls)]
    return {each.name: each for each in sorted(found, key=lambda m: str(m.plugin.measures))}


def piece_attack() -> Method[Attack]:
    """The plugin whose search the audit runs on images of their own size."""
    (cls,) = (each for each in _on_images() if each.measures == "L1" and not is_standard(each))
    return configure(cls, {})


def _on_images() -> list[type[Attack]]:
    classes = (each.cls for each in Registry(packages=False).plugins.values())
    return [c for c in classes if issubclass(c, Attack) and c.needs == "release"]


def declarations_of(attacks: Mapping[str, Method[Attack]]) -> dict[str, Declaration]:
    return {name: Declaration(**declaration(type(each.plugin))) for name, each in attacks.items()}


def plan_audit(case: Case, steps: int, seed: int) -> tuple[Graph, dict[str, Task]]:
    """All tasks, and by name those whose results the verdict and the pages need."""
    graph, label = Graph(), "the synthetic images"
    plan = AttackPlan(graph, case.split, steps, seed, in_poses=True)
    channels = case.real.images.shape[0]

    def pool_of(name: str, pixels: Tensor) -> Task:
        return graph.data(f"read {name}", Pool(pixels, None, {}))

    pool = pool_of(label, in_channels_of(case.made.pixels, channels))
    goals = {"closeness": plan.closeness(pool), "planted": plan_planted(plan)}
    if case.stretched_pictures:
        side = min(PIXEL_SIDE, side_for(len(case.in_planes) + len(case.stretched_pictures)))
        pixels = _stretched(case.stretched_pictures, side)
        read = _as_set([*case.originals, *case.cuts], side)
        nobody, further = read.take(torch.arange(0)), case.unread and _as_set(case.unread, side)
        in_planes = plan.among(Suspects(read, nobody, nobody), "in all planes", further or None)
        goals["planes"] = in_planes.closeness(pool_of("their other planes and views", pixels))
    if case.has_controls:
        release = graph.data("all of them", torch.arange(len(case.made.pixels)))
        goals["balance"] = plan.balance()
        goals |= {n: plan.on_release(a, label, pool, release) for n, a in audit_attacks().items()}
    return graph, goals | _plan_details(graph, case, seed)


def plan_planted(plan: AttackPlan) -> Task:
    """The task that says whether disguised copies of members' images are found."""
    add, seed, suspects = plan.graph.add, plan.seed, {"suspects": plan.suspects}
    label = "choose images to copy"
    chosen = add("plant", label, planted.choose_originals, seed, member=plan.member, **suspects)
    given = {"originals": chosen, **suspects}
    copies = add("plant", "disguise planted copies", planted.plant_copies, seed, **given)
    label = "look for the planted copies"
    return add("plant", label, planted.find_planted, closeness=plan.closeness(copies), **given)


def _plan_details(graph: Graph, case: Case, seed: int) -> dict[str, Task]:
    """The searches at the images' own size."""
    originals = case.detailed_originals
    given = {
        "real": Shelved(each.kept for each in originals),
        "patients": graph.data("their patients", case.detailed_patients),
        "made": Shelved(each.kept for each in case.detailed_pictures),
    }
    return {
        "found pieces": graph.add("detail", "look for pieces", pieces.find_pieces, seed, **given),
        "lettering": graph.add(
            "detail", "look for burned-in text", lettering.find_lettering, seed, **given
        ),
    }


def _as_set(originals: Sequence[Original], side: int) -> ImageSet:
    patients = torch.tensor([each.patient for each in originals]).unique(return_inverse=True)[1]
    return ImageSet(_stretched(originals, side), patients, torch.zeros_like(patients))


def _stretched(images: Sequence[Original | Picture], side: int) -> Tensor:
    return torch.from_numpy(np.stack([filling(each.grey, side) for each in images]))[:, None]
