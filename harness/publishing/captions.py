"""What an exported table says of itself, since it is read without its page."""

from collections.abc import Sequence

from ..results.answers import inconclusive
from ..results.boards import Board, Standing
from ..results.columns import Column, Pooled
from ..results.tables import NO_GUARANTEE


def caption(board: Board) -> str:
    doubt = " This board is inconclusive." if inconclusive(board) else ""
    return f"{board.title}. {board.table.title}.{doubt} {NO_GUARANTEE}"


def notes(board: Board, standings: Sequence[Standing], columns: Sequence[Column]) -> list[str]:
    """Those that these rows and columns need, in sentences."""
    table, keys = board.table, {each.key for each in columns}
    cells = [column.cell(each) for column in columns for each in standings]
    pooled = [each for each in cells if isinstance(each, Pooled) and each.figure]
    marks, places = {each.mark for each in pooled}, "".join(each.place for each in standings)
    score = next((x.meaning for x in columns if x.key == board.score), "")
    wanted = {
        f"The {board.heading.lower()} is {score}": score,
        "Lower leaks are more private.": any(each.kind == "leak" for each in columns),
        "A lower FID is more realistic.": any(each.startswith("fid_") for each in keys),
        "Brackets hold 95% intervals over patients.": any(x.has_interval for x in columns),
        "± is the standard deviation over seeds.": any(each.entry.rows[1:] for each in standings),
        "A rank with = is tied, and could be anywhere in its range.": "=" in places,
        "+ follows a rank if no other row is clearly both more private and more realistic.": any(
            each.unbeaten for each in standings
        ),
        "* marks a leak that a test found.": "*" in marks,
        "! marks a release that avoids the members, which reveals them too.": "!" in marks,
        "Calibration rows have a known answer, and are not ranked.": any(
            each.entry.control for each in standings
        ),
    }
    if len(standings) < len(board.standings):
        wanted[f"Ranks are those among all {len(board.methods)} methods of the board."] = True
    unranked = (reason for x in standings if not x.entry.control for reason in x.unranked)
    found = [
        *inconclusive(board),
        *(text for text, is_needed in wanted.items() if is_needed),
        *table.limits[1:],
        *filter(None, [board.floor]),
        *table.cautions,
        *(table.epsilon_notes if keys & {"epsilon", "epsilon_lower"} else []),
        *(f"A row has no rank if {reason}." for reason in unranked),
        *(f"Note: {each}" for each in table.notes),
        *(f"Data: {each}" for each in table.credits),
    ]
    return list(dict.fromkeys(found))
