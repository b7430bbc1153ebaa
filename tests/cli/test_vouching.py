"""`calibrate --confidence`, the cache, and `eval` with a judge."""

import sys
from math import comb
from pathlib import Path
from random import Random

import pytest

from boundary_core.evaluation.calibration.binomial import cases_needed, mistakes_borne
from boundary_core.evaluation.calibration.fitting import ErrorLimit
from boundary_core.policy.grading import Sufficiency
from lab.judge.simulation import simulate
from tests.cli.calling import call, refusal, request, write_host, write_lines, write_policy
from tests.judges import with_spelt_local_models
from tests.support import doc

pytestmark = pytest.mark.usefixtures("in_empty_folder")

HOST = ("--gate", "host:gate")
SURE = ("--confidence", "95%")


@pytest.fixture(autouse=True)
def _local_models(monkeypatch):
    with_spelt_local_models(monkeypatch)


def hosted(sufficiency, version="acme-7", before="pass", **evidence):
    """Writes the user's module. `before` is a line that runs in each call of the judge."""
    sys.modules.pop("host", None)
    write_policy(question={"decisions": "host"}, evidence={"sufficiency": sufficiency} | evidence)
    write_host(f"""
        import threading
        from tests.judges import as_spelt
        prompts, together = [], threading.Barrier(3)

        def complete(prompt):
            prompts.append(prompt)
            {before}
            return as_spelt(prompt)

        gate = Gate(policy, judge=LLMJudge(complete, version={version!r}))
    """)


def calls():
    return len(sys.modules["host"].prompts)


def cases_of(allow, refuse):
    """Each case is a local score and a judge's."""
    labelled = [("answerable", scores) for scores in allow] + [("unanswerable", scores) for scores in refuse]
    cases = [
        request(docs=[doc(text=f"local={local} judge={judge} case {n}")], label=label)
        for n, (label, (local, judge)) in enumerate(labelled)
    ]
    return write_lines("cases.jsonl", cases)


def noisy(count=60):
    draw = Random(2).betavariate
    sides = (((4, 1.5), (9, 1)), ((1.5, 4), (1, 9)))
    return cases_of(*([[f"{draw(*tier):.3f}" for tier in side] for _ in range(count)] for side in sides))


def counts(report):
    return [report[key]["count"] for key in ("false_stop", "false_allow")]


@pytest.mark.parametrize(("cases", "limit"), [(58, 0.05), (59, 0.05), (200, 0.05), (300, 0.01), (41, 0.5)])
def test_the_binomial_test_is_exact(cases, limit):
    def chance(most):
        return sum(comb(cases, k) * limit**k * (1 - limit) ** (cases - k) for k in range(most + 1))

    borne = mistakes_borne(cases, limit, 0.95)
    assert chance(borne) <= 0.05 < chance(borne + 1)


def test_the_cases_needed_are_the_known_ones():
    assert [cases_needed(0.05, 0.95, mistakes) for mistakes in range(4)] == [59, 93, 124, 153]
    assert cases_needed(0.01, 0.95) == 299


@pytest.mark.parametrize("kind", ["false_allow", "false_stop"])
def test_in_simulation_the_guarantee_holds_where_a_plain_fit_does_not(kind):
    limit, trials = ErrorLimit(kind, 0.2), 200
    vouched = simulate("model", limit, 0.9, 40, trials)
    assert (vouched.offered, vouched.rate > 0.1) == (trials, True)
    assert 0 < vouched.broken <= 0.1 * trials
    assert simulate("model", limit, None, 40, 40).broken > 10


def test_with_too_few_cases_it_says_how_many_and_calls_no_model():
    hosted("llm")
    arguments = ("calibrate", *HOST, cases_of([(0, 1)] * 9, [(0, 0)] * 58), "--false-allow", "5%", *SURE)
    done = call(*arguments)
    (fit,) = done.json["fits"]
    assert (done.code, fit["cases_needed"], fit["threshold"], fit["settings"]) == (1, 59, None, None)
    shown = call(*arguments, terminal=True).out
    assert "at least 59 cases to refuse, and there are 58" in " ".join(shown.split())
    assert "threshold:" not in shown
    assert calls() == 0


