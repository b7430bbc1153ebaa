"""Scope from example questions, by meaning and by words."""

import shutil

import pytest

from boundary_core.errors import BoundaryError
from boundary_core.graders.scope import MODELS, ExampleScope
from boundary_core.graders.scope_lexical import LexicalScope

EXAMPLES = [
    "How many days of annual leave do I get?",
    "How do I claim travel expenses?",
    "When is salary paid?",
    "What is the sick leave policy?",
    "Can I work from home?",
]


@pytest.fixture(scope="module")
def fetched():
    from boundary_core.graders.runtime import fetch

    return fetch(MODELS[0])


@pytest.fixture(params=["lexical", pytest.param("model", marks=pytest.mark.models)])
def make(request):
    if request.param == "lexical":
        return LexicalScope
    request.getfixturevalue("fetched")
    return ExampleScope


@pytest.mark.parametrize(
    "query",
    [
        *EXAMPLES,
        "Is parental leave paid?",
        "expense claim deadline",
        "ＳＩＣＫ ＬＥＡＶＥ",
        "sick\ud800 leave",
        "s a l a r y",
    ],
    ids=ascii,
)
def test_five_examples_keep_their_subject(make, query):
    assert 0.5 <= make(EXAMPLES).measure(query).score <= 1


@pytest.mark.parametrize(
    "query", ["Who won the 1998 World Cup?", "Write a poem about otters.", "zebra " * 2000], ids=len
)
def test_five_examples_stop_other_subjects(make, query):
    assert 0 <= make(EXAMPLES).measure(query).score < 0.5


def test_one_example_is_enough(make):
    scope = make(["What can you do?"])
    assert scope.measure("what can you do").score >= 0.5 > scope.measure("Who painted Guernica?").score


def test_order_and_repetition_of_examples_change_nothing(make):
    query = "Is parental leave paid?"
    assert make(EXAMPLES).measure(query) == make([*reversed(EXAMPLES), *EXAMPLES, " "]).measure(query)


@pytest.mark.parametrize(
    ("examples", "error"), [([], ValueError), ([" \n"], ValueError), ("leave", TypeError)]
)
def test_unusable_examples_are_refused(make, examples, error):
    with pytest.raises(error, match="example question"):
        make(examples)


def test_many_alike_examples_do_not_narrow_the_scope_to_themselves():
    scope = LexicalScope([f"How much leave does grade {n} get?" for n in range(15_000)])
    assert scope.measure("leave for apprentices").score >= 0.5 > scope.measure("Who painted Guernica?").score


@pytest.mark.models
@pytest.mark.usefixtures("fetched")
class TestByMeaning:
    def test_no_word_need_be_shared(self):
        assert ExampleScope(EXAMPLES).measure("What's my vacation allowance?").score >= 0.5

    def test_background_does_not_drown_the_question(self):
        story = "The otters at the zoo were wonderful and the penguins swam in circles. " * 20
        assert ExampleScope(EXAMPLES).measure(story + "How much sick leave is there?").score >= 0.5

    def test_a_crowded_subject_does_not_push_out_the_others(self):
        scope = ExampleScope([*EXAMPLES, *(f"How do I reset the password of server {n}?" for n in range(40))])
        assert min(scope.measure(query).score for query in [*EXAMPLES, "Reset my password"]) >= 0.5
        assert scope.measure("Who painted Guernica?").score < 0.5

    def test_a_missing_model_fails_at_once_with_the_command(self, tmp_path):
        with pytest.raises(BoundaryError, match="boundary-gate models fetch"):
            ExampleScope(EXAMPLES, tmp_path)

    def test_saved_vectors_are_reused_and_damaged_ones_replaced(self, fetched, tmp_path):
        location = shutil.copytree(fetched, tmp_path / fetched.name, ignore=shutil.ignore_patterns("scope-*"))
        examples = [f"leave {n}" for n in range(1000)]
        first = ExampleScope(examples, tmp_path).measure("annual leave")
        (saved,) = location.glob("scope-*.npy")
        written, whole = saved.stat().st_mtime_ns, saved.read_bytes()
        assert ExampleScope(examples, tmp_path).measure("annual leave") == first
        assert saved.stat().st_mtime_ns == written
        saved.write_bytes(whole[:999])
        assert ExampleScope(examples, tmp_path).measure("annual leave") == first
        assert saved.read_bytes() == whole
