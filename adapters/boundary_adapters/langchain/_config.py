"""What the host says about a request, and what its callbacks may see of it."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, cast

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config, var_child_runnable_config

from boundary_adapters._identity import PASSING, acting_as, impersonal
from boundary_core import Gate, Options

KEYWORDS = frozenset(Options.__annotations__)


class TwoPurposes(NamedTuple):
    """Stands as the purpose where the host gave two. Either may be the stricter, so neither is chosen."""

    first: object
    second: object

    def __str__(self) -> str:
        return f"The request was given two purposes, {self.first!r} and {self.second!r}."


def keywords_in(given: Mapping[str, Any]) -> dict[str, Any]:
    return {key: given[key] for key in KEYWORDS.intersection(given)}


def combined(*sources: Mapping[str, Any]) -> Options:
    """All that the host has said. A later source overrides an earlier, but lifts no refusal or purpose."""
    options: dict[str, Any] = {}
    for source in filter(None, sources):
        if "principal" in source and source["principal"] != options.get("principal", source["principal"]):
            options = impersonal(options)
        earlier, options = options, {**options, **source}
        for flag, passing in PASSING.items():
            if earlier.get(flag) is not None and earlier[flag] != passing:
                options[flag] = earlier[flag]
        match earlier.get("confidence"), options.get("confidence"):
            case int() | float() as first, int() | float() | None as second if (
                second is None or first < second
            ):
                options["confidence"] = first
        match earlier.get("rules"), options.get("rules") or {}:
            case {**kept}, {**added}:
                options["rules"] = kept | added
        if "purpose" in earlier and earlier["purpose"] != options["purpose"]:
            options["purpose"] = TwoPurposes(earlier["purpose"], options["purpose"])
    return cast(Options, options)


def searching_for(options: Mapping[str, Any]) -> AbstractContextManager[None]:
    """Binds the principal and purpose for a search. Row-level security reads them from `acting_as`."""
    return acting_as(options.get("principal"), purpose=options.get("purpose", "answer"))


def has_release_rules(gate: Gate, options: Options) -> bool:
    purpose: object = options.get("purpose", "answer")
    return not isinstance(purpose, str) or gate.has_release_rules(purpose)


def silence(config: RunnableConfig) -> RunnableConfig:
    """Return `config` without callbacks, which feed event streams and traces.

    It also becomes the config of the context, whose callbacks a bound runnable would merge back in.
    """
    silent: RunnableConfig = {**config, "callbacks": []}
    var_child_runnable_config.set(silent)
    return silent


@contextmanager
def unobserved(config: RunnableConfig | None = None) -> Iterator[RunnableConfig]:
    before = var_child_runnable_config.get()
    try:
        yield silence(ensure_config(config))
    finally:
        var_child_runnable_config.set(before)
