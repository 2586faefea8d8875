"""Database engines for the tests of exported SQL. Each server is started in a scratch folder, on a socket of its own."""

import contextlib
import glob
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TYPES = {
    pa.string(): "TEXT",
    pa.float64(): "DOUBLE PRECISION",
    pa.float32(): "FLOAT4",
    pa.int64(): "BIGINT",
    pa.bool_(): "BOOLEAN",
    pa.decimal128(18, 3): "DECIMAL(18, 3)",
    pa.timestamp("us"): "TIMESTAMP(6)",
}


def pytest_addoption(parser):
    parser.addoption("--engines", default="duckdb,sqlite,postgres", help="any of these three, mysql and spark")


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        metafunc.parametrize("engine", metafunc.config.getoption("engines").split(","), indirect=True, scope="session")


class Engine:
    """`score` takes an Arrow table and a statement, and gives a dictionary for each row."""

    def __init__(self, name, score):
        self.name, self.score = name, score
        self.dialect = name if name in ("mysql", "spark") else "standard"


@pytest.fixture(scope="session")
def engine(request):
    with tempfile.TemporaryDirectory() as folder, OPENERS[request.param](Path(folder)) as score:
        yield Engine(request.param, score)


def through_cursor(cursor, table, statement, quote='"', mark="%s", convert=lambda cell: cell):
    columns = [f"{quote}{field.name.replace(quote, quote * 2)}{quote} {TYPES[field.type]}" for field in table.schema]
    rows = [[convert(cell) for cell in row.values()] for row in table.to_pylist()]
    cursor.execute("DROP TABLE IF EXISTS new_rows")
    cursor.execute(f"CREATE TABLE new_rows ({', '.join(columns)})")
    cursor.executemany(f"INSERT INTO new_rows VALUES ({', '.join([mark] * len(columns))})", rows)
    cursor.execute(statement)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


@contextlib.contextmanager
def duckdb(_):
    import duckdb

    def score(table, statement):
        database = duckdb.connect(config={"autoinstall_known_extensions": False})
        database.from_arrow(table).create("new_rows")
        return database.sql(statement).to_arrow_table().to_pylist()

    yield score


@contextlib.contextmanager
def sqlite(_):
    def convert(cell):
        return cell if isinstance(cell, str | int | float | None) else str(cell)

    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        yield lambda table, statement: through_cursor(database.cursor(), table, statement, mark="?", convert=convert)


@contextlib.contextmanager
def served(command, connect, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as server:
        try:
            for tries_left in reversed(range(300)):
                try:
                    connection = connect()
                    break
                except Exception:
                    if not tries_left or server.poll() is not None:
                        raise
                    time.sleep(0.2)
            with contextlib.closing(connection):
                yield connection
        finally:
            server.terminate()


@contextlib.contextmanager
def postgres(folder):
    import psycopg

    tools = Path(shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"))).parent
    # The server refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    if user:
        shutil.chown(folder, user)
    options = {"user": user, "cwd": folder}
    create = [tools / "initdb", "-D", "data", "-U", "test", "-E", "UTF8", "--no-locale", "--no-sync"]
    subprocess.run(create, check=True, capture_output=True, **options)

    def connect():
        return psycopg.connect(host=str(folder), user="test", dbname="postgres", autocommit=True)

    with served([tools / "postgres", "-D", "data", "-k", folder, "-h", "", "-F"], connect, **options) as connection:
        yield lambda table, statement: through_cursor(connection.cursor(), table, statement)


@contextlib.contextmanager
def mysql(folder):
    import pymysql

    command = ["mysqld", "--no-defaults", f"--datadir={folder}/data", *(["--user=root"] * (os.geteuid() == 0))]
    subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True)
    command += [f"--socket={folder}/socket", "--skip-networking", "--mysqlx=OFF"]

    def convert(cell):
        """MySQL has no NaN."""
        return None if isinstance(cell, float) and cell != cell else cell  # noqa: PLR0124

    with served(command, lambda: pymysql.connect(unix_socket=f"{folder}/socket", user="root")) as connection:
        connection.cursor().execute("CREATE DATABASE test")
        connection.select_db("test")
        yield lambda table, statement: through_cursor(connection.cursor(), table, statement, "`", convert=convert)


@contextlib.contextmanager
def spark(folder):
    from pyspark.sql import SparkSession

    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(folder),
    }
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
        session.sparkContext.setLogLevel("OFF")

        def score(table, statement):
            with tempfile.NamedTemporaryFile(dir=folder, suffix=".parquet") as file:
                pq.write_table(table, file.name)
                session.read.parquet(file.name).createOrReplaceTempView("new_rows")
                return [row.asDict() for row in session.sql(statement).collect()]

        yield score


OPENERS = {opener.__name__: opener for opener in (duckdb, sqlite, postgres, mysql, spark)}
