"""Brings a database up to this version's schema."""

from functools import cache
from pathlib import Path

from sqlalchemy import Connection, inspect, text

# Not Alembic's default, which the host's own migrations may use in the same database.
VERSION_TABLE = "boundary_schema"
_FOLDER = Path(__file__).parent


@cache
def known_revisions() -> list[str]:
    """Read from the file names, so that a database that is up to date does not cost Alembic's import."""
    return sorted(path.name[:4] for path in (_FOLDER / "versions").glob("[0-9]*.py"))


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return revision


def upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, "head")
