"""The `evidence`, `graders` and `lookup` sections: thresholds on what is measured."""

from typing import Annotated, Literal, Self

from pydantic import StrictFloat, model_validator

from boundary_core.policy.base import Count, Fraction, Name, Names, Section, Text, Words, shorthand
from boundary_core.policy.judged import Judgeable
from boundary_core.policy.permission import Who
from boundary_core.policy.question import Phrases, ReviewOrStop
from boundary_core.reasons import Code


class Bounds(Section):
    """Retrieval scores have no natural threshold or direction, so there is no default."""

    at_least: StrictFloat | Name | None = None
    at_most: StrictFloat | Name | None = None
    """For a distance."""
    field: Name | None = None
    """Where the score is, if it is in the metadata."""
    words: Words = ("LOW", "MEDIUM", "HIGH", "VERY_HIGH")
    """The scale of a score that is a word, from lowest to highest."""

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        bounds = [bound for bound in (self.at_least, self.at_most) if bound is not None]
        if not bounds:
            raise ValueError("needs `at_least` for a similarity, or `at_most` for a distance")
        for bound in bounds:
            if isinstance(bound, str) and bound not in self.words:
                raise ValueError(f"{bound!r} is neither a number nor one of {', '.join(self.words)}")
        if len({type(bound) for bound in bounds}) > 1:
            raise ValueError("cannot mix a word with a number")
        ranks = [self.words.index(bound) if isinstance(bound, str) else bound for bound in bounds]
        if ranks != sorted(ranks):
            raise ValueError("`at_least` must not be above `at_most`")
        return self


class Sufficiency(Judgeable):
    DEFAULT_BAND = (0.2, 0.9)

    use: Literal["lexical", "model", "llm", "cascade"]
    review_below: Fraction | None = None
    """A score from the threshold up to this goes to a person."""

    @model_validator(mode="after")
    def _review_is_above_threshold(self) -> Self:
        if self.review_below is not None and self.review_below <= self.threshold:
            raise ValueError("`review_below` must be above `threshold`")
        return self


class Conflict(Judgeable):
    DEFAULT_BAND = (0.0, 1.0)

    use: Literal["model", "llm", "cascade"]


class Inference(Section):
    description: Text
    """What may be inferred, in words that a reviewer can check."""
    questions: Phrases = ()
    """Phrases of the questions that the rule covers. Left out, it covers all."""


class EvidenceRules(Section):
    score: Bounds | None = None
    facts: Names = ()
    """Metadata fields on which the admitted documents must agree."""
    min_sources: Count = 1
    sufficiency: Annotated[Sufficiency, shorthand("use", Sufficiency)] | None = None
    conflict: Annotated[Conflict, shorthand("use", Conflict)] | None = None
    on_conflict: ReviewOrStop = "review"
    inference: dict[Name, Inference] = {}  # noqa: RUF012  # pydantic copies defaults


class HostGrader(Section):
    """The threshold for a grader that the host passes to the gate under this name."""

    of: Literal["question", "evidence"] = "question"
    """A grader of the question runs before retrieval and sees no document."""
    at_least: StrictFloat | None = None
    at_most: StrictFloat | None = None
    otherwise: Code
    """The STOP or REVIEW code for a score outside the bounds."""

    @model_validator(mode="after")
    def _can_only_refuse(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("needs `at_least` or `at_most`")
        if self.otherwise is Code.ALLOW:
            raise ValueError("`otherwise` must be a STOP or REVIEW code")
        return self


class LookupSource(Section):
    """Stands in for the metadata that a looked-up passage does not have."""

    name: Name
    readers: Who
    corpus: Name | None = None


class Lookup(Section):
    sources: tuple[LookupSource, ...]
    """Tried in this order, once the asker has accepted."""
    offer: Text = "The documents do not cover that. Do you want it looked up?"
    marker: Text = "Looked up:"
    """Begins an answer that rests on a lookup."""
