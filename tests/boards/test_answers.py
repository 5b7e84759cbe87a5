"""The sentences with which a board opens, and those that explain a rank."""

import json
from pathlib import Path

from boards import row, save_run
from folded_boards import folded, save
from harness.boards import answers
from harness.boards.choosing import choose_board
from harness.boards.standing_reasons import explain


def board_in(run):
    return choose_board(run, "images", None, lambda complaint: None)


def board_of(*rows):
    return board_in(save_run("run", list(rows)))


def said(board):
    return " ".join(answers.findings(board))


def test_a_clear_leader_is_named_with_its_realism_and_its_leak():
    board = board_of(row("safe", 0.1, fid=50), row("sharp", 0.6, fid=10))
    assert answers.inconclusive(board) == []
    assert "“otcfm / spatial / safe”. Its privacy score is 0.90" in said(board)
    assert "FID of 50.0 in pixels. It is clearly more private" in said(board)
    assert "most realistic ranked row is “otcfm / spatial / sharp”" in said(board)
    assert "The highest-ranked row is one of them" in said(board)
    assert "The largest leak that was found in it is 0.10" in said(board)


def test_a_board_of_ties_is_inconclusive_and_has_no_winner():
    board = board_of(row("a", 0.1), row("b", 0.11), row("c", 0.12))
    assert "cannot tell any two" in answers.inconclusive(board)[0]
    assert "not a clear winner" in said(board) and "clearly" not in said(board)


def test_a_leader_without_a_leak_is_not_called_private():
    text = said(board_of(row("quiet", 0.0), row("leaky", 0.5)))
    assert "a leak in 1 of the 2 methods" in text and "could have gone unseen" in text
    assert "not examined" not in text


def test_a_leader_whose_weights_leak_is_not_left_looking_safe():
    made = row("quiet", 0.0)
    made["attacks"]["inversion"] = row("other", 0.7)["attacks"]["inversion"]
    assert "on its weights or its training found a leak of up to 0.70" in said(board_of(made))


def test_the_weights_of_other_rows_are_told_if_they_leak_more_than_the_leaders():
    made = row("other", 0.3)
    made["attacks"]["inversion"] = row("worse", 0.9)["attacks"]["inversion"]
    told = "other methods leak up to 0.90, which was found in “otcfm / spatial / other”"
    assert told in said(board_of(row("quiet", 0.1), made))
    assert "other methods" not in said(board_in(save_run("led", [made, row("worse", 0.5)])))


def test_a_leader_whose_weights_were_not_attacked_is_not_left_looking_safe():
    warning = (
        "“otcfm / spatial / quiet” were not examined by the attack inversion, so they may leak"
    )
    assert warning in said(board_of(row("quiet", 0.0, without="inversion"), row("leaky", 0.5)))


def test_weights_that_leak_are_told_although_no_row_has_a_rank():
    made = row("quiet", 0.0, without="reid")
    made["attacks"]["inversion"] = row("other", 0.7)["attacks"]["inversion"]
    board = board_of(made)
    assert not board.ranked and "found a leak of up to 0.70" in said(board)
    assert "no proof that there is none" in said(board)


def test_no_lead_is_trusted_without_patient_ids():
    file = Path(save_run("run", [row("a", 0.0), row("b", 0.5)]), "results.json")
    content = json.loads(file.read_text())
    content["protocol"]["data"]["patient_level"] = False
    file.write_text(json.dumps(content))
    board = board_in("run")
    assert answers.inconclusive(board) and "clearly more private" not in said(board)


def test_copies_are_told_even_if_the_row_has_no_rank():
    copier = row("copier", 0.0, without="mia") | {"duplicates": 3}
    copier["duplicates_of"] = copier["duplicates_of"] | {"train": 3}
    text = said(board_of(row("a"), copier))
    assert "Copies of patients' images were released by “otcfm / spatial / copier”" in text


def test_a_rank_and_the_lack_of_one_are_explained():
    rows = [folded("a", 0.5), folded("b", 0.6), folded("c", 0.6), folded("d", 0, coverage=0.01)]
    board = board_in(save("run", rows))
    texts = {x.entry.first.selector: " ".join(explain(board, x)) for x in board.standings}
    assert (
        "could be 2 to 3 of 3. It is clearly less private than “otcfm / spatial / a”" in texts["b"]
    )
    assert "cannot tell it from “otcfm / spatial / c”" in texts["b"]
    assert "no rank here" in texts["d"] and "do not cover the real ones" in texts["d"]
