"""Values as loaders and stores really hand them over."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import combinations

import pytest

from boundary_core.metadata.dates import read_date
from boundary_core.metadata.errors import Unreadable
from boundary_core.metadata.fields import read_field
from boundary_core.metadata.names import read_name, read_names
from boundary_core.metadata.recordable import recordable
from boundary_core.metadata.scalars import read_bool, read_fact, read_number
from boundary_core.metadata.versions import comparable, read_version

DN = "CN=hr,OU=Groups,DC=example,DC=com"
GUID = "0b5e2c1e-7d1a-4c55-9d0e-3f6a8b2c4d10"
NOON = datetime(2027, 6, 30, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "value",
    [
        *(["hr", "legal"], ("hr", None, "legal"), {"hr", "legal"}, '["hr", "legal"]', "['hr', 'legal']"),
        *(
            "('hr', 'legal')",
            "{'hr', 'legal'}",
            "['hr' 'legal']",
            "[hr, legal]",
            "{hr,legal}",
            '"hr","legal"',
        ),
        *(
            "hr,legal",
            " hr , legal, ",
            "hr;legal",
            "hr | legal",
            "|hr|legal|",
            "hr\nlegal",
            "['hr', None, 'legal']",
        ),
    ],
)
def test_a_reader_list_in_any_form(value):
    assert read_names(value) == read_names(json.loads(json.dumps(recordable(value)))) == {"hr", "legal"}


@pytest.mark.parametrize(
    ("value", "names"),
    [
        (DN, {DN}),
        (f"{DN};{DN.replace('hr', 'it')}", {DN, DN.replace("hr", "it")}),
        (["Research, Berlin", "a|b"], {"Research, Berlin", "a|b"}),
        ("Lind, Ana; Berg, Tom", {"Lind, Ana", "Berg, Tom"}),
        ('"Research, Berlin", hr', {"Research, Berlin", "hr"}),
        ("Sales (North, South), hr", {"Sales (North, South)", "hr"}),
        ("auth0|17", {"auth0|17"}),
        ("i:0#.f|membership|ana@example.com", {"i:0#.f|membership|ana@example.com"}),
        ("Ana <Ana@Example.com>", {"ana@example.com"}),
        ([GUID.upper(), "HR"], {GUID, "HR"}),
        ("\u212aim@example.com", {"\u212aim@example.com"}),
        ([17.0, 18], {"17", "18"}),
        (17.0, {"17"}),
        ("None", set()),
        ("[]", set()),
    ],
)
def test_a_name_is_never_cut_in_two(value, names):
    assert read_names(value) == names


@pytest.mark.parametrize(
    "value",
    [
        '["hr", "leg',
        "hr;legal|it",
        "Health, Safety and Environment",
        [["hr"]],
        {"hr": True},
        [True],
        [1.5],
        b"hr",
        2.0**60,
    ],
)
def test_a_reader_list_with_no_sure_reading_is_unreadable(value):
    with pytest.raises(Unreadable):
        read_names(value)


def test_the_policys_separator_settles_a_list():
    assert read_names("Health, Safety and Environment;hr", ";") == {"Health, Safety and Environment", "hr"}


def test_remembered_readings_do_not_confuse_equal_values_of_other_types():
    assert read_names([1]) == read_names(["1"]) == {read_name(1.0)}
    with pytest.raises(Unreadable):
        read_names([True])


@pytest.mark.parametrize(
    "value",
    [
        *(
            date(2027, 6, 30),
            "2027-06-30",
            "2027/6/30",
            "30.06.2027",
            "06/30/2027",
            "30 June 2027",
            "June 30, 2027",
        ),
        *(
            "Wednesday, 30th of June 2027",
            "30-Jun-27",
            20270630,
            "D:20270630",
            ["2027-06-30"],
            "2027年6月30日",
        ),
        {"start": "2027-06-30", "end": None, "time_zone": None},
    ],
)
def test_a_day_holds_to_its_end_in_utc(value):
    assert read_date(value) == ((NOON - 43_200, NOON + 43_200),)


@pytest.mark.parametrize(
    "value",
    [
        *(
            datetime(2027, 6, 30, 12),
            "2027-06-30T12:00:00Z",
            "2027-06-30 14:00:00+02:00",
            NOON,
            int(NOON) * 1000,
        ),
        *(str(NOON), "D:20270630140000+02'00'", "D:20270630120000", "Wed, 30 Jun 2027 12:00:00 GMT"),
        *("6/30/2027 12:00 PM", f"/Date({int(NOON)}000)/", "2027-06-30T12:00:00.0000000Z"),
    ],
)
def test_a_moment_in_any_form(value):
    assert read_date(value) == ((NOON, NOON),)


@pytest.mark.parametrize(
    "value",
    ["", "recently", "June", "30 June", "2027-02-30", 0, 46_568, True, float("inf"), "2027-06-30 12:00 IST"],
)
def test_nothing_is_guessed_for_a_date(value):
    with pytest.raises(Unreadable):
        read_date(value)


def test_an_ambiguous_date_has_a_reading_for_each_order():
    assert read_date("03/04/2027") == (*read_date("2027-03-04"), *read_date("2027-04-03"))
    assert read_date("03/04/2027", "day_first") == read_date("2027-04-03")


@pytest.mark.parametrize(
    "ascending",
    [
        [1, "1.2", "v1.9", "1.10", "2.0-draft", "2.0rc1", "Version 2", "3.0 (approved)", 10.0],
        ["Rev A", "B", "AA"],
        ["2026-12-31", "1 Feb 2027"],
    ],
)
def test_versions_order_as_people_order_them(ascending):
    for older, newer in combinations(map(read_version, ascending), 2):
        assert comparable(older, newer)
        assert older < newer


@pytest.mark.parametrize(("one", "other"), [("B", 2), (2024, 3), ("2027-01-01", "2"), ("2a", "2")])
def test_versions_of_different_schemes_are_not_ordered(one, other):
    assert not comparable(read_version(one), read_version(other))


def test_fields_by_exact_key_then_by_path():
    metadata = {"a.b": 1, "a": {"b": 2, "c d": 3}, "flat": '{"x": {"y": 4}}', "@search.score": 5}
    names = ["a.b", "a.c d", "flat.x.y", "@search.score", "a.z", "A.b"]
    assert [read_field(metadata, name) for name in names] == [1, 3, 4, 5, None, None]


def test_booleans_and_numbers_as_words():
    assert [*map(read_bool, ["True", " yes", 1.0, "FALSE", "n", 0])] == [True] * 3 + [False] * 3
    assert [*map(read_number, ["0.5", Decimal("0.5"), "5e-1"])] == [0.5] * 3
    for value in ("1,234", True, "nan"):
        with pytest.raises(Unreadable):
            read_number(value)


@pytest.mark.parametrize(
    "same",
    [
        [25, 25.0, "25", " 25.0", Decimal(25)],
        [True, "yes"],
        ["Berlin", "berlin "],
        [date(2027, 6, 30), "30 June 2027"],
    ],
)
def test_a_fact_is_the_same_however_it_was_stored(same):
    assert len({read_fact(recordable(value)) for value in same}) == 1
    assert read_fact(same[0]) not in (read_fact(1), read_fact("other"))
