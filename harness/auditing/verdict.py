"""An audit's verdict, with its reasons in a hospital's words. `results.risk` decides it."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ..console.text import counted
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
COINCIDENCE = " That may be a coincidence."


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
    """What `assess` needs to know. An audit by an earlier version lacks some of the fields."""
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
        unread=sum(measured.get("real", {}).get("unexamined", {}).values()),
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
    searched = counted((evidence.released or 0) + views, "synthetic image")
    searched += " and further views of the files" * bool(views)
    match finding.code:
        case "duplicates":
            count = copies["train"] + copies["dev"]
            return (
                f"{count} of the {searched} "
                f"{'is a near-copy' if count == 1 else 'are near-copies'}, plain or disguised, of "
                "real images that the generator was given.",
                "Do not release the set. The private review page shows each copy beside its "
                "original. Deleting the copies is not enough, because a generator that copies has "
                "usually learned more about its patients.",
            )
        case "copied-pieces":
            count = sum(measured["copied_pieces"]["of"][role] for role in ("train", "dev"))
            return (
                f"{count} of the {searched} {'holds' if count == 1 else 'hold'} a piece of a real "
                "image that the generator was given, such as a crop, a patch or one tile in a grid "
                "of images.",
                "Do not release the set. The private review page outlines each piece beside "
                "its original. Find out how it got there before you make a new set.",
            )
        case "identifiers" | "possible-identifiers":
            named = evidence.identifying["identifiers"]
            files = counted(named.certain or named.doubtful, "file")
            return (
                f"A real patient's id, name, date or DICOM identifier (UID) was found in {files}."
                + COINCIDENCE * (not named.certain),
                "The private review page lists the values. Give the files new names, remove "
                "those values from their headers and from any text files beside them, and audit "
                "again.",
            )
        case "burned-in-text" | "possible-burned-in-text":
            text = evidence.identifying["burned-in-text"]
            images = counted(text.certain or text.doubtful, "synthetic image")
            return (
                f"Text that is burned into a real patient's image was also found in {images}."
                + COINCIDENCE * (not text.certain),
                "The private review page outlines the text. Blank it in the synthetic images, "
                "and audit again. If it names a patient, remove it from the training images too, "
                "and train again.",
            )
        case "unexamined":
            kinds = _kinds(measured["synthetic"]["unexamined"])
            return (
                f"Not everything could be examined, so a copy could be hidden in {kinds}.",
                "The private review page names them. Take them out of the set, and audit again. "
                "Images among them can stay if you save them in a plain format such as PNG, and "
                "text if you save it as UTF-8.",
            )
        case "unread-training":
            return (
                f"The training set has {_kinds(measured['real']['unexamined'])}. A copy of a "
                "picture in such a file would not have been found.",
                "The private review page names each. If the generator could have seen it, save its "
                "images in a plain format such as PNG. If not, move it out of the training folder. "
                "Then audit again.",
            )
        case "no-controls":
            return (
                "No copy, piece or identifier of a training patient was found for certain. But "
                "images can reveal who was in the training set without copying anyone. That was "
                "not tested, because no control patients were given.",
                f"Give --control at least {LEAST_CONTROLS} similar patients whom the generator "
                f"never saw ({ADVISED_CONTROLS} or more are better). That adds the tests of "
                "membership and re-identification, and only then can a set be cleared.",
            )
        case "membership":
            results = [each for each in evidence.attacks.values() if each]
            return (
                f"{_how_they_differ(results)} (p = {evidence.p_value:.2g}). So they can reveal who "
                "was in the training set. A set that does not leak gets this finding by chance 1 "
                f"time in {1 / LEVEL:.0f}.",
                "Do not release the set. Train for less time or on more patients, and audit again.",
            )
        case "few-controls":
            reference = measured["protocol"]["split"]["patients"]["reference"]
            return (
                f"There are too few control patients for the tests: {evidence.controls}, not "
                f"counting {counted(reference, 'reference patient')}.",
                f"Give --control at least {LEAST_CONTROLS} patients whom the generator never saw "
                f"({ADVISED_CONTROLS} or more are better).",
            )
        case "few-members":
            return (
                f"There are too few training patients to test: {evidence.members}.",
                "Give --train all patients whom the generator saw. The tests need at least "
                f"{LEAST_PATIENTS}.",
            )
        case "unlike-controls":
            return (
                "Control patients differ from training patients: a classifier that never saw the "
                f"synthetic images tells them apart (AUC {measured['balance']['auc']:.2f}, where "
                "0.5 is guessing). The tests could mistake that difference for a leak, or miss a "
                "leak behind it.",
                "Give control patients from the same scanners and population, saved with the same "
                "window. It is best to set them aside at random before training. If you did, the "
                "difference arose by chance, as it does 1 time in 100: add more control patients.",
            )
        case "copied-controls":
            return (
                "Control or reference patients' images were copied, whole or in part, in "
                f"{copies_of_unseen(evidence)} of the {searched}. Those are real patients too, "
                "and the generator seems to have seen them.",
                "Do not release the set. Check which patients the generator saw, and audit again.",
            )
        case "planted-missed":
            pieces = "It also planted {planted_pieces} pieces, and traced {pieces_traced}. "
            return (
                f"To test itself, the audit planted {planted['copies']} copies of real images. It "
                f"traced {planted['traced']} to the right patient, and flagged "
                f"{planted['alarmed']} as near-copies. "
                f"{pieces.format(**planted) if 'planted_pieces' in planted else ''}That is too few "
                "to rely on its search with these images.",
                "Look at the real images with `harness data`, and check that no person has two "
                "ids. In a very large set, --encoder-steps 0 searches longer and finds more.",
            )
        case "wide-bound":
            return (
                f"The tests cannot rule out that up to {most_copied(evidence):.1%} of the "
                "synthetic images are near-copies. To clear the set, that upper bound must be "
                f"under {MOST_COPIED:.0%}.",
                f"Give {ADVISED_IMAGES} or more synthetic images. If you did, then many of them "
                "come unusually close to real ones. Look at the closest pairs in "
                "the private review page, and add control patients.",
            )
        case "flattened":
            return (
                "The window, which is the range of values shown from black to white, left "
                f"{counted(evidence.flattened, 'real or synthetic image')} blank. A copy cannot be "
                "found in a blank image.",
                "Save all files in the same units, or name a wider --window. To see an example of "
                "such an image, run `harness data` on each set.",
            )
        case "unlike-synthetic":
            return (
                f"{sentence} That can hide a leak.",
                "Save both sets in the same way, or name the window with --window.",
            )
        case "doubtful-ids":
            return (
                sentence,
                "Run `harness data` on the real images. It says what is odd about the ids, and how "
                "to give the right ones.",
            )
        case "no-patient-ids":
            return (
                sentence,
                "Put each patient's images in a folder of their own, or name the patients in a "
                "manifest or with --patient-pattern. If each image is of another patient, say so "
                "with --one-per-patient.",
            )
    return sentence, "Do not release the set until this is settled."


def _kinds(unexamined: Mapping[str, int]) -> str:
    return "; ".join(f"{counted(count, 'file')} {why}" for why, count in unexamined.items())


def _how_they_differ(attacks: Collection[AttackResult]) -> str:
    if any(result.inverted for result in attacks):
        return (
            "The synthetic images stay further from the training patients than from the control "
            "patients"
        )
    if any(result.low > 0 for result in attacks):
        return "The synthetic images resemble the training patients more than the control patients"
    return (
        "On average the synthetic images are not clearly nearer to the training patients than to "
        "the control patients, but their distances to the two groups are spread differently"
    )
