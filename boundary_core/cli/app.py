"""The command tree, and the options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from boundary_core.reasons import PRINCIPLES
from boundary_core.version import __version__

app = typer.Typer(
    help=f"Decides whether answering is permitted. {'. '.join(PRINCIPLES)}.",
    no_args_is_help=True,
    add_completion=False,
    # A rich traceback would print local variables, and with them questions and documents.
    pretty_exceptions_enable=False,
)


def _group(name: str, purpose: str) -> typer.Typer:
    group = typer.Typer(help=purpose, no_args_is_help=True)
    app.add_typer(group, name=name)
    return group


audit_app = _group("audit", "Verify, read and erase the ledger.")
review_app = _group("review", "Settle the requests that were left to a person.")
register_app = _group("register", "Keep the status, corpus and readers of documents.")
models_app = _group("models", "Ready the models that a policy's graders need.")

PolicyOption = Annotated[Path, typer.Option("--policy", metavar="FILE", help="The policy, as YAML or JSON.")]
_AUDIT = typer.Option(
    "--audit",
    metavar="URL",
    envvar="BOUNDARY_GATE_AUDIT",
    help="The database, such as sqlite:///boundary.db.",
)
AuditOption = Annotated[str, _AUDIT]
OptionalAuditOption = Annotated[str | None, _AUDIT]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass
