"""How messages and passages are cut up for the models."""

import re
from itertools import pairwise

import pytest

from boundary_core.graders.reading.question import as_question, is_open, is_yes_or_no
from boundary_core.graders.reading.sentences import sentences, windows
from boundary_core.graders.reading.wording import in_their_words


@pytest.mark.parametrize(
    "parts",
    [
        ["Ask Dr. Lee, e.g. by phone.", "It costs $1.50!", "Really?"],
        ["Leave", "- 25 days a\nyear", "- 5 carried over"],
        ['She said "no."', "Then she left"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(parts):
    text = " \n".join(parts)
    assert [text[start:end] for start, end in sentences(text)] == parts


@pytest.mark.parametrize("text", ["", "one", "word " * 999, "A sentence of six words here. " * 200])
def test_windows_overlap_and_leave_out_no_token(text):
    tokens = [word.span() for word in re.finditer(r"\S+", text)]
    held = [{t for t in tokens if start <= t[0] and t[1] <= end} for start, end in windows(text, tokens, 60)]
    assert set().union(*held) == set(tokens)
    assert all(len(window) <= 60 for window in held)
    assert all(earlier & later for earlier, later in pairwise(held))
    assert sum(map(len, held)) <= 2 * len(tokens)


def test_a_search_query_becomes_a_question():
    assert as_question("  who approves\nleave ") == "Who approves leave?"


@pytest.mark.parametrize("before", [0, 30, 60])
def test_the_ask_is_found_anywhere_in_a_long_message(before):
    chat = ["The weather was fine at the weekend."] * 60
    question = as_question(" ".join([*chat[:before], "How much leave do I get?", *chat[before:]]))
    assert "How much leave do I get?" in question
    assert len(question) < 400


@pytest.mark.parametrize(
    ("question", "yes_or_no", "open_ended"),
    [
        ("Who approves leave?", False, False),
        ("Can you tell me who approves leave?", False, False),
        ("Hi, can I bring my dog?", True, True),
        ("How do I book leave?", False, True),
        ("Maternity pay?", False, True),
    ],
)
def test_kinds_of_question(question, yes_or_no, open_ended):
    assert (is_yes_or_no(question), is_open(question)) == (yes_or_no, open_ended)


@pytest.mark.parametrize(
    ("question", "text", "reworded"),
    [
        ("How much vacation?", "Annual leave is 25 days.", "How much annual leave?"),
        ("How much holiday?", "Annual leave is on top of public holidays.", "How much annual leave?"),
        ("How much vacation?", "Vacation, or annual leave, is 25 days.", "How much vacation?"),
        ("Is Monday a public holiday?", "Annual leave is 25 days.", "Is Monday a public holiday?"),
    ],
)
def test_a_question_takes_the_synonym_that_the_passages_use(question, text, reworded):
    assert in_their_words(question, [text]) == reworded
