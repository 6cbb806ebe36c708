import numpy as np
import pytest

from unletter import Selection
from unletter.finding.line import Line, Reading
from unletter.imaging.regions import Box
from unletter.redaction.turn import Turn


def page(rows, degrees=0):
    """Lines of a type that is 10 pixels wide, from their texts, columns and rows."""
    lines = []
    for text, column, row in rows:
        box = Box(0, 0, 10 * len(text), 20).moved(10 * column, 24 * row)
        corners = Turn(degrees).points_back(box.corners())
        places = (np.arange(len(text)) + 0.5) / len(text)
        lines.append(
            Line(corners, text, reading=Reading(text, 1, corners, places, places**0, text))
        )
    return lines


def chosen(pattern, lines):
    return [line.text for line in Selection(only=pattern).divided(lines, Box(0, 0, 999, 999))[0]]


@pytest.mark.parametrize("degrees", [0, 3, 90, 180, 270])
def test_a_match_runs_over_a_lines_end_and_takes_no_other_line(degrees):
    texts = ["paid with 4111 1111", "1111 1111, write to", "maria@", "example.com today", "Thanks"]
    lines = page([(text, 0, row) for row, text in enumerate(texts)], degrees)
    assert chosen(r"(\d{4} ){3}\d{4}", lines) == texts[:2]
    assert chosen(r"\S+@\S+\.com", lines) == texts[2:4]
    assert chosen("paid.*", lines) == texts[:1]
    assert chosen("^Thanks$", lines) == texts[4:]


def test_text_runs_along_a_row_and_down_a_cell_but_not_across_a_gap():
    lines = page([("6011", 0, 0), ("0009 9013", 5, 0), ("far", 30, 0), ("away", 30, 1)])
    assert chosen("6011 0009", lines) == ["6011", "0009 9013"]
    assert chosen("far away", lines) == ["far", "away"]
    assert chosen("9013 far", lines) == []


def test_a_column_of_figures_is_no_long_number():
    assert chosen(r"\d{7}", page([("1200", 0, 0), ("3400", 0, 1)])) == []
