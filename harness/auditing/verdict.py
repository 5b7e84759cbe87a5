"""From all that an audit measured to one verdict, with its reasons in plain words."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

LEVEL = 0.04
"""For all tests of labels together. The duplicate alarm has the rest of the 5%."""
LEAST_PATIENTS = 8
"""Of members, and of controls: with fewer, it cannot be checked that the two are alike."""
MOST_COPIED = 0.1

Measured = Mapping[str, Any]


class Reason(NamedTuple):
    code: str
    finding: str
    remedy: str


def decide(measured: Measured) -> tuple[str, list[Reason]]:
    """The verdict on the measured fields of audit.json, with its reasons unless none-found."""
    obstacles = list(_obstacles_to_testing(measured))
    leaks = list(_leaks(measured, labels_count=not obstacles))
    if leaks:
        return "leak", leaks
    doubts = [*obstacles, *_doubts(measured)]
    return "inconclusive" if doubts else "none-found", doubts


def tests_hold(measured: Measured) -> bool:
    """Whether the attacks' estimates and p-values can be trusted."""
    return not any(_obstacles_to_testing(measured))


def _leaks(measured: Measured, labels_count: bool) -> Iterator[Reason]:
    if count := measured["duplicates"]:
        yield Reason(
            "duplicates",
            f"{count} of the {measured['synthetic']['images']} synthetic images "
            f"{'is a near-copy' if count == 1 else 'are near-copies'}, plain or disguised, of real "
            "images that the generator was given.",
            "Do not release the set. The private review page shows the pairs. Deleting them is "
            "not enough: a generator that copies has usually learned more of its patients.",
        )
    if labels_count and measured["p_value"] <= LEVEL:
        yield Reason(
            "membership",
            f"{_how_they_differ(measured['attacks'].values())} (p = {measured['p_value']:.2g}). "
            f"They can show who was in the training set. One innocent set in {1 / LEVEL:.0f} gets "
            "this finding by chance.",
            "Do not release the set. Train for less time or on more patients, and audit again.",
        )


def _how_they_differ(attacks: Collection[Measured]) -> str:
    if any(result["inverted"] for result in attacks):
        return "The synthetic images keep further from the training patients than from others"
    if any(result["low"] > 0 for result in attacks):
        return "The synthetic images resemble the training patients more than other patients"
    return (
        "On average the synthetic images are not clearly nearer to the training patients than to "
        "others, but their distances to the two groups are spread differently"
    )


def _obstacles_to_testing(measured: Measured) -> Iterator[Reason]:
    patients = measured["protocol"]["split"]["patients"]
    if patients["control"] < LEAST_PATIENTS:
        yield Reason(
            "few-controls",
            f"There are too few control patients: {patients['control']}, besides "
            f"{patients['reference']} for reference.",
            f"Give at least {LEAST_PATIENTS * 3 // 2} patients whom the generator never saw, and "
            "better 60 or more.",
        )
    if patients["train"] < LEAST_PATIENTS:
        yield Reason(
            "few-members",
            f"There are too few training patients to test: {patients['train']}.",
            f"Give all patients that the generator saw. A verdict needs {LEAST_PATIENTS}.",
        )
    enough = min(patients["train"], patients["control"]) >= LEAST_PATIENTS
    if enough and measured["balance"]["differ"]:
        yield Reason(
            "unlike-controls",
            "Control patients differ from training patients: a classifier that never saw the "
            f"synthetic images tells them apart (AUC {measured['balance']['auc']:.2f}). The tests "
            "could mistake that difference for a leak, or miss a leak behind it.",
            "Give controls from the same scanners and population, saved with the same window. Best "
            "is to set them aside at random before training. If you did, this is chance, which "
            "befalls one split in 100: add more controls.",
        )


def _doubts(measured: Measured) -> Iterator[Reason]:
    copies, planted = measured["duplicates_of"], measured["planted"]
    if count := copies["control"] + copies["reference"]:
        yield Reason(
            "copied-controls",
            f"{count} of the synthetic images are near-copies of control or reference patients' "
            "images. Those are real patients too, and the generator seems to have seen them.",
            "Do not release the set. Check which patients the generator saw, and audit again.",
        )
    if not planted["detected"]:
        yield Reason(
            "planted-missed",
            f"The audit planted {planted['copies']} copies to test itself. It traced "
            f"{planted['traced']}, and {planted['alarmed']} tripped the duplicate alarm: too few "
            "to trust it with these images.",
            "Look at the real images with `harness data`, check that no person stands under two "
            "ids, and raise --encoder-steps.",
        )
    if (high := measured["attacks"]["nnd"]["high"]) >= MOST_COPIED:
        yield Reason(
            "wide-bound",
            f"Up to {min(high, 1):.0%} of the synthetic images could be near-copies, and a clean "
            f"verdict needs that bound under {MOST_COPIED:.0%}.",
            "Give more synthetic images and more control patients, and look at the closest pairs.",
        )
    if count := measured["flattened"]:
        yield Reason(
            "flattened",
            f"The window left nothing of {count} real or synthetic image(s), so no copy could be "
            "found among them.",
            "Save all files in the same units, or name a wider --window. `harness data` names such "
            "an image.",
        )
    for difference in measured["synthetic"]["differences"]:
        yield Reason(
            "unlike-synthetic",
            f"{difference[0].upper()}{difference[1:]}. That can hide a leak.",
            "Save both sets in the same way, or name the window with --window.",
        )
