"""A model as SQL, for SQLite, PostgreSQL and DuckDB."""

from ._query import export_sql

__all__ = ["export_sql"]
