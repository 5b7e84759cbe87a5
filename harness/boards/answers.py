"""What a protocol's results come to, in sentences. Every page and the terminal begin with them."""

from collections.abc import Iterator, Sequence

from ..console.text import counted
from .boards import Board, Standing
from .classifiers import classifiers
from .entries import Entry
from .figures import Figure, interval, number
from .segmenters import baseline_label, segmenters
from .tables import Table

NEARLY_AS_REALISTIC, FAR_LESS_REALISTIC = 1.5, 3
"""Times the lowest FID."""
MOST_NAMED = 6
LEAST_GAIN = 1.0
"""In dB, from which rebuilt images count as given away."""


def what_was_compared(table: Table) -> str:
    protocol, methods = table.protocol, [each for each in table.entries if not each.control]
    names, patients = sorted({each.first.generator for each in methods}), protocol.split.patients
    opening = "This page has calibration rows alone, and no method."
    if methods:
        generators = f"the generator{'s' * (len(names) > 1)} {listed(names)}"
        verb = "compares" if methods[1:] else "scores"
        opening = f"This {verb} {counted(len(methods), 'method')}, built on {generators}."
    unit = "patients" if protocol.data.patient_level else "images"
    training = (
        f"Each generator learnt from {patients.train} {unit} (the members), and never saw "
        f"another {patients.control} (the control patients)."
    )
    if protocol.folds:
        training = (
            f"Each generator was trained {protocol.folds} times, on different halves of "
            f"{protocol.suspects:,} {unit}. It learnt from one half (the members), and never saw "
            "the other (the control patients)."
        )
    return f"{opening} The data is {table.source}, at {protocol.sizes.size} px. {training}"


def inconclusive(board: Board) -> list[str]:
    """Why this board cannot say which method is the most private. Empty if it can."""
    if doubts := board.table.doubts:
        return doubts
    if board.methods and not board.ranked:
        return ["No row has a rank. Each row gives its reason."]
    if any(each.tied for each in board.ranked) and not any(each.above for each in board.ranked):
        return ["The tests cannot tell any two of the ranked rows apart."]
    return []


def findings(board: Board) -> list[str]:
    """What leads at what realism, how sure that is, and what leaks. Each is a short paragraph."""
    found, leaders = [], []
    for apart in (False, True):
        if peers := [x for x in board.ranked if x.entry.trained_elsewhere == apart]:
            found += [_leader(board, peers), _at_what_realism(board, peers)]
            leaders.append(peers[0])
    found += [_leaks(board), *(_beyond(board, x.entry) for x in leaders or board.methods[:1])]
    found.append(_weights_of_others(board, [x.entry for x in leaders or board.methods[:1]]))
    found += exposures([x.entry for x in board.methods])
    return [each for each in found if each]


def uses(table: Table) -> list[str]:
    """How well the releases train a segmenter and a classifier, beside real images."""
    methods = {each.page: each for each in table.entries if not each.control}
    dice = {x.page or x.label: figure for x in segmenters(table) if (figure := x.scores["dice"])}
    auc = {x.page or x.label: x.auc for x in classifiers(table)}
    pages, found = {each.page for each in table.entries}, []
    for learner, measure, figures in (("segmenter", "a Dice", dice), ("classifier", "an AUC", auc)):
        made = [(figure, methods[page]) for page, figure in figures.items() if page in methods]
        if not made:
            continue
        best, entry = max(made, key=lambda each: each[0].value)
        text = (
            f"A {learner} that learns from the synthetic images alone reaches {measure} of "
            f"{_with_interval(best, '.3f')} on real patients, with {named(entry)}."
        )
        if made[1:]:
            text += f" The lowest of any method is {min(each.value for each, _ in made):.3f}."
        if real := figures.pop(baseline_label(None), None):
            text += f" With all the real images it reaches {_with_interval(real, '.3f')}."
        if sites := [figure.value for name, figure in figures.items() if name not in pages]:
            text += f" With one site's alone it reaches {min(sites):.3f} to {max(sites):.3f}."
        found.append(text)
    return found