def test_a_mistake_that_no_threshold_mends_needs_more_cases():
    hosted("llm")
    cases = cases_of([(0, 1)] * 5, [(0, 0)] * 58 + [(0, 1)])
    done = call("calibrate", *HOST, cases, "--false-allow", "5%", *SURE, "--plot", "plot.svg")
    assert (done.code, done.json["fits"][0]["settings"], done.json["fits"][0]["cases_needed"]) == (
        1,
        None,
        93,
    )


@pytest.mark.parametrize("use", ["model", "cascade"])
@pytest.mark.parametrize(("flag", "held"), [("--false-stop", 0), ("--false-allow", 1)])
def test_the_gate_does_under_the_offered_settings_what_was_shown(use, flag, held):
    hosted(use)
    cases = noisy()
    (fit,) = call("calibrate", *HOST, cases, flag, "15%", *SURE, "--plot", "plot.svg").json["fits"]
    assert counts(fit["on_fitted_cases"])[held] <= mistakes_borne(60, 0.15, 0.95) == 4
    assert calls() == (120 if use == "cascade" else 0)
    assert counts(call("eval", *HOST, cases).json) == counts(fit["present"])
    hosted(fit["settings"])
    report = call("eval", *HOST, cases).json
    assert counts(report) == counts(fit["on_fitted_cases"])
    assert report["reached_judge"] == fit["reached_judge"]
    if use == "cascade":
        low, high = fit["settings"]["band"]
        assert 0 < low <= high < 1
        assert 0 < report["reached_judge"]["rate"] < 0.5


def test_a_case_on_which_the_judge_fails_counts_against_the_limit():
    hosted("llm", before="assert 'case 7' not in prompt")
    cases = cases_of([(0, 1)] * 7, [(0, 0)] * 14)
    (fit,) = call("calibrate", *HOST, cases, "--false-allow", "20%", *SURE).json["fits"]
    assert (fit["met"], "count as mistakes" in fit["notes"][0]) == (False, True)
    (fit,) = call("calibrate", *HOST, cases, "--false-allow", "20%").json["fits"]
    assert (fit["present"]["false_allow"]["of"], "left out" in fit["notes"][0]) == (13, True)
    hosted("llm")
    shown = call("calibrate", *HOST, cases, "--false-allow", "20%", *SURE, terminal=True).out
    assert "With 95% confidence" in shown


def test_a_band_for_conflict_does_not_count_on_a_stop_that_only_the_judge_gives():
    def case(n, label, scores):
        return request(docs=[doc(text=f"{scores} case {n}"), doc("other", "other")], label=label)

    cases = [case(n, "consistent", "local=0.95 clash=0.2 judge=1") for n in range(5)]
    cases += [case(n, "conflict", "local=0.95 clash=0.1 judge=0") for n in range(14)]
    write_lines("cases.jsonl", cases)
    hosted("cascade", conflict="cascade")
    (fit,) = call("calibrate", *HOST, "cases.jsonl", "--false-allow", "20%", *SURE).json["fits"]
    hosted("cascade", conflict=fit["settings"])
    assert counts(call("eval", *HOST, "cases.jsonl").json) == counts(fit["on_fitted_cases"]) == [0, 0]


def test_each_repeat_of_a_request_gets_its_own_reply_and_the_notes_say_what_the_cases_lack():
    good, bad = (request(docs=[doc(text=f"judge={score}")]) for score in (1, 0))
    write_lines("cases.jsonl", [good | {"label": "answerable"}] * 5 + [bad | {"label": "unanswerable"}] * 14)
    hosted("llm", before="if len(prompts) % 3 == 0: prompt = 'judge=1'")  # right two times in three
    for _ in range(2):
        report = call(
            "calibrate", *HOST, "cases.jsonl", "--false-allow", "20%", *SURE, "--concurrency", 1
        ).json
        (fit,) = report["fits"]
        assert (fit["met"], counts(fit["present"]), calls()) == (False, [0, 5], 19)
    assert "14 cases to refuse hold only 1 different" in fit["notes"][0]
    assert "cases.jsonl was not drawn" in report["notes"][0]


