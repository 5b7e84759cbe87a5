"""The attacks that an audit or an evaluation runs, with no suite to name them."""

from ..contracts import Attack
from .declarations import is_standard, is_strong
from .method import Method, configure
from .registry import Registry


def single_model_attacks(with_weights: bool = False) -> list[Method[Attack]]:
    """The standard attacks by their leaks, and then that on pieces and the strong ones."""
    classes = (each.cls for each in Registry(packages=False).plugins.values())
    needs = ("release", "model") if with_weights else ("release",)
    possible = (cls for cls in classes if issubclass(cls, Attack) and cls.needs in needs)
    chosen = [x for x in possible if is_standard(x) or is_strong(x) or x.measures == "L1"]
    chosen.sort(key=lambda cls: (not is_standard(cls), str(cls.measures)))
    return [configure(cls, {}) for cls in chosen]
