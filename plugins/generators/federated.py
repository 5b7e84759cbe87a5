from dataclasses import dataclass
from pathlib import Path

from harness.contracts import Context, Fitted, InputError, Training, after_fit, hookimpl

from ._federation.centre import open_centre
from ._federation.model_file import Description, read_model, write_model
from ._federation.recipe import GANRecipe
from ._painting import Masks, Painting, painting_state


@dataclass(frozen=True)
class Federated(Painting):
    """An AsynDGAN model that was trained across machines with `harness federate serve`.

    `path` is its file. The manifest of the real data must say which patients it was trained on.
    `masks` are as for `asyndgan`. A `label` tells several models apart on a board, where paths
    never appear.
    """

    path: Path
    masks: Masks = after_fit("members")
    label: str = ""

    trained_elsewhere = True

    @classmethod
    def files_for_checks(cls, folder: Path) -> dict[str, Path]:
        recipe, path = GANRecipe(size=32, width=2), folder / "untrained.safetensors"
        # The first weights are so small that they paint nothing but grey.
        first = open_centre(recipe, Context()).weights()
        weights = {name: 5 * each if each.ndim == 4 else each for name, each in first.items()}
        write_model(path, Description(recipe=recipe, window=None, facts={}), weights)
        return {"path": path}

    def fit(self, train: Training, context: Context) -> Fitted:
        description, weights = read_model(self.path)
        made, given = description.recipe.shape, train.members.shape
        if made != given:
            raise InputError(
                f"{self.path}: it makes {_kind(made)}, but the run has {_kind(given)}. Set the "
                "suite's size to the model's, and use the sites' data"
            )
        window = train.window if train.window and not train.window.for_display else None
        if description.window and window and description.window != str(window):
            raise InputError(
                f"{self.path}: its sites read their images through the window "
                f"({description.window}), but this run uses ({window}). Give the sites' window "
                "with --window"
            )
        return Fitted(
            painting_state(weights, description.recipe.width, train), {**description.facts}
        )


def _kind(shape: tuple[int, ...]) -> str:
    return f"{'grey' if shape[0] == 1 else 'colour'} images at {shape[1]} px"


@hookimpl
def register_plugins() -> list[type]:
    return [Federated]