def named(entry: Entry) -> str:
    return f"“{entry.title}”"


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c". A long list ends with how many more there are."""
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _leader(board: Board, peers: list[Standing]) -> str:
    first, others = peers[0], len(peers) - 1
    among = " among the models that were trained elsewhere" * first.entry.trained_elsewhere
    figures = f"{board.heading.lower()} is {_described(board, first, precisely=True)}"
    if not others:
        return f"The only ranked row{among} is {named(first.entry)}. Its {figures}."
    text = f"The highest-ranked row{among} is {named(first.entry)}. Its {figures}. "
    if board.table.doubts:
        return text + "That lead cannot be trusted."
    if not first.tied:
        return text + "It is clearly more private than every other ranked row."
    text += "It is not a clear winner, since the tests cannot tell it from "
    if len(first.tied) == 1:
        return f"{text}{named(first.tied[0])}."
    return f"{text}{len(first.tied) if first.below else 'any'} of the {others} other ranked rows."


def _at_what_realism(board: Board, peers: list[Standing]) -> str:
    fids = {x.entry: fid for x in peers if (fid := _fid(board, x.entry)) is not None}
    if len(fids) < 2:
        return ""
    sharpest = min((x for x in peers if x.entry in fids), key=lambda each: fids[each.entry])
    if sharpest is peers[0]:
        return "The same row is also the most realistic."
    text = (
        f"The most realistic ranked row is {named(sharpest.entry)}. Its score is "
        f"{_described(board, sharpest)}."
    )
    limit = NEARLY_AS_REALISTIC * fids[sharpest.entry]
    if fids.get(peers[0].entry, 0) > FAR_LESS_REALISTIC * fids[sharpest.entry]:
        text = f"The images of {named(peers[0].entry)} are far less realistic than the best. {text}"
    safest = next((x for x in peers if x.entry in fids and fids[x.entry] <= limit), sharpest)
    if safest is not sharpest and safest is not peers[0]:
        text += (
            f" Of the rows with up to {NEARLY_AS_REALISTIC} times that FID, {named(safest.entry)} "
            f"has the highest score: {_described(board, safest)}."
        )
    return text


def _leaks(board: Board) -> str:
    results = {
        each.entry: [x for name in board.attacks for x in each.entry.results(name)]
        for each in board.methods
    }
    attacked = [entry for entry, own in results.items() if own]
    leaking = [entry for entry in attacked if any(each.found for each in results[entry])]
    if not attacked:
        return "No method was attacked, so nothing is known of their leaks." if results else ""
    share = f"{len(leaking) or 'none'} of the {counted(len(attacked), 'method')}"
    share = share if attacked[1:] else "the method" if leaking else "no method"
    if board.table.doubts:
        return f"The attacks mark {share} as leaking, but their tests cannot be trusted here."
    text = f"An attack found a leak in {share}."
    if not leaking:
        text = "No attack of this board found a leak, which is no proof that there is none."
    if len(attacked) < len(results):
        text += f" Another {len(results) - len(attacked)} could not be attacked."
    if not board.ranked or (first := board.ranked[0].entry) not in attacked:
        return text
    if first in leaking:
        if attacked[1:]:
            text += " The highest-ranked row is one of them, so it is not private either."
        found = [name for name in board.attacks if any(x.found for x in first.results(name))]
        return f"{text} The largest leak that was found in it is {number(first.worst(found))}."
    unseen = max(x.detectable for name in first.leaks_in(board.score) for x in first.results(name))
    return (
        f"{text} This board's attacks found none in {named(first)}, but a leak of under "
        f"{unseen:.2f} could have gone unseen."
    )


