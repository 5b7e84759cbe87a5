"""An audit's verdict, with its reasons in a hospital's words. `results.risk` decides it."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ..results.first_release import DECLARATIONS
from ..results.model import AttackResult, Copies, Declaration
from ..results.risk import LEAST_PATIENTS, LEVEL, MOST_COPIED, Evidence, Finding, assess

Measured = Mapping[str, Any]
"""The fields of audit.json that were measured."""


class Reason(NamedTuple):
    code: str
    finding: str
    remedy: str


def decide(measured: Measured) -> tuple[str, list[Reason]]:
    """The verdict, with the findings that led to it."""
    evidence = _evidence(measured)
    risk = assess(evidence)
    decisive = "leak" if risk.verdict == "leak" else "doubt"
    findings = (each for each in risk.findings if each.severity == decisive)
    return risk.verdict, [Reason(each.code, *_words(each, evidence, measured)) for each in findings]


def tests_hold(measured: Measured) -> bool:
    """Whether the attacks' estimates and p-values can be trusted."""
    return assess(_evidence(measured)).tests_hold


def _evidence(measured: Measured) -> Evidence:
    protocol, attacks = measured["protocol"], measured["attacks"]
    declared = {
        name: Declaration(**each) for name, each in protocol.get("declarations", {}).items()
    }
    return Evidence(
        released=measured["synthetic"]["images"],
        copies=Copies(**measured["duplicates_of"]),
        attacks={name: each and AttackResult(**each) for name, each in attacks.items()},
        declarations=declared or DECLARATIONS,
        p_value=measured["p_value"],
        members=protocol["split"]["patients"]["train"],
        controls=protocol["split"]["patients"]["control"],
        patient_level=protocol["data"]["patient_level"],
        comparable=not measured["balance"]["differ"],
        differences=measured["synthetic"]["differences"],
        id_doubts=protocol.get("reading", {}).get("doubts", ()),
        flattened=measured["flattened"],
        missed_planted_copies=not measured["planted"]["detected"],
    )


def _words(finding: Finding, evidence: Evidence, measured: Measured) -> tuple[str, str]:
    """What was found, and what to do about it."""
    sentence = f"{finding.text[0].upper()}{finding.text[1:]}."
    copies, planted = measured["duplicates_of"], measured["planted"]
    match finding.code:
        case "duplicates":
            count = copies["train"] + copies["dev"]
            return (
                f"{count} of the {evidence.released} synthetic images "
                f"{'is a near-copy' if count == 1 else 'are near-copies'}, plain or disguised, of "
                "real images that the generator was given.",
                "Do not release the set. The private review page shows the pairs. Deleting them is "
                "not enough: a generator that copies has usually learned more of its patients.",
            )
        case "membership":
            results = [each for each in evidence.attacks.values() if each]
            return (
                f"{_how_they_differ(results)} (p = {evidence.p_value:.2g}). They can show who was "
                f"in the training set. One innocent set in {1 / LEVEL:.0f} gets this finding by "
                "chance.",
                "Do not release the set. Train for less time or on more patients, and audit again.",
            )
        case "few-controls":
            return (
                f"There are too few control patients: {evidence.controls}, besides "
                f"{measured['protocol']['split']['patients']['reference']} for reference.",
                f"Give at least {LEAST_PATIENTS * 3 // 2} patients whom the generator never saw, "
                "and better 60 or more.",
            )
        case "few-members":
            return (
                f"There are too few training patients to test: {evidence.members}.",
                f"Give all patients that the generator saw. A verdict needs {LEAST_PATIENTS}.",
            )
        case "unlike-controls":
            return (
                "Control patients differ from training patients: a classifier that never saw the "
                f"synthetic images tells them apart (AUC {measured['balance']['auc']:.2f}). The "
                "tests could mistake that difference for a leak, or miss a leak behind it.",
                "Give controls from the same scanners and population, saved with the same window. "
                "Best is to set them aside at random before training. If you did, this is chance, "
                "which befalls one split in 100: add more controls.",
            )
        case "copied-controls":
            return (
                f"{copies['control'] + copies['reference']} of the synthetic images are "
                "near-copies of control or reference patients' images. Those are real patients "
                "too, and the generator seems to have seen them.",
                "Do not release the set. Check which patients the generator saw, and audit again.",
            )
        case "planted-missed":
            return (
                f"The audit planted {planted['copies']} copies to test itself. It traced "
                f"{planted['traced']}, and {planted['alarmed']} tripped the duplicate alarm: too "
                "few to trust it with these images.",
                "Look at the real images with `harness data`, check that no person stands under "
                "two ids, and raise --encoder-steps.",
            )
        case "wide-bound":
            return (
                f"The set is not cleared, since {finding.text}. A clean verdict needs that bound "
                f"under {MOST_COPIED:.0%}.",
                "Give more synthetic images and more control patients, and look at the closest "
                "pairs.",
            )
        case "flattened":
            return (
                f"The window left nothing of {evidence.flattened} real or synthetic image(s), so "
                "no copy could be found among them.",
                "Save all files in the same units, or name a wider --window. `harness data` names "
                "such an image.",
            )
        case "unlike-synthetic":
            return (
                f"{sentence} That can hide a leak.",
                "Save both sets in the same way, or name the window with --window.",
            )
        case "doubtful-ids":
            return (
                sentence,
                "Run `harness data` on the real images. It says what it saw, and how to name the "
                "patients.",
            )
        case "no-patient-ids":
            return (
                sentence,
                "Put each patient's images in a folder of their own, or name the patients in a "
                "manifest or with --patient-pattern.",
            )
    return sentence, "Do not release the set until this is settled."


def _how_they_differ(attacks: Collection[AttackResult]) -> str:
    if any(result.inverted for result in attacks):
        return "The synthetic images keep further from the training patients than from others"
    if any(result.low > 0 for result in attacks):
        return "The synthetic images resemble the training patients more than other patients"
    return (
        "On average the synthetic images are not clearly nearer to the training patients than to "
        "others, but their distances to the two groups are spread differently"
    )
