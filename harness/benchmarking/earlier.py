"""The results that a run finds in its output folder. They are replaced only by the same figures."""

from contextlib import suppress
from pathlib import Path

from ..boards.tables import table_of
from ..cache.digests import key
from ..cache.files import write_json, write_whole
from ..errors import InputError
from ..publishing.folders import drop_earlier, keep_earlier, private_of
from ..results import credits
from ..results.labels import method_in
from ..results.model import KINDS, Results
from ..results.runs import FILE, Run, read_run
from .private import private_files


class EarlierResults:
    """`kept` is the folder to which they were moved, if they had to be."""

    def __init__(self, out: Path) -> None:
        self.out, self.exist = out, (out / FILE).exists()
        self.kept: Path | None = None
        self._results: Results | None = None
        with suppress(InputError):  # What cannot be read, as in a later format, is always kept.
            self._results = read_run(out, lambda complaint: None).results

    def make_way_for(self, results: Results) -> None:
        """Call this before the new results are first written."""
        files = private_files(self.out)
        if self.exist and not self._are_in(results):
            shared = (self.out / name for name in (FILE, credits.FILE))
            self.kept = keep_earlier(self.out, filter(Path.is_file, shared), files)
            # The first release stored plugins' messages, which may name patients.
            if self._results and b'"declarations"' not in (raw := (self.out / FILE).read_bytes()):
                write_whole(private_of(self.kept) / FILE, raw, private=True)
                write_json(self._results.stored(), self.kept / FILE)
        for file in files:
            file.unlink(missing_ok=True)

    def drop_if_repeated_by(self, results: Results) -> None:
        """A run that was made again, as after its cache was pruned, need not be there twice."""
        if self.kept and self._are_in(results):
            drop_earlier(self.kept)
            self.kept = None

    def _are_in(self, results: Results) -> bool:
        return self._results is not None and _figures(self._results) <= _figures(results)


def _figures(results: Results) -> set[str]:
    """A digest of each thing that was measured, and of what it was measured on."""
    table, found = key(table_of(Run(results, Path())).common), set()
    for row in results.rows:
        release = key(
            table, [method_in(row, kind).identity for kind in KINDS], row.seed, row.digest
        )
        parts = [*row.attacks.items(), *row.metrics.items(), ("utility", row.utility)]
        for name, part in [*parts, ("copies", row.duplicates_of)]:
            figures = part.stored().items() if part else ()
            found |= {f"{release} {name} {each}" for each in figures if each[1] is not None}
    return found
