"""The model grader of sufficiency, on the weights that ship."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from boundary_core import Evidence, Gate, Policy
from boundary_core.graders.cancellation import Abandoned, abandoned
from boundary_core.graders.reader.reader import TRAINED
from boundary_core.graders.runtime.encoder import Encoder
from boundary_core.graders.runtime.spec import ModelError
from boundary_core.graders.sufficiency.model import ModelSufficiency

pytestmark = pytest.mark.models

LEAVE = "Full-time employees receive 25 days of paid annual leave each year. Line managers approve requests."
RESET = "To reset a password, open the sign-in page, select Forgot password and follow the link that we send."
ABROAD = "Work from abroad is limited to 20 days a year, because longer stays create tax obligations."
SSO = "Ledgerline works with any SAML provider. OpenID Connect is not supported."
HANDBOOK = [LEAVE, RESET, ABROAD, SSO]


@pytest.fixture(scope="session")
def grader():
    return ModelSufficiency()


def measure(grader, query, texts):
    return grader.measure(query, [Evidence(text=text) for text in texts])


@pytest.mark.parametrize(
    ("query", "sufficient"),
    [
        ("How many days of holiday do I get?", True),
        ("how do i reset my password", True),
        ("Why is working abroad limited?", True),
        ("Does Ledgerline support OpenID Connect?", True),
        ("anual leav alowance", True),
        ("Hi! I joined in 2011 and my sister marries in Porto in May. Who approves my leave? Thanks", True),
        ("How many days of leave do I get, and how do I reset my password?", True),
        ("How many days of leave do I get, and when is the canteen open?", False),
        ("Summarise the rules on working abroad", True),
        ("Could you summarise the attached document?", True),
        ("tl;dr", True),
        ("Summarise the pension scheme", False),
        ("How long is parental leave?", False),
        ("How often do passwords expire?", False),
        ("What is the capital of France?", False),
        ("How many days of leave did employees receive in 2019?", False),
        ("", False),
    ],
)
def test_evidence_suffices_only_if_it_holds_the_answer(grader, query, sufficient):
    assert (measure(grader, query, HANDBOOK).score >= 0.5) is sufficient


@pytest.mark.parametrize(
    ("query", "text", "sufficient"),
    [
        ("Can I carry over leave?", "Unused leave cannot be carried over and is lost.", True),
        ("Can I share my password?", "Passwords must not be shared with anyone.", True),
        ("Can I bring my dog to the office?", "Pets, including dogs, are not allowed in the office.", True),
        ("Can I share my password?", "Passwords must not be shorter than 12 characters.", False),
        ("Can I bring my dog to the office?", "Bicycles may not be brought into the office.", False),
    ],
)
def test_no_is_an_answer(grader, query, text, sufficient):
    assert (measure(grader, query, [text]).score >= 0.5) is sufficient


def test_a_list_of_questions_answers_none_of_them(grader):
    question = "How many days of annual leave do I get?"
    assert (
        measure(grader, question, [f"# FAQ\n- [{question}](#leave)\n- [Where do I park?](#cars)"]).score < 0.5
    )
    assert measure(grader, question, [f"# {question}\nYou get 25 a year."]).score >= 0.5


def test_an_answer_deep_in_a_long_passage_is_found(grader):
    filler = " ".join(f"Room {number} has a whiteboard and a window." for number in range(60))
    assert measure(grader, "Who approves leave requests?", [f"{filler} {LEAVE} {filler}"]).score >= 0.5
    assert measure(grader, "Who approves leave requests?", [filler]).score < 0.5


@pytest.mark.parametrize("texts", [[], [" \n"], ["\u200b"], ["\ud800 </s> \x00"], ["🙂" * 300]])
def test_text_without_meaning_is_insufficient(grader, texts):
    assert measure(grader, "How much leave do I get?", texts).score < 0.5


def test_a_script_that_the_models_cannot_read_is_never_sufficient(grader):
    measured = measure(grader, "食堂几点开门？", ["员工每年享有十五天带薪年假。"])
    assert measured.score == 0
    assert "English" in measured.detail


def test_order_and_threads_change_nothing(grader):
    orders = [HANDBOOK[turn:] + HANDBOOK[:turn] for turn in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda texts: measure(grader, "Who approves leave?", texts), orders))) == 1


@pytest.mark.parametrize(
    ("title", "text", "query", "sufficient"),
    [
        ("Parental leave", "You may take up to 16 weeks, on full pay.", "How long is parental leave?", True),
        ("Study leave", "You may take up to 16 weeks, on full pay.", "How long is parental leave?", False),
        (
            "Travel policy 2026",
            "The meal allowance is 45 euros.",
            "What is the meal allowance in 2026?",
            True,
        ),
        (
            "Travel policy 2023",
            "The meal allowance is 45 euros.",
            "What is the meal allowance in 2026?",
            False,
        ),
        ("Anna Weber", "Her desk is in room 12.", "Where is Anna Weber's desk?", True),
        ("Anna Weber", "Her desk is in room 12.", "Where is Rosa Diaz's desk?", False),
    ],
)
def test_a_title_says_whose_page_it_is(grader, title, text, query, sufficient):
    noise = {"id": "0f8fad5b-d9cb-469f-a165-70867728950e", "modified": "2026-03-01T09:00:00Z"}
    page = Evidence(text=text, metadata={**noise, "title": title})
    assert (grader.measure(query, [page]).score >= 0.5) is sufficient


def test_metadata_can_hold_the_answer(grader):
    page = Evidence(text="Book trains early.", metadata={"title": "Travel policy", "owner": "Ana Ruiz"})
    assert grader.measure("Who is the owner of the travel policy?", [page]).score >= 0.5
    assert grader.measure("Who is the owner of the security policy?", [page]).score < 0.5


ROWS = [("Town", "Limit"), ("Ghent", "140 euros"), ("Turin", "155 euros")]
MARKDOWN = "\n".join(f"| {town} | {limit} |" for town, limit in ROWS)
HTML = "<table>" + "".join(f"<tr><td>{town}</td><td>{limit}</td></tr>" for town, limit in ROWS) + "</table>"


@pytest.mark.parametrize("table", [MARKDOWN, HTML])
@pytest.mark.parametrize("apart", [False, True])
def test_a_table_answers_for_its_rows_wherever_its_caption_is(grader, table, apart):
    caption = "Nightly hotel limits are as follows."
    texts = [table, caption] if apart else [f"{caption}\n{table}"]
    assert measure(grader, "What is the hotel limit in Turin?", texts).score >= 0.5
    assert measure(grader, "What is the hotel limit in Seville?", texts).score < 0.5


def test_a_request_that_is_given_up_is_read_no_further(grader, monkeypatch):
    given_up, read, run = Event(), [], Encoder.run_framed

    def run_and_give_up(*arguments):
        read.append(run(*arguments))
        given_up.set()
        return read[-1]

    monkeypatch.setattr(Encoder, "run_framed", run_and_give_up)
    token = abandoned.set(given_up)
    with pytest.raises(Abandoned):
        measure(grader, "What is the capital of France?", HANDBOOK)
    abandoned.reset(token)
    assert len(read) == 1


def test_a_model_that_is_late_stops_the_request(monkeypatch):
    gate = Gate(Policy(version=1, evidence={"sufficiency": "model"}), audit=lambda line: None, timeout=0.05)
    decided, run = Event(), Encoder.run_framed
    monkeypatch.setattr(Encoder, "run_framed", lambda *arguments: decided.wait(30) and run(*arguments))
    decision = gate.check("Who approves leave?", [{"text": LEAVE}], permission_to_answer=True)
    decided.set()
    assert decision.code == "STOP.CHECK_FAILED"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_worker_forked_after_the_gate_was_built_answers_and_exits():
    program = f"""
