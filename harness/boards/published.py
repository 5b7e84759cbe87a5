"""The rows of the project's own leaderboards, which are installed with the package."""

from importlib.resources import files
from pathlib import Path

from ..results.runs import FILE, Run, read_runs
from .tables import table_of

PACKAGE = "harness_leaderboards"


def published_files() -> list[Path]:
    return sorted(Path(str(files(PACKAGE))).glob(f"results/*/{FILE}"))


def published_beside(run: Run) -> list[Run]:
    """The published runs that share this run's table."""
    own, others = table_of(run), read_runs(published_files(), lambda complaint: None)
    return [each for each in others if not own.differences(table_of(each))]
