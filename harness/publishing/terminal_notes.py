"""The sentences under the terminal's boards."""

from collections.abc import Iterator, Mapping, Sequence

from rich.filesize import decimal
from rich.text import Text

from ..boards import answers
from ..boards.boards import Board
from ..boards.entries import Entry
from ..boards.meanings import meanings
from ..boards.segmenters import baseline_label
from ..boards.tables import Table
from ..console.text import counted, plain
from ..results.scores import LEAKS, heading_of
from ..results.strict import Strict

MISSING, UNBEATEN, UNMEASURABLE = "-", "+", "n/a"
MOST_FAILURES = 60


def notes(boards: list[Board], shown: Sequence[Entry], marks: Mapping[str, str]) -> Iterator[Text]:
    """`marks` has the letter that stands for each reason against a rank."""
    table = boards[0].table
    yield from (plain(each) for each in _messages(shown))
    yield from (plain(each, "dim") for each in [*_key(table, shown), *_reach(table, shown)])
    yield from (plain(each, "dim") for each in dict.fromkeys(x.floor for x in boards) if each)
    yield plain(" ".join(table.limits))
    if not table.protocol.folds or any(entry.first.guarantee for entry in shown):
        yield from (plain(each, "yellow") for each in table.epsilon_notes)
    yield from (plain(f"{mark}: no rank: {reason}.") for reason, mark in marks.items())
    yield from (plain(each, "yellow") for each in _warnings(table, shown))
    yield from (plain(each, "red") for each in [*_failures(table)][:MOST_FAILURES])


def answer(board: Board) -> list[str]:
    """What the board comes to. It stands last, where a terminal's reader looks first."""
    reasons = answers.inconclusive(board)
    doubt = [" ".join(["This board is inconclusive.", *reasons])] if reasons else []
    return ["", *doubt, *answers.findings(board), *answers.uses(board.table)]


def _key(table: Table, shown: Sequence[Entry]) -> Iterator[str]:
    strict, is_strong = Strict.of(table.protocol), table.protocol.is_strong
    if is_strong:
        yield from (f"{heading_of(leak)}: {meanings()[leak]}" for leak in LEAKS)
        yield f"Patients named: {meanings()['patients_named']}"
    for name, each in table.attacks.items():
        if each.explanation and not (is_strong and name in strict.names):
            yield f"{each.heading}: {each.explanation}"
    yield "The privacy score is 1 minus the mean of the leaks L1 to L3, or with weights L1 to L4."
    tied = "Rows whose intervals meet are tied."
    if table.protocol.folds:
        tied = "Rows that a paired test cannot tell apart are tied."
        if not is_strong:
            yield "Rows are ranked by the strict score, which takes each leak's strongest attack."
        yield "Figures are means over the folds, and counts of copies are those of the worst fold."
    if table.protocol.folds > 2:
        yield "Most exposed tenth: the leak of patients who were easiest to tell in other folds."
    if table.protocol.canaries:
        yield "Canaries: the leak of patients who were given a mark of their own, like an implant."
    yield f"± is the longer arm of a 95% interval over patients. {tied}"
    yield f"{UNBEATEN} after a rank: no other row is clearly both more private and more realistic."
    yield "* marks a leak that a test found, at p ≤ 0.05."
    yield "! marks a release that avoids the members, which reveals them too."
    yield f"{MISSING} stands for a figure that was not measured."
    if any(entry.first.unmeasurable for entry in shown):
        yield f"{UNMEASURABLE} stands for a leak that is not measurable here."
    if any(entry.trials[1:] for entry in shown):
        yield "Figures are means over the seeds, and counts of copies are those of the worst seed."
    results = [each for entry in shown for row in entry.rows for each in row.measured.values()]
    if any(each.found and each.low <= 0 <= each.high for each in results):
        yield (
            "A * with an interval that holds 0 is a difference in the scores' spread or extremes. "
            "One innocent cell in 20 gets a * by chance."
        )


def _reach(table: Table, shown: Sequence[Entry]) -> Iterator[str]:
    """What the attacks could have found."""
    least, probes = [], []
    for name, attack in table.attacks.items():
        is_plain = attack.standard and not table.protocol.is_strong
        called = (
            attack.measures if is_plain else name if table.protocol.is_strong else attack.heading
        )
        results = [each for entry in shown for each in entry.results(name)]
        if results:
            # A control can give the same scores in every fold, and then seems measured exactly.
            of_methods = [x for entry in shown if not entry.control for x in entry.results(name)]
            counted = of_methods if table.protocol.folds and of_methods else results
            least.append(f"{called} {min(each.detectable for each in counted):.2f}")
        matched = results[0].facts.get("probes_matched") if results else None
        if isinstance(matched, float):
            probes.append(f"{called}'s probes find their own patient {matched:.0%} of the time.")
    if least:
        yield f"Smallest leak that this run could detect: {', '.join(least)}."
    yield from probes
    yield from table.blind_spots


def _messages(shown: Sequence[Entry]) -> Iterator[str]:
    """How much crossed between a federation's centre and its sites."""
    said: dict[str, str] = {}
    for entry in shown:
        facts = entry.first.facts
        sizes = [facts.get(name) for name in ("bytes_an_iteration", "bytes_to_exchange_weights")]
        if isinstance(sizes[0], int) and isinstance(sizes[1], int):
            sent, instead = decimal(sizes[0]), decimal(sizes[1])
            text = f"take {sent} an iteration, where exchanging weights would take {instead}."
            said.setdefault(text, entry.labels["generator"])
    return (f"The messages of {name} {text}" for text, name in said.items())


def _warnings(table: Table, shown: Sequence[Entry]) -> Iterator[str]:
    yield from (f"Warning: {each}" for each in table.cautions[len(table.doubts) :])
    for space in table.spaces:
        if ("space", space) not in table.columns:
            yield f"Realism in {space} was not measured."
    if left_out := len(table.entries) - len(shown):
        yield f"The page and results.json have {counted(left_out, 'more row')}."
    for entry in shown:
        for warning in dict.fromkeys(each for row in entry.rows for each in row.warnings):
            yield f"{entry.label}: {warning}."


def _failures(table: Table) -> Iterator[str]:
    for baseline in (each for run in table.runs for each in run.results.baselines):
        for failure in baseline.failures:
            yield f"{baseline_label(baseline.site)} failed: {failure.cause}"
    for entry in table.entries:
        failures = ((each.stage, each.cause) for row in entry.rows for each in row.failures)
        for stage, cause in dict.fromkeys(failures):
            yield f"{entry.label} failed in {stage}: {cause}"
