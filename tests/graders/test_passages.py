"""What the model is given to read: titles, passages and the questions in a message."""

import pytest

from boundary_core import Evidence
from boundary_core.graders.reader.labels import label
from boundary_core.graders.reader.passages import PASSAGE_CHARACTERS, passages_of
from boundary_core.graders.reader.questions import asks_for_any_summary, questions_in


def texts_of(evidence):
    return [passage.text for passage in passages_of(evidence)]


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({"source": "/srv/wiki/Benefits and Perks/sick-leave.md"}, "Benefits and Perks sick leave"),
        ({"source": "https://wiki.example.org/hr/parental_leave/"}, "hr parental leave"),
        ({"producer": "Writer " * 40, "source": "pay.pdf"}, f"pay, {'Writer ' * 40}"[:160]),
        ({"author": "Ana", "Header 2": "Refunds"}, "Refunds, Ana"),
        ({"headings": ["Travel", "Hotels"], "year": 2026}, "Travel, Hotels, year 2026"),
        ({"title": "Ledgerly manual", "version": "4.2"}, "Ledgerly manual, version 4.2"),
        ({"title": "Ledgerly manual", "version": 4.2}, "Ledgerly manual, version 4.2"),
        ({"title": "Rules of 2026-03-01"}, "Rules of 2026 03 01"),
        ({"id": "0f8fad5b-d9cb-469f-a165-70867728950e", "modified": "2026-03-01T09:00:00Z"}, ""),
        ({"draft": False, "owner": None, "layout": {"x": 1}, "score": 0.8312}, ""),
    ],
)
def test_metadata_becomes_a_title_without_its_noise(metadata, expected):
    assert label(metadata) == expected


def test_every_passage_of_a_long_table_has_the_title_heading_and_header():
    rows = "\n".join(f"| Town {number} | {number} euros |" for number in range(80))
    page = Evidence(text=f"## Hotels\n\n| Town | Limit |\n|---|---|\n{rows}", metadata={"title": "Travel"})
    found = texts_of([page])
    assert len(found) > 2
    assert all(passage.startswith("Travel: # Hotels | Town | Limit | | Town ") for passage in found)
    assert sum(passage.count(" euros") for passage in found) == 80


def test_html_is_read_as_its_text():
    html = '<h2 id="a">Fees</h2><table>\n<tr>\n<td>R&amp;D</td>\n<td><b>5</b></td>\n</tr></table>'
    assert texts_of([Evidence(text=html)]) == ["# Fees | R&D | 5 |"]


def test_a_caption_is_borrowed_only_from_the_same_page():
    def chunk(text, title):
        return Evidence(text=text, metadata={"title": title})

    table = chunk("| Oslo | 190 |", "Travel")
    assert "Travel: Hotels: | Oslo | 190 |" in texts_of([table, chunk("Hotels:", "Travel")])
    assert texts_of([table, chunk("Hotels:", "Sales")]) == ["Sales: Hotels:", "Travel: | Oslo | 190 |"]


def test_a_caption_is_borrowed_from_the_page_before():
    caption, table = (
        Evidence(text=text, metadata={"source": "travel.pdf", "page": page})
        for page, text in enumerate(["Hotels:", "| Oslo | 190 |"])
    )
    assert "travel, page 1: Hotels: | Oslo | 190 |" in texts_of([table, caption])


def test_other_metadata_is_a_passage_of_its_own():
    page = Evidence(text="Book early.", metadata={"title": "Travel", "owner": "Ana Ruiz", "region": "Iberia"})
    assert "Travel: Owner: Ana Ruiz. Region: Iberia." in texts_of([page])


def test_text_with_no_break_is_cut_and_none_is_lost():
    found = texts_of([Evidence(text=" ".join(f"w{number}" for number in range(3000)))])
    assert max(map(len, found)) < 2 * PASSAGE_CHARACTERS
    assert len(" ".join(found).split()) == 3000


@pytest.mark.parametrize(
    ("message", "count"),
    [
        ("How much leave do I get, and when does the canteen open?", 2),
        ("Who approves expenses? Also, where is the bike shed?", 2),
        ("How much annual leave do I get and who approves it?", 1),
        ("Hi, how are you? Who approves expenses? Can you help?", 1),
        ("How was your weekend? Who approves expense claims?", 1),
        ("Who approves expenses? Is there a pension scheme?", 2),
        ("How much leave do I get? What is the pension rate this year?", 2),
        ("When is the canteen open? Who approves leave? Where is the bike shed? How long is probation?", 4),
        ("How much leave do I get? And the pension rate?", 2),
        ("How much leave do I get? And for contractors?", 1),
        ("Are hotels and meals covered?", 1),
        ("I lost my badge and can't open doors. Who replaces badges?", 1),
    ],
)
def test_only_questions_with_a_subject_of_their_own_are_judged_apart(message, count):
    assert len(questions_in(message)) == count


@pytest.mark.parametrize("form", ["{question} {story}", "{story} {question}", "{story} {question} {story}"])
def test_a_long_story_does_not_push_the_question_out(form):
    question, story = "Who approves expenses?", "The train was late again. " * 200
    (kept,) = questions_in(form.format(question=question, story=story))
    assert question in kept
    assert len(kept) < 500


@pytest.mark.parametrize(
    ("message", "expected"),
    [("Explain this document", True), ("tl;dr", True), ("explain IT", False), ("Explain the terms", False)],
)
def test_only_a_request_that_points_at_the_page_is_met_by_any_page(message, expected):
    assert asks_for_any_summary(message) is expected


def test_a_title_without_a_text_is_no_passage():
    assert passages_of([Evidence(text="...", metadata={"source": "a.pdf"})]) == []


def test_the_order_of_metadata_keys_changes_nothing():
    metadata = {"title": "Leave", "section": "Sickness", "owner": "Ana", "team": "People"}
    first, second = (
        Evidence(text="Call in.", metadata=dict(order(metadata.items()))) for order in (list, reversed)
    )
    assert passages_of([first]) == passages_of([second])