def _beyond(board: Board, first: Entry) -> str:
    """What attacks outside this board found in a leading row, and which never saw its weights."""
    if board.table.doubts:
        return ""
    others = {name: x for name, x in board.table.attacks.items() if name not in board.attacks}
    found = [name for name in others if any(each.found for each in first.results(name))]
    untried = [name for name, x in others.items() if x.needs == "model" and not first.results(name)]
    if board.table.protocol.is_strong and first.strongest_on("L4"):
        untried = []  # No model both denoises and has a discriminator.
    sentences = []
    if found:
        sentences.append(
            f"Releasing the weights of {named(first)} would give more away. The attacks on its "
            f"weights or its training found a leak of up to {number(first.worst(found))}."
        )
    if untried:
        whose = "Its weights" if found else f"The weights of {named(first)}"
        sentences.append(
            f"{whose} were not examined by the attack{'s' * (len(untried) > 1)} {listed(untried)}, "
            "so they may leak far more than is shown here."
        )
    return " ".join(sentences)


def _weights_of_others(board: Board, leaders: Sequence[Entry]) -> str:
    """The worst that attacks outside this board found, unless a leading row has shown as much."""
    outside = [name for name in board.table.attacks if name not in board.attacks]
    leaks = {
        entry: entry.worst([x for x in outside if any(y.found for y in entry.results(x))]) or 0
        for entry in (*leaders, *(each.entry for each in board.methods))
    }
    worst = max(leaks, key=leaks.__getitem__, default=None)
    if board.table.doubts or worst is None or worst in leaders:
        return ""
    return (
        f"The weights or the training of other methods leak up to {number(leaks[worst])}, which "
        f"was found in {named(worst)}. This board's scores leave that out."
    )


def exposures(entries: Sequence[Entry]) -> Iterator[str]:
    """Findings that need no comparison of members with control patients."""
    if copying := [named(each) for each in entries if each.duplicates]:
        yield f"Copies of patients' images were released by {some(copying)}."
    masked = (x for x in entries if any(each.code == "real-masks" for each in x.findings))
    if names := [*map(named, masked)]:
        yield f"Real masks, which give their patients away, are released by {some(names)}."
    yield from _messages(entries)


def _messages(entries: Sequence[Entry]) -> Iterator[str]:
    """What a federation's centre rebuilds. That holds whether or not the weights are released."""
    by_result: dict[tuple[str, str], list[str]] = {}
    for entry in entries:
        for result in entry.first.measured.values():
            rebuilt, fakes = (result.facts.get(name) for name in ("psnr_rebuilt", "psnr_fakes"))
            if isinstance(rebuilt, float) and isinstance(fakes, float):
                by_result.setdefault((f"{rebuilt:.1f}", f"{fakes:.1f}"), []).append(named(entry))
    for (rebuilt, fakes), names in sorted(by_result.items(), key=lambda x: -float(x[0][0])):
        gain = float(rebuilt) - float(fakes)
        verdict = (
            "give the sites' images away"
            if gain >= LEAST_GAIN
            else "showed this attack almost nothing"
        )
        yield (
            f"With {listed(names)}, the messages of training {verdict}. From them the centre "
            f"rebuilds real images to a PSNR of {rebuilt} dB (higher is closer), where its own "
            f"synthetic images alone reach {fakes} dB."
        )


def some(names: list[str]) -> str:
    """Their names if they are few, and else their number."""
    return listed(names) if len(names) <= 3 else f"{len(names)} methods"


def _fid(board: Board, entry: Entry) -> float | None:
    space = board.table.main_space
    return figure.value if space and (figure := entry.metric(space, "fid")) else None


def _described(board: Board, standing: Standing, precisely: bool = False) -> str:
    assert standing.score, "it is ranked"
    text = _with_interval(standing.score) if precisely else number(standing.score.value)
    if (fid := _fid(board, standing.entry)) is None:
        return f"{text}, and its realism was not measured"
    return f"{text}, at an FID of {fid:.1f}" + f" in {board.table.main_space}" * precisely


def _with_interval(figure: Figure, form: str = ".2f") -> str:
    return f"{number(figure.value, form)} (95% interval {interval(figure, form)})"
