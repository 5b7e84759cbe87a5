"""An audit's verdict, with its reasons in a hospital's words. `results.risk` decides it."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ..results.first_release import DECLARATIONS
from ..results.model import AttackResult, Copies, Declaration
from ..results.risk import (
    LEAST_PATIENTS,
    LEVEL,
    MOST_COPIED,
    Counted,
    Evidence,
    Finding,
    assess,
    copies_of_unseen,
    most_copied,
)
from .outlook import ADVISED_CONTROLS, ADVISED_IMAGES, LEAST_CONTROLS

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


def copied_at_most(measured: Measured) -> float:
    """The upper bound on the share of near-copies that the verdict goes by."""
    evidence = _evidence(measured)
    return most_copied(evidence) if assess(evidence).tests_hold else evidence.copied_at_most


def _evidence(measured: Measured) -> Evidence:
    """An audit of an earlier release lacks some of the fields."""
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
        comparable=not (measured["balance"] and measured["balance"]["differ"]),
        differences=measured["synthetic"]["differences"],
        id_doubts=protocol.get("reading", {}).get("doubts", ()),
        flattened=measured["flattened"],
        missed_planted_copies=not measured["planted"]["detected"],
        copied_at_most=measured.get("copied_at_most", 1.0),
        pieces=Copies(**measured["copied_pieces"]["of"]) if "copied_pieces" in measured else None,
        identifying=_identifying(measured) if "identifiers" in measured else {},
        unexamined=sum(measured["synthetic"].get("unexamined", {}).values()),
    )


def _identifying(measured: Measured) -> dict[str, Counted]:
    named, text = measured["identifiers"], measured["burned_in_text"]
    return {
        "identifiers": Counted(named["files"], named["doubtful_files"]),
        "burned-in-text": Counted(text["images"] * text["beyond_chance"], text["images"]),
    }


def _words(finding: Finding, evidence: Evidence, measured: Measured) -> tuple[str, str]:
    """What was found, and what to do about it."""
    sentence = f"{finding.text[0].upper()}{finding.text[1:]}."
    copies, planted = measured["duplicates_of"], measured["planted"]
    views = measured["synthetic"].get("further_views", 0)
    searched = f"{(evidence.released or 0) + views} synthetic images" + " and views" * bool(views)
    match finding.code:
        case "duplicates":
            count = copies["train"] + copies["dev"]
            return (
                f"{count} of the {searched} "
                f"{'is a near-copy' if count == 1 else 'are near-copies'}, plain or disguised, of "
                "real images that the generator was given.",
                "Do not release the set. The private review page shows the pairs. Deleting them is "
                "not enough: a generator that copies has usually learned more of its patients.",
            )
        case "copied-pieces":
            count = sum(measured["copied_pieces"]["of"][role] for role in ("train", "dev"))
            return (
                f"{count} of the {searched} {'holds' if count == 1 else 'hold'} a piece of a real "
                "image that the generator was given, such as a crop, a patch or a tile of a sheet.",
                "Do not release the set. The private review page outlines each piece beside its "
                "original. Find out how it got there before you make a new set.",
            )
        case "identifiers" | "possible-identifiers":
            return (
                sentence.replace("its files", "the files"),
                "See private/identifiers.csv for the values. Give the files new names, remove "
                "those values from their headers and side files, and audit again.",
            )
        case "burned-in-text" | "possible-burned-in-text":
            return (
                sentence.replace("its images", "the synthetic images"),
                "The private review page outlines the text. Blank it in the synthetic images, and "
                "audit again. If it names a patient, remove it from the training images too, and "
                "train again.",
            )
        case "unexamined":
            kinds = measured["synthetic"]["unexamined"].items()
            return (
                f"Not everything could be examined. These files could hold a copy: "
                f"{'; '.join(f'{count} {reason}' for reason, count in kinds)}.",
                "See private/files.csv for their names. Take them out of the set, and audit again. "
                "Images among them can stay if you save them in a plain format such as PNG.",
            )
        case "no-controls":
            return (
                "No copy, piece or identifier of a training patient was proved. But there are no "
                "control patients, so it was not tested whether the images reveal who was in the "
                "training set, which they can do without copying.",
                f"Give --control at least {LEAST_CONTROLS} similar patients whom the generator "
                f"never saw, and better {ADVISED_CONTROLS} or more. That adds the tests of "
                "membership and re-identification, and only then can a set be cleared.",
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
                f"Give at least {LEAST_CONTROLS} patients whom the generator never saw, and "
                f"better {ADVISED_CONTROLS} or more.",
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
                "Control or reference patients' images were copied, whole or in part, in "
                f"{copies_of_unseen(evidence)} of the {searched}. Those are real patients too, "
                "and the generator seems to have seen them.",
                "Do not release the set. Check which patients the generator saw, and audit again.",
            )
        case "planted-missed":
            pieces = "Of {planted_pieces} planted pieces, it traced {pieces_traced}. "
            return (
                f"The audit planted {planted['copies']} copies to test itself. It traced "
                f"{planted['traced']}, and {planted['alarmed']} tripped the duplicate alarm. "
                f"{pieces.format(**planted) if 'planted_pieces' in planted else ''}That is too "
                "few to trust it with these images.",
                "Look at the real images with `harness data`, check that no person stands under "
                "two ids, and raise --encoder-steps.",
            )
        case "wide-bound":
            return (
                f"The set is not cleared, since {finding.text}. A clean verdict needs that bound "
                f"under {MOST_COPIED:.0%}.",
                f"Give {ADVISED_IMAGES} or more synthetic images. If you did, many come unusually "
                "close to real ones: look at the closest pairs, and add control patients.",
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
