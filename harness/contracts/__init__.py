"""Everything that a plugin imports. docs/plugins.md is the guide."""

from ..errors import InputError, NotMeasured
from .attack import (
    Attack,
    Evidence,
    ImageScores,
    Likeness,
    Observations,
    PatientScores,
    ReleaseScores,
    ShadowAttack,
    Suspects,
    Target,
    View,
)
from .context import Checkpoints, Context
from .gate import Candidates, Gate
from .generator import Fitted, Generator, Model, Request, Samples
from .images import Condition, ImageSet, Training, to_images, to_pixels
from .plugin import PathOrHubName, Plugin, after_fit, hookimpl, require_positive
from .public_set import PublicSet
from .record import State
from .selector import Selector
from .space import Space, Weights, load_strictly
from .window import Window

__all__ = [
    "Attack",
    "Candidates",
    "Checkpoints",
    "Condition",
    "Context",
    "Evidence",
    "Fitted",
    "Gate",
    "Generator",
    "ImageScores",
    "ImageSet",
    "InputError",
    "Likeness",
    "Model",
    "NotMeasured",
    "Observations",
    "PathOrHubName",
    "PatientScores",
    "Plugin",
    "PublicSet",
    "ReleaseScores",
    "Request",
    "Samples",
    "Selector",
    "ShadowAttack",
    "Space",
    "State",
    "Suspects",
    "Target",
    "Training",
    "View",
    "Weights",
    "Window",
    "after_fit",
    "hookimpl",
    "load_strictly",
    "require_positive",
    "to_images",
    "to_pixels",
]
