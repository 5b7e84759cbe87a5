"""The audit's two pages. Each is one file, which asks the network for nothing."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..cache.files import write_whole
from ..console.text import counted, printable

HEADLINES = {
    "leak": "Leak: do not release these images",
    "none-found": "No leak was found",
    "inconclusive": "Inconclusive: do not release these images yet",
}
ADVICE = {
    "leak": "Do not release these images.",
    "none-found": "No leak was found. That is no guarantee, and no legal finding of anonymity.",
    "inconclusive": "Do not release these images yet.",
}
UNRELIABLE = (
    "These estimates cannot be trusted, whether they are high or low. Either there are too few "
    "patients, or the control patients differ from the training patients. The verdict does not "
    "count them as evidence of a leak."
)


def write(template: str, path: Path, private: bool = False, **values: Any) -> None:
    """Fill a template. Every value is escaped."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = percent
    environment.filters["counted"] = counted
    environment.filters["printable"] = printable
    page = environment.get_template(template).render(
        headlines=HEADLINES, unreliable=UNRELIABLE, **values
    )
    write_whole(path, page.encode(errors="backslashreplace"), private=private)


def percent(share: float) -> str:
    """An estimate or a bound, held to -100% to 100%. Small ones keep a decimal."""
    value = 100 * min(1.0, max(-1.0, share))
    return f"{round(value, 1) + 0:.1f}%" if abs(value) < 9.95 else f"{value:.0f}%"
