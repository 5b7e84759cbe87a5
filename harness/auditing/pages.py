"""The audit's two pages. Each is one file, which asks the network for nothing."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..cache.files import write_whole
from ..console.text import counted, printable
from ..measures.leaks import AttackResult
from ..results.audit import Audited
from ..results.model import LeakName
from ..results.scores import OF_OWN_IMAGES, heading_of

HEADLINES = {
    "leak": "Leak: do not release {}",
    "none-found": "No leak was found",
    "inconclusive": "Inconclusive: do not release {} yet",
}
ADVICE = {
    "leak": "Do not release {}.",
    "none-found": "No leak was found. That is no guarantee, and no legal finding of anonymity.",
    "inconclusive": "Do not release {} yet.",
}
UNRELIABLE = (
    "These estimates cannot be trusted, whether they are high or low. Either there are too few "
    "patients, or the control patients differ from the training patients. The verdict does not "
    "count them as evidence of a leak."
)


ASKED: dict[LeakName, str] = {
    "L2": "Can someone who holds a real image tell from the synthetic ones that it was trained on?",
    "L3": "What share of the synthetic images show a training patient, as another scan would?",
    "L4": "Can someone who holds the model's weights tell which images were trained on?",
}


class Test(NamedTuple):
    """One line of the tests against control patients."""

    heading: str
    explanation: str
    result: AttackResult


def verdict_in(words: Mapping[str, str], audit: Mapping[str, Any]) -> str:
    """One of the `HEADLINES` or the `ADVICE`, for what the audit judged."""
    judged = "these images with the model" if audit["protocol"].get("model") else "these images"
    if [each["code"] for each in audit["reasons"]] == ["weights"]:
        judged = "the model's weights"
    return words.get(audit["verdict"], "").format(judged)


def tests_of(audit: Audited) -> list[Test]:
    """Membership and the weights each stand once, by the attack that allows the largest leak."""
    strongest, tests = {audit.strongest(leak): leak for leak in ASKED}, []
    declarations = sorted(audit.protocol.declarations.items(), key=lambda x: str(x[1].measures))
    for name, declared in declarations:
        if not (result := audit.attacks[name]):
            continue
        if leak := strongest.get(name):
            tests.append(Test(heading_of(leak), ASKED[leak], result))
        elif result.used_own_images:
            tests.append(Test("Most exposed members", OF_OWN_IMAGES, result))
        elif declared.measures not in ASKED:
            tests.append(Test(declared.heading, declared.explanation, result))
    return tests


def named_in_words(named: Mapping[str, Any], members: int) -> str:
    return (
        f"{named['patients']} of the {members} in the training set, where chance alone would name "
        f"about {named['by_chance']:.0f}. The false positive rate is {named['false_rate']:.1%}"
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
        headline=verdict_in(HEADLINES, values["audit"]),
        unreliable=UNRELIABLE,
        named_in_words=named_in_words,
        **values,
    )
    write_whole(path, page.encode(errors="backslashreplace"), private=private)


def percent(share: float) -> str:
    """An estimate or a bound, held to -100% to 100%. Small ones keep a decimal."""
    value = 100 * min(1.0, max(-1.0, share))
    return f"{round(value, 1) + 0:.1f}%" if abs(value) < 9.95 else f"{value:.0f}%"
