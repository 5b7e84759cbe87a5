"""Finding known identifiers in text, and telling a patient's number from a sample's.

`0007.png` may be the seventh sample, or patient 0007's image. So numbers are judged together: all
those in the synthetic set that are written in one way, against how many of them chance would match.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from ..contents.files import File
from .known import Identifier
from .labels import LABELLED, labelled, rows_in
from .spelling import (
    HASH,
    Words,
    day_of,
    digits_of,
    kind_of,
    readings,
    shape_of,
    with_dates_apart,
    words_of,
)

CHANCE = 0.002
LONG = 6
"""So many digits are an identifier even without letters before them."""
LEAST_NAMED = 4
"""Characters of an id with letters. A shorter one, such as T1, could mean anything."""
NEAR = 50
MOSTLY = 0.9


@dataclass(frozen=True)
class Mention:
    """A real patient's identifier in a synthetic file."""

    file: File
    field: str
    identifier: Identifier
    is_certain: bool
    """False if it could be a coincidence."""


class Sightings:
    """All that is written in the shape of a known identifier, and where the known ones stand."""

    def __init__(self, known: Mapping[Words, Identifier]) -> None:
        self.known = known
        self.written: dict[Words, set[Words]] = {shape_of(words): set() for words in known}
        self.places: dict[Words, dict[tuple[str, str], File]] = defaultdict(dict)
        self.labelled: set[Words] = set()
        """Those that stand in a field of their own kind, as an id does in PatientID."""
        self._lengths = defaultdict(set)
        for shape in self.written:
            self._lengths[shape[0]].add(len(shape))

    def read(self, file: File, field: str, text: str) -> None:
        words = words_of(text)
        shape = shape_of(words)
        for start, first in enumerate(shape):
            for part in (slice(start, start + each) for each in self._lengths.get(first, ())):
                if shape[part] in self.written:
                    self.written[shape[part]].add(words[part])
                if identifier := self.known.get(words[part]):
                    self.places[words[part]][file.name, field] = file
                    if kind_of(field) == identifier.kind:
                        self.labelled.add(words[part])


def find_mentions(files: Iterable[File], known: Mapping[Words, Identifier]) -> list[Mention]:
    """Each identifier once for each field of a file in which it stands."""
    seen, alike = Sightings(known), defaultdict(list)
    for file in files:
        for field, text in _texts(file):
            seen.read(file, field, text)
    for words, identifier in known.items():
        alike[shape_of(words), identifier.kind == "date"].append(words)
    judged = (each for real in alike.values() for each in _judged(real, seen))
    mentions = {
        (name, field, known[words].value): Mention(file, field, known[words], is_certain)
        for words, is_certain in sorted(judged, key=lambda pair: pair[1])
        for (name, field), file in seen.places[words].items()
    }
    return [mentions[each] for each in sorted(mentions)]


def _texts(file: File) -> Iterator[tuple[str, str]]:
    """A file's name and text, and then again each value that a key or a column labels."""
    values = [pair for row in rows_in(file) for pair in labelled(row)]
    yield from (("name", name) for name in readings(file.name))
    for field, text in ((field, each) for field, raw in file.texts for each in readings(raw)):
        yield field, f"{text} | {with_dates_apart(text)}"
        yield from labelled(tuple(LABELLED.findall(text)))
    yield from ((label, each) for label, value in values for each in readings(value))


def _judged(real: Sequence[Words], seen: Sightings) -> Iterator[tuple[Words, bool]]:
    """Of identifiers of one shape, those that were seen and count, and whether for certain."""
    written = seen.written[shape_of(real[0])]
    matches = {words: seen.known[words].kind for words in written.intersection(real)}
    digits, letters = (
        len(digits_of(real[0])),
        sum(len(w.encode()) for w in real[0] if not w.isdigit()),
    )
    if not (digits and matches):
        for words, kind in matches.items():
            if any(HASH.fullmatch(word) for word in words):
                yield words, True
            elif kind == "other value":
                yield words, False
            elif kind == "name" or (kind == "id" and letters >= LONG):
                yield words, len(words) > 1 or letters >= 2 * LONG or words in seen.labelled
        return
    are_dates = "date" in matches.values()
    ours, theirs = ([_number(words, are_dates) for words in each] for each in (written, real))
    is_long = digits >= LONG and not _counts_up(ours)
    is_rare = stats.poisson.sf(len(matches) - 1, _expected(ours, theirs, digits)) < CHANCE
    for words, kind in matches.items():
        is_named = kind in ("id", "name") and letters > 0
        if kind == "uid" or (is_rare and is_long):
            yield words, True
        elif kind == "other value" and letters + digits >= LONG and letters:
            yield words, False
        elif is_named or is_long or words in seen.labelled:
            is_telling = is_named and letters + digits >= LEAST_NAMED
            yield words, is_telling and len(matches) >= MOSTLY * len(written)


def _number(words: Words, is_date: bool) -> float:
    """Dates lie closer together than their digits suggest, so they are counted in days."""
    orders = (words, words[::-1], words[-1:] + words[:-1]) if is_date else ()
    days = (day_of(digits_of(each)) for each in orders if len(each[0]) >= 4)
    return float(next((day.toordinal() for day in days if day), digits_of(words)[-15:]))


def _counts_up(numbers: Sequence[float]) -> bool:
    """Whether they look like the numbers of samples: small, with few left out."""
    return max(numbers) <= 4 * len(numbers)


def _expected(written: Sequence[float], real: Sequence[float], digits: int) -> float:
    """How many of the written numbers would be real ones by chance, given how close those lie."""
    ours, theirs = np.array(written), np.unique(real)
    near = theirs.searchsorted(ours + NEAR, "right") - theirs.searchsorted(ours - NEAR)
    locally = (near - np.isin(ours, theirs)) / (2 * NEAR)
    overall = len(theirs) / (np.ptp(theirs) + 1) if len(theirs) > 1 else 10.0 ** -min(digits, 15)
    inside = (theirs[0] <= ours) & (ours <= theirs[-1])
    return float(np.maximum(locally, overall * inside).sum())
