"""Where in a document the line is that the grader of conflict compared."""

import pytest

from boundary_core import Evidence
from boundary_core.graders.conflict.statements import Statement, span_of
from boundary_core.graders.reader.passages import lines


def last_line_of(text):
    return Statement(Evidence(id="d", text=text), lines(text), 0)


@pytest.mark.parametrize(
    ("text", "other", "quoted"),
    [
        ("In 2020 it was 25. Staff get **25** days in 2026.", "It is 30 in 2026.", "25"),
        ("Hello. The [line manager](https://example.com/1) approves.", "The CFO does.", None),
        ("<table><tr><td>Ghent</td><td>140</td></tr></table>", "| Ghent | 150 |", "140"),
        ("Open daily. R&amp;D pays.", "Sales pay.", "R&amp;D pays"),
        ("Ask the caf&eacute;.", "Ask reception.", "Ask the caf&eacute;"),
        ("In R&D; staff get 25 days.", "Staff get 30 days.", "25"),
        ("4. **Employee**s get 25 days.", "1. Employees get 30 days.", "25"),
        ("Спросите кассира.", "Ask reception.", "Спросите кассира."),
    ],
)
def test_a_span_holds_the_figure_that_differs_or_else_the_line(text, other, quoted):
    span = span_of(last_line_of(text), beside=last_line_of(other))
    assert text[span.start : span.end] == (quoted or text.removeprefix("Hello. ").removesuffix("."))


def test_a_line_is_not_taken_for_the_same_words_further_up():
    text = "Permits last 25 days at most.\n\nAnnual leave:\n- 25 days"
    assert span_of(last_line_of(text), beside=last_line_of("- 30 days")).start == text.rindex("25")


def test_a_short_reply_is_compared_with_its_question():
    assert last_line_of("Can I work abroad?\nYes.").text == "Can I work abroad? Yes."


def test_a_row_or_an_item_is_compared_with_what_it_stands_under():
    assert last_line_of("Not allowed:\n- Dogs").text == "Not allowed: - Dogs"
    assert last_line_of("| Town | Limit |\n| Ghent | 140 |").text == "| Town | Limit | | Ghent | 140 |"
