"""When two answers give the same figure."""

import pytest

from boundary_core.graders.conflict.quantities import Relation, relation

SAME = [
    ("25", "twenty-five"),
    ("25 days", "twenty five working days"),
    ("25 days", "five weeks"),
    ("28 days", "four weeks"),
    ("six months", "half a year"),
    ("18 months", "one and a half years"),
    ("two-year", "24 months"),
    ("72 hours", "three days"),
    ("every 90 days", "quarterly"),
    ("twice a year", "every six months"),
    ("1,200", "one thousand two hundred"),
    ("250", "two hundred and fifty"),
    ("1.2 million", "1,234,567"),
    ("$50k", "50,000 dollars"),
    ("€1.500", "1,500 euros"),
    ("2,5 %", "2.5 percent"),
    ("6%", "six per cent"),
    ("1 GB", "1000 megabytes"),
    ("November 15", "15th Nov"),
    ("the twenty-second", "the 22nd"),
    ("2024-03-01", "1 March 2024"),
    ("15/03/2024", "March 15, 2024"),
    ("1976", "January 1, 1976"),
    ("It is paid within a week.", "It is paid within 7 days."),
    ("50 euros (section 4)", "50 euros (section 7)"),
    ("6 p.m.", "18:00"),
    ("Tuesdays", "every Tuesday morning"),
]
DIFFERENT = [
    ("25 days", "30 days"),
    ("25 days", "25 weeks"),
    ("30 days", "31 days"),
    ("four weeks", "two months"),
    ("twenty-five", "twenty"),
    ("$150", "€150"),
    ("5%", "5 days"),
    ("1.5%", "15%"),
    ("-20 degrees", "20 degrees"),
    ("100 MB", "100 GB"),
    ("Probation lasts 3 months.", "3. Probation lasts 3 weeks."),
    ("It is changed annually by all staff.", "It is changed every 6 months."),
    ("8 am", "8 pm"),
    ("3 June 1912", "6 March 1912"),
    ("November 15", "December 15"),
    ("Tuesday", "Thursday"),
    ("version 3.1", "version 3.10"),
]


@pytest.mark.parametrize(("left", "right"), SAME + DIFFERENT)
def test_figures_are_compared_by_their_value(left, right):
    expected = Relation.SAME if (left, right) in SAME else Relation.DIFFERENT
    assert relation("What?", left, right) is relation("What?", right, left) is expected


def test_a_figure_of_the_question_is_no_answer():
    found = relation("Who signs above $50,000?", "the CFO above $50,000", "the board above $50,000")
    assert found is Relation.INCOMPARABLE


def test_a_figure_that_the_asker_expects_can_be_contradicted():
    assert relation("Do I get 25 days?", "Staff get 25 days.", "Staff get 30 days.") is Relation.DIFFERENT
