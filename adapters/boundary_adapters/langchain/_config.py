"""What the host says about a request, and what its callbacks may see of it."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config, var_child_runnable_config

from boundary_adapters._identity import acting_as, current_options
from boundary_core import Gate, Options

KEYWORDS = frozenset(Options.__annotations__)


def options_from(given: Mapping[str, Any]) -> Options:
    """The gate's keywords among `given`, over those of `acting_as` unless that names someone else."""
    stated = {key: given[key] for key in KEYWORDS.intersection(given)}
    bound = current_options()
    same = "principal" not in stated or stated["principal"] == bound.get("principal")
    return cast(Options, {**bound, **stated} if same else stated)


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
