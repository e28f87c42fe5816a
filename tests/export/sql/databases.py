"""Run a query on a frame in SQLite, DuckDB and a throwaway PostgreSQL server."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pyarrow as pa

from tests.reference import require, without_sanitizer


def _type_of(column):
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return "TIMESTAMPTZ"
    if column.dtype == np.float32:
        return "REAL"
    return {
        "floating": "DOUBLE PRECISION",
        "integer": "BIGINT",
        "boolean": "BOOLEAN",
        "date": "DATE",
        "datetime64": "TIMESTAMP",
        "timedelta64": "INTERVAL",
    }.get(pd.api.types.infer_dtype(column), "TEXT")


class Database:
    placeholder = "?"
    blind_text = "TEXT COLLATE NOCASE"  # A query must not take on a column's blindness to case.

    def __init__(self, connection):
        self.connection = connection

    def cell(self, value):
        return value

    def load(self, frame, keeps_nan=False):
        """Make the table "rows". With `keeps_nan`, every other missing float is NaN, not NULL."""
        types = {name: _type_of(frame[name]) for name in frame}
        columns = ", ".join(
            '"{}" {}'.format(name.replace('"', '""'), self.blind_text if kind == "TEXT" else kind)
            for name, kind in types.items()
        )
        self.connection.execute('DROP TABLE IF EXISTS "rows"')
        self.connection.execute(f'CREATE TABLE "rows" (position INTEGER, {columns})')
        nans = [np.nan if keeps_nan and frame[name].dtype.kind == "f" else None for name in frame]
        rows = [
            [
                k,
                *(
                    (nan if k % 2 else None) if pd.isna(v) else self.cell(v)
                    for v, nan in zip(row, nans, strict=True)
                ),
            ]
            for k, row in enumerate(frame.astype(object).to_numpy().tolist())
        ]
        self.insert(rows)

    def insert(self, rows):
        marks = ", ".join([self.placeholder] * len(rows[0]))
        self.connection.cursor().executemany(f'INSERT INTO "rows" VALUES ({marks})', rows)

    def answers(self, select, count=1):
        """The last columns of a SELECT on "rows", in the frame's order."""
        rows = sorted(self.connection.execute(select).fetchall(), key=lambda row: row[0])
        return [row[-1] if count == 1 else list(row[-count:]) for row in rows]


class SQLite(Database):
    dialect = "sqlite"

    def cell(self, value):
        if isinstance(value, timedelta):
            return pd.Timedelta(value).value
        return str(value) if isinstance(value, date) else value


class DuckDB(Database):
    dialect = "duckdb"

    def insert(self, rows):
        columns = {f"c{k}": pa.array(cells) for k, cells in enumerate(zip(*rows, strict=True))}
        self.connection.from_arrow(pa.table(columns)).insert_into("rows")

    def answers(self, select, count=1):
        rows = self.connection.sql(select).to_arrow_table().sort_by("position")
        last = [column.to_pylist() for column in rows.columns[-count:]]
        return last[0] if count == 1 else list(map(list, zip(*last, strict=True)))


class Postgres(Database):
    dialect = "postgres"
    placeholder = "%s"
    blind_text = "TEXT COLLATE blind"


@contextmanager
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield SQLite(connection)


@contextmanager
def duck():
    settings = {"threads": 1, "autoinstall_known_extensions": False}
    with duckdb.connect(config=settings) as connection:
        connection.execute("SET TimeZone = 'Asia/Shanghai'")
        yield DuckDB(connection)


@contextmanager
def postgres():
    """A server that listens only on a socket in its own temporary folder."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    require(found, "PostgreSQL's server programs are not installed.")
    programs = Path(found).resolve().parent
    user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # It refuses root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(
                command,
                check=True,
                env=without_sanitizer(),
                user=user,
                cwd=folder,
                stdout=subprocess.DEVNULL,
            )

        run(
            "initdb",
            "--auth=trust",
            "--username=tester",
            "--encoding=UTF8",
            "--locale=C",
            "--no-sync",
        )
        options = f"-k {folder} -c listen_addresses= -c fsync=off -c timezone=Asia/Shanghai"
        run("pg_ctl", "start", "--wait", "-l", f"{folder}/log", "-o", options)
        try:
            with psycopg.connect(
                host=folder, user="tester", dbname="postgres", autocommit=True
            ) as link:
                link.execute(
                    "CREATE COLLATION blind "
                    "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
                )
                yield Postgres(link)
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")
