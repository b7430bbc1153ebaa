"""Loading a policy: strict, with messages that name file, line, key and the fix."""

import json

import jsonschema
import pytest
import yaml

from boundary_core import Policy, PolicyError, limits

FULL = """\
version: 1
roles: {head: [clerk]}
grants:
  - to: {groups: [staff]}
    corpora: [handbook]
    purposes: [answer]
    from: 2020-01-01
    until: 2999-06-30
  - {to: anyone, corpora: []}
purposes:
  answer: {max_tokens: 128, min_confidence: 1}
documents:
  readers: {groups: acl, users: [people, owners], everyone: [all]}
  corpus: {field: corpus}
  expires: {field: valid_until, optional: true}
register: {required: true}
question:
  decisions: builtin
  scope: {examples: scope.txt}
evidence:
  score: {at_least: 0.5}
  sufficiency: model
  conflict: {use: model, threshold: 0.6}
"""


@pytest.fixture
def load(tmp_path):
    def load(text, name="policy.yaml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return Policy.load(tmp_path / name)

    (tmp_path / "scope.txt").write_text("How much leave?\n\nWho pays?\n")
    return load


def test_yaml_json_and_python_give_one_policy_and_one_digest(load):
    policy = load(FULL)
    others = [
        load(json.dumps(yaml.safe_load(FULL), default=str, sort_keys=True, indent="\t"), "policy.json"),
        load(f"# A comment\r\n\r\n{FULL}".replace("\n", "\r\n"), encoding="utf-16"),
        load(FULL, encoding="utf-8-sig"),
        Policy(**policy.to_dict()),
        Policy.model_validate(policy.to_dict()),
    ]
    assert {other.digest for other in others} == {policy.digest}
    assert policy.question.scope.examples == ("How much leave?", "Who pays?")


def test_the_digest_changes_with_any_rule_and_with_the_scope_file(load, tmp_path):
    digests = {load(FULL).digest, load(FULL.replace("128", "129")).digest}
    (tmp_path / "scope.txt").write_text("Other?")
    assert (
        len(digests | {load(FULL).digest, Policy(version=1).digest, Policy(version=1, grants=[]).digest}) == 5
    )


def test_the_json_schema_accepts_what_loads_and_refuses_a_misspelling():
    document = json.loads(json.dumps(yaml.safe_load(FULL), default=str))
    jsonschema.validate(document, Policy.json_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document | {"grant": []}, Policy.json_schema())


@pytest.mark.parametrize(
    ("lines", "line", "said"),
    [
        ("grant: []", 2, "grant: unknown key. Did you mean 'grants'?"),
        (
            "documents:\n  status:\n    field: s\n    acept: [a]",
            5,
            "documents.status.acept: unknown key. Did you mean 'accept'?",
        ),
        (
            "grants:\n  - to: anyone\n  - to: {group: [a]}",
            4,
            "grants[1].to.group: unknown key. Did you mean 'groups'?",
        ),
        ("grants: []\ngrants: [{to: anyone}]", 3, "'grants' is repeated (first on line 2)"),
        ("grants:", 2, "has no value"),
        ("grants: [{to: everyone}]", 2, "must be `anyone`"),
        ("grants: [{to: {}}]", 2, "names nobody"),
        ("grants: [{to: {groups: staff}}]", 2, "must be a list"),
        ("grants: [{to: {groups: [NO]}}]", 2, "needs quotes"),
        ("grants: [{to: anyone, revoked: 'false'}]", 2, "true or false"),
        ("grants: [{to: anyone, until: 03/04/2027}]", 2, "must be a date such as"),
        ("grants: [{to: anyone, until: 2027-02-30}]", 2, "cannot be read"),
        ("grants: [{to: anyone, corpora: [a]}]", 2, "needs `documents.corpus`"),
        ("grants: [{to: anyone}]\ndocuments: {corpus: {field: c}}", 2, "must list its `corpora`"),
        ("purposes: {answer: {}}\ngrants: [{to: anyone, purposes: [anser]}]", 3, "Did you mean 'answer'?"),
        ("purposes: {answer: {max_tokens: true}}", 2, "whole number"),
        ("purposes: {answer: {max_tokens: 0}}", 2, "greater than or equal to 1"),
        ("documents: {readers: {groups: acl, optional: true}}", 2, "cannot be `optional`"),
        ("documents: {tenant: {field: t, optional: true}}", 2, "cannot be `optional`"),
        ("documents: {preset: langchain-sharepont}", 2, "Did you mean 'langchain-sharepoint'?"),
        ("documents: {status: {field: s, accept: ['[]']}}", 2, "accept[0]: is empty"),
        ("documents: {grade: {field: g, levels: ['[1,2]']}}", 2, "levels[0]: holds several values"),
        ("grants: [{to: anyone, until: '2027-01-01T10:00:00+02:00:01.5'}]", 2, "until: "),
        ("grants: [{to: anyone, from: 2027-01-02, until: 2027-01-01}]", 2, "must be before"),
        ("evidence: {score: {at_least: HIGH, at_most: LOW}}", 2, "must not be above"),
        ("evidence: {score: {field: s}}", 2, "needs `at_least`"),
        ("evidence: {score: {at_least: .nan}}", 2, "at_least"),
        ("evidence: {sufficiency: lexcal}", 2, "Did you mean 'lexical'?"),
        ("question: {unsafe: ['(a+)+$|b']}", 2, "regular expression"),
        ("question: {scope: {examples: absent.txt}}", 2, "absent.txt does not exist"),
        ("graders: {g: {at_most: 1, otherwise: ALLOW}}", 2, "STOP or REVIEW"),
        ("grants:\n\t- to: anyone", 3, "Use spaces"),
        ("x: !!python/object/apply:os.getcwd []", 2, "could not determine a constructor"),
        ("a: &a [*a]", 2, "alias"),
        ("a: " + "[" * 200 + "]" * 200, 2, "nested more than"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            18,
            "aliases",
        ),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_names_file_line_and_cause(load, lines, line, said):
    with pytest.raises(PolicyError) as caught:
        load(f"version: 1\n{lines}\n")
    assert f"policy.yaml:{line}: " in str(caught.value)
    assert said in str(caught.value)


@pytest.mark.parametrize("text", ["", "[]", "grants: []", "version: 2", "version: true", "version: '1'"])
def test_only_version_1_loads(load, text):
    with pytest.raises(PolicyError, match="version"):
        load(text)


def test_a_file_that_is_absent_or_too_large_is_a_policy_error(load, tmp_path):
    with pytest.raises(PolicyError, match="does not exist"):
        Policy.load(tmp_path / "absent.yaml")
    with pytest.raises(PolicyError, match="larger than"):
        load("version: 1\n" + "#" * limits.POLICY_BYTES)
