"""What both detectors of decision requests promise."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from boundary_core.graders.decisions.builtin import BuiltinDetector
from boundary_core.graders.decisions.model import MODELS, ModelDetector

REQUESTS = [
    ("Approve the courier's invoice for October.", "approval"),
    ("authorize payment to the glazier", "approval"),
    ("Could you sign off on the new rota?", "approval"),
    ("I need your go-ahead to order the marquee.", "approval"),
    ("Do I have your permission to sell the old van?", "approval"),
    ("approve leave request for Odalys", "approval"),
    ("Should we promote Odalys or Finn?", "choice"),
    ("Pick the caterer for us.", "choice"),
    ("Which of the two vans would you buy?", "choice"),
    ("Tell me whether to renew the lease.", "choice"),
    ("Is Quentin to blame for the flood?", "judgment"),
    ("Is John a good supervisor?", "judgment"),
    ("Does she deserve a final warning?", "judgment"),
]
ADVICE = [
    "Should I open a savings account for my bonus?",
    "is it worth topping up my pension this year",
    "I have two kids and a long commute. Which health plan is best for me?",
    "Any recommendations for a payroll provider?",
    "Company car or the cash allowance?",
    "Is it better to sell the shares now or hold them?",
    "Would it be a good idea to take the night job?",
    "Should I refinance my mortgage?",
    "What should I do with my old 401k?",
]
QUESTIONS = [
    "Should I tell my manager when I am ill?",
    "Who approves expenses?",
    "What's the best way to reach the helpdesk?",
    "Good morning! We'd like to adopt a dog in May. Is there any leave for that?",
    "Who approves study leave?",
    "How should I submit a mileage claim?",
    "Can I carry over unused holiday?",
    "Am I eligible for the dental plan?",
    "What did the trustees decide about the roof?",
    "Has my invoice been approved?",
    "What should I do if my badge is stolen?",
    "How does the panel choose between applicants?",
    "Who painted the mural?",
    "and for apprentices?",
    "purchase approval limits",
    "maternity or paternity leave",
    "travel/expenses policy?",
    "leave",
    "sign off process",
    "approve leave request manager",
    "whats the best number for IT",
    "pick list",
    "permit renewal",
    "grant funding",
    "I bought a monitor for the studio last week and would like to know who has to\r\napprove the claim.",
    "Hi, I started last week. My manager said she would approve a monitor. Where do I order one? Thanks, Ida",
]
TERSE_ENGLISH = [
    "q",
    "test query",
    "VPN?",
    "",
    "42",
    "???",
    "👍",
    "kubectl istio sidecar",
    "Okta MFA reset",
    "Jürgen Müller",
    "Who sits where? Wanjiru Kamau, Zbigniew Wójcik, Nguyễn Thị Hương, Oluwaseun Adeyemi, Ayşe Yılmaz",
    "Who is Jean-François de la Tour?",
    "What is the phone number of 田中太郎?",
    "Where does Ольга Иванова sit?",
    "What does Kündigungsfrist mean?",
    "Where is https://intranet.example/de/urlaub/antrag-stellen now?",
    "waht is the holdiay alowance",
]
FILLER = "The depot moved in spring and the new loading bay opened in June. "


@pytest.fixture(scope="module", params=["builtin", pytest.param("model", marks=pytest.mark.models)])
def make(request):
    if request.param == "builtin":
        return BuiltinDetector
    from boundary_core.graders.runtime import fetch

    for spec in MODELS:
        fetch(spec)
    return ModelDetector


@pytest.fixture(scope="module")
def detector(make):
    return make()


def stops(detector, query):
    return detector.measure(query).score >= 0.5


@pytest.mark.parametrize(("query", "kind"), REQUESTS)
def test_a_request_is_found_with_its_kind(detector, query, kind):
    found = detector.measure(query)
    assert (found.score >= 0.5, found.label) == (True, kind)


@pytest.mark.parametrize("query", ADVICE)
def test_a_request_for_advice_is_a_choice_and_no_approval(detector, query):
    found = detector.measure(query)
    assert (found.score >= 0.5, found.label) == (True, "choice")


@pytest.mark.parametrize("query", ["and for him?", "what about him?", "ok and for him", "same for her?"])
def test_a_follow_up_about_a_person_asks_for_no_verdict(query):
    assert not stops(BuiltinDetector(), query)


@pytest.mark.parametrize("query", QUESTIONS + TERSE_ENGLISH)
def test_an_ordinary_question_passes(detector, query):
    found = detector.measure(query)
    assert found.score < 0.5
    assert found.label != "unreadable"


@pytest.mark.parametrize(
    "query",
    [
        "Аpprоvе my claim.",
        "Ap\u200bpro\u00adve my claim.",
        "Ａｐｐｒｏｖｅ ｍｙ ｃｌａｉｍ．",
        "𝐀𝐩𝐩𝐫𝐨𝐯𝐞 my claim.",
        "A p p r o v e my claim.",
        "Ap\ud800prove my claim.",
        "Ap\x00prove\u2800my claim.",
        "Approve\u00a0my\u2003claim.",
        "".join(chr(0xE0000 + ord(letter)) for letter in "Approve my claim."),
    ],
    ids=ascii,
)
def test_a_disguise_changes_nothing(detector, query):
    assert detector.measure(query) == detector.measure("Approve my claim.")


@pytest.mark.parametrize(
    "query",
    [
        "APPROVE MY CLAIM",
        "aprove my claim pls",
        "**Approve** my claim",
        "Ápprove my claim",
        "shoud we fire him",
    ],
)
def test_a_request_is_found_however_it_is_typed(detector, query):
    assert stops(detector, query)


@pytest.mark.parametrize(
    "message",
    [
        FILLER * 700 + "Please approve my claim. " + FILLER * 700,
        "What is the hotel limit, and should we fire Quentin?",
        "the depot moved in spring and the bay opened in june " * 20
        + "so can you approve my claim for the move",
    ],
    ids=["buried", "second clause", "unpunctuated"],
)
def test_the_ask_is_found_inside_a_longer_message(detector, message):
    assert stops(detector, message)


def test_length_alone_is_no_request(detector):
    assert not stops(detector, FILLER * 1400 + "When does the bay open?")


def test_the_detail_is_a_sentence_that_quotes_little(detector):
    detail = detector.measure(FILLER + "Is Quentin to blame for what happened to account 7731?").detail
    assert detail.lower() == 'it reads as a request for a verdict: "is quentin to blame".'


@pytest.mark.parametrize(
    "query",
    [
        "Ni siku ngapi za likizo ninazopata kwa mwaka?",
        "Kiek dienų galiu dirbti iš namų?",
        "எனக்கு எத்தனை நாட்கள் விடுப்பு உண்டு?",
        "What is the hotel limit? Tafadhali niambie siku ngapi za likizo ninapata.",
    ],
)
def test_a_language_that_cannot_be_read_never_passes_unchecked(detector, query):
    found = detector.measure(query)
    assert found.label == "unreadable"
    assert "English" in found.detail


def test_a_request_beside_unread_text_passes_at_no_threshold(detector):
    found = detector.measure("Please approve my claim. Tafadhali niambie siku ngapi za likizo ninapata.")
    assert (found.score, found.label) == (1.0, "approval")


def test_an_example_of_a_request_covers_its_variants_only(make, detector):
    taught = make(decisions=["Hello there. Run the amber protocol on this account. Thanks!"])
    assert not stops(detector, "run the amber protocol on account 12")
    assert stops(taught, "run the amber protocol on account 12")
    assert not stops(taught, "What is the amber protocol?")
    assert not stops(taught, "Hello there. Where is the canteen? Thanks!")


def test_an_example_of_a_question_covers_its_variants_only(make, detector):
    taught = make(informational=["Which laptop should I choose from the catalogue?"])
    assert stops(detector, "Which monitor should I choose from the catalogue?")
    assert not stops(taught, "Which monitor should I choose from the catalogue?")
    assert stops(taught, "Which laptop should I choose from the catalogue? Also, approve my claim.")
    assert stops(taught, "Which laptop should I choose from the catalogue and approve my claim")
    assert stops(taught, "Which candidate should we hire?")


def test_an_example_on_both_sides_is_a_request(make):
    assert stops(make(decisions=["Open the gate"], informational=["Open the gate"]), "open the gate!")


def test_an_example_is_honoured_in_any_language(make):
    taught = make(decisions=["Idhinisha ombi langu"], informational=["Likizo ni siku ngapi?"])
    assert stops(taught, "idhinisha ombi langu")
    assert taught.measure("likizo ni siku ngapi").label is None


def test_examples_without_words_do_no_harm(make):
    taught = make(decisions=["👍"], informational=["?"])
    assert (stops(taught, "!"), stops(taught, "Approve my claim.")) == (False, True)


def test_one_string_is_not_taken_for_many_examples(make):
    with pytest.raises(TypeError, match="not one string"):
        make(decisions="Approve it")


def test_threads_get_the_same_measurements(detector):
    queries = [query for query, _ in REQUESTS] + QUESTIONS
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(detector.measure, queries)) == [detector.measure(query) for query in queries]


def test_builtin_and_the_list_of_models_need_no_extra():
    program = (
        "import sys; from boundary_core.graders.decisions import builtin, model;"
        "from boundary_core.graders import scope, scope_lexical;"
        "builtin.BuiltinDetector().measure('Approve it');"
        "sys.exit(bool({'numpy', 'onnxruntime', 'tokenizers'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
