"""All that differs between SQLite and PostgreSQL.

Queries are written once, with `?` for a parameter and `= ANY(?)` for a list.
"""

from pathlib import Path

from motejury_node.errors import UserError
from motejury_sink.store.engines.base import Engine, Row
from motejury_sink.store.engines.postgres import Postgres
from motejury_sink.store.engines.sqlite import Sqlite

__all__ = ["Engine", "Postgres", "Row", "Sqlite", "engine_for"]


def engine_for(address: str | Path) -> Sqlite | Postgres:
    scheme, is_url, rest = str(address).partition("://")
    if not is_url:
        # Resolving also makes a file of SQLite's ":memory:", which each connection would see empty.
        return Sqlite(Path(address).expanduser().resolve())
    if scheme == "sqlite":
        return engine_for(rest.removeprefix("/"))
    if scheme in ("postgres", "postgresql", "postgresql+psycopg"):
        return Postgres(f"postgresql://{rest}")
    raise UserError(f"cannot use a {scheme}:// database: give a file's path, or a postgresql:// address")