@pytest.mark.parametrize(("fault", "met"), [("return 'I would rather not.'", False), ("raise OSError", True)])
def test_another_run_mends_an_outage_and_does_not_hide_unreadable_replies_from_a_limit_on_stops(fault, met):
    cases = cases_of([(0, 1)] * 14, [(0, 0)] * 5)
    hosted("llm", before=f"if 'case 7' in prompt: {fault}")
    assert call("eval", *HOST, cases).code == 1
    hosted("llm")
    assert call("eval", *HOST, cases).code == 0
    arguments = ("calibrate", *HOST, cases, "--false-stop", "20%", *SURE)
    assert call(*arguments).json["fits"][0]["met"] == met
    hosted("llm", version="acme-eight")
    assert call(*arguments).json["fits"][0]["met"]


def test_a_plain_fit_of_a_cascade_offers_the_band_that_it_measured():
    hosted("cascade")
    below_the_band = Sufficiency.DEFAULT_BAND[0] - 0.05
    cases = cases_of([(below_the_band, 1)] * 5, [(0.02, 0)] * 5)
    (fit,) = call("calibrate", *HOST, cases, "--false-stop", "0").json["fits"]
    assert counts(call("eval", *HOST, cases).json) == counts(fit["present"])
    hosted(fit["settings"])
    assert counts(call("eval", *HOST, cases).json) == counts(fit["on_fitted_cases"])
    assert fit["settings"]["threshold"] < fit["settings"]["band"][0]


def test_eval_reports_the_share_that_reached_the_judge():
    hosted({"use": "cascade", "band": [0.3, 0.7]})
    cases = cases_of([(0.9, 0), (0.4, 1)], [(0.1, 1), (0.2, 1)])
    report = call("eval", *HOST, cases).json
    assert (counts(report), report["reached_judge"]["rate"], calls()) == ([0, 0], 0.25, 1)
    assert "25.0%, 1 of 4" in call("eval", *HOST, cases, terminal=True).out


def test_a_run_goes_on_where_the_last_one_stopped_and_keeps_no_text():
    cases = cases_of([(0, 1)] * 5, [(0, 0)] * 5)
    hosted("llm", before="if 'case 6' in prompt: raise KeyboardInterrupt")
    assert call("eval", *HOST, cases, "--concurrency", 1).code == 130
    hosted("llm")
    assert (counts(call("eval", *HOST, cases).json), calls()) == ([0, 0], 4)
    assert (call("calibrate", *HOST, cases, "--false-allow", "5%").code, calls()) == (0, 4)
    assert b"case" not in Path(".boundary-gate-cache/measurements.db").read_bytes()
    assert (call("eval", *HOST, cases, "--no-cache").code, calls()) == (0, 14)
    hosted("llm", version="acme-eight")
    assert (call("eval", *HOST, cases).code, calls()) == (0, 10)


def test_a_cache_that_cannot_be_used_costs_only_time(caplog):
    hosted("llm")
    Path("spoilt").mkdir()
    Path("spoilt/measurements.db").write_text("This is not a database.")
    assert counts(call("eval", *HOST, cases_of([(0, 1)], [(0, 1)]), "--cache", "spoilt").json) == [0, 1]
    assert "cannot be used" in caplog.text


def test_calibrate_shares_a_named_cache_or_does_without():
    hosted("llm")
    arguments = ("calibrate", *HOST, cases_of([(0, 1)] * 5, [(0, 0)] * 5), "--false-stop", "5%")
    for options, total in (
        (["--no-cache"], 10),
        (["--cache", "c", "--concurrency", 1], 20),
        (["--cache", "c"], 20),
    ):
        assert (call(*arguments, *options).code, calls()) == (0, total)
    assert not Path(".boundary-gate-cache").exists()


@pytest.mark.parametrize(("concurrency", "code"), [(3, 0), (2, 1)])
def test_calls_overlap_up_to_the_limit(concurrency, code):
    hosted("llm", before=f"together.wait({30 if code == 0 else 0.2})")  # for three at once
    assert (
        call("eval", *HOST, cases_of([(0, 1)] * 3, [(0, 0)] * 3), "--concurrency", concurrency).code == code
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([*HOST, "--false-allow", "5%", "--confidence", "95"], "0.95 or 95%"),
        ([*HOST, "--false-allow", "0", *SURE], "a rate of 0"),
        ([*HOST, "--false-allow", "40%", *SURE], "cases of the other kind"),
        (["--false-allow", "5%"], "Give --gate"),
    ],
)
def test_a_wrong_call_gets_one_message(arguments, cause):
    hosted("llm")
    assert cause in refusal("calibrate", cases_of([(0, 1)], [(0, 0)] * 9), *arguments)