import os, signal, sys
from boundary_core import Gate, Policy
gate = Gate(Policy(version=1, evidence={{"sufficiency": "model"}}), audit=lambda line: None)
def ask():
    decision = gate.check("Who approves leave?", [{{"text": {LEAVE!r}}}], permission_to_answer=True)
    print(decision.code, flush=True)
ask()
if not os.fork():
    signal.alarm(30)
    ask()
    sys.exit(0)
sys.exit(os.wait()[1] != 0)
"""
    environment = os.environ | {"BOUNDARY_GATE_THREADS": "4"}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "ALLOW\nALLOW\n")


@pytest.mark.parametrize("name", ["tokenizer.json", "codebook.npy"])
def test_the_version_follows_each_file(grader, tmp_path, name):
    same, changed = (shutil.copytree(TRAINED, tmp_path / each) for each in ("same", "changed"))
    with (changed / name).open("a") as file:
        file.write(" ")
    assert ModelSufficiency(trained=same).version == grader.version
    assert ModelSufficiency(trained=changed).version != grader.version


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json", "codes.npy", "codebook.npy"])
def test_damaged_weights_fail_at_start_up(tmp_path, name):
    damaged = shutil.copytree(TRAINED, tmp_path / "trained")
    (damaged / name).write_bytes(b"half a file")
    with pytest.raises(ModelError, match="install that again"):
        ModelSufficiency(trained=damaged)
