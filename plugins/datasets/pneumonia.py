import re
from dataclasses import dataclass

from harness.contracts import PublicSet, hookimpl

FILE = re.compile(r"(?:train|val|test)/[A-Z]+/(person\d+_([a-z]+)|(?:NORMAL2-)?IM-\d+)[^/]*\.jpeg")
CLASSES = {None: "normal", "bacteria": "bacterial", "virus": "viral"}


@dataclass(frozen=True)
class Pneumonia(PublicSet):
    """5,856 children's chest X-rays at 224 px, as normal, bacterial or viral pneumonia.

    This is a third party's copy, which was stretched square. Patients and classes are inferred from
    the files' names. A patient's number that appears under two classes is taken for two people. Its
    folders train, val and test split by image and not by patient, and are ignored.
    """

    credit = (
        'Kermany, Zhang and Goldbaum, "Labeled Optical Coherence Tomography (OCT) and Chest X-Ray '
        'Images for Classification", Mendeley Data, 2018. Graded by physicians.'
    )
    terms = "Reported as CC BY 4.0."
    url = (
        "https://github.com/szallik/Neural_networks_binary_classification/archive/"
        "13b5ee8c7a77d1244a1d4e00c8d0a9f8819423db.zip"
    )
    subfolder = "data"
    digest = "a96928e4fcf71b483c1288c2895eccedcb609e10ae94d0e11c50ae2b0361a6d1"

    def row(self, name: str) -> dict[str, str] | None:
        found = FILE.fullmatch(name)
        return {"patient": found[1], "label": CLASSES[found[2]]} if found else None


@hookimpl
def register_plugins() -> list[type]:
    return [Pneumonia]
