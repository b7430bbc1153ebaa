"""What the host says about a request, and what its callbacks may see of it."""

from collections.abc import Mapping
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config

from boundary_adapters._identity import current_options
from boundary_core import Options

KEYWORDS = frozenset(Options.__annotations__)


def options_from(given: Mapping[str, Any]) -> Options:
    """The gate's keywords among `given`, over those of `acting_as` if that names the same principal."""
    stated = {key: given[key] for key in KEYWORDS.intersection(given)}
    bound = current_options()
    same = "principal" not in stated or stated["principal"] == bound.get("principal")
    return cast(Options, {**bound, **stated} if same else stated)


def silence(config: RunnableConfig) -> RunnableConfig:
    """Return `config` without callbacks, and make that what runnables in this context inherit.

    Passing it down is not enough: a bound runnable merges in the callbacks of its context.
    Call this only in a context that ends with the request, as each LangChain run has.
    """
    silent: RunnableConfig = {**config, "callbacks": []}
    var_child_runnable_config.set(silent)
    return silent
