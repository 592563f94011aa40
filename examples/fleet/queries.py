"""Runs the queries beside this file on DuckDB and on Spark, and checks them against opreport.

The current folder must hold `recordings`, and their export as `table`.
"""

import csv
import io
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
from pyspark.sql import SparkSession

Rows = list[dict[str, Any]]
Engine = Callable[[str], Rows]


def query(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text()


@contextmanager
def on_duckdb() -> Iterator[Engine]:
    def run(sql: str) -> Rows:
        result = database.sql(sql)
        return [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]

    with duckdb.connect() as database:
        database.execute(query("table_duckdb"))
        yield run


@contextmanager
def on_spark() -> Iterator[Engine]:
    """Two executors, each a process of its own. Everything listens on loopback."""
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.sql.shuffle.partitions": "4",
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as spark:
        spark.sql(query("table_spark"))
        yield lambda sql: [row.asDict() for row in spark.sql(sql).collect()]
        # Only the JVM's tracker lists them, and it lists the driver too.
        listed = spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()
        check("two executors ran", len(listed) - 1, 2)


def tool(*words: str) -> str:
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def opreport(keys: str, path: str = "recordings") -> Rows:
    table = tool("opreport", "--inline", "--format=csv", f"--group-by={keys}", f"--input={path}")
    return list(csv.DictReader(io.StringIO(table)))


def totals(rows: Rows, keys: str, column: str) -> Counter[tuple[str, ...]]:
    sums: Counter[tuple[str, ...]] = Counter()
    for row in rows:
        sums[tuple(str(row[key] or "") for key in keys.split(","))] += int(row[column])
    return sums


def check(claim: str, found: object, expected: object) -> None:
    if not expected or found != expected:
        sys.exit(f"not true: {claim}\n  found {found}\n  expected {expected}")
    print(f"  ok: {claim}")


def show(title: str, rows: Rows) -> None:
    print(
        f"  {title}:", *("    " + "  ".join(map(str, row.values())) for row in rows[:3]), sep="\n"
    )


def try_engine(run: Engine) -> None:
    keys = "host,cgroup,app,pid,event,image,symbol"
    sums = run(f"SELECT {keys}, sum(samples) samples, sum(weight) weight FROM profile GROUP BY ALL")
    top = run(query("top_functions"))
    show("top functions", top)
    for rows, by in ((sums, keys), (top, "symbol")):
        for column in ("samples", "weight"):
            found, expected = (totals(each, by, column) for each in (rows, opreport(by)))
            check(f"{found.total():,} {column} by {by}, as in opreport", found, expected)

    changes = run(query("regression"))
    show("regression", changes)
    check("the slower function leads", changes[0]["symbol"], "parse_request()")

    lines = run(query("folded_stacks"))
    Path("fleet.folded").write_text("".join(f"{row['line']}\n" for row in lines))
    found, expected = (
        totals(opreport("symbol", path), "symbol", "samples")
        for path in ("fleet.folded", "recordings")
    )
    check("opreport reads the folded stacks back", found, expected)
    check(
        "so does opexport",
        *(tool("opexport", f"--input={path}") for path in ("fleet.folded", "recordings")),
    )


if __name__ == "__main__":
    for name, engine in (("DuckDB", on_duckdb), ("Spark", on_spark)):
        print(name, flush=True)
        with engine() as started:
            try_engine(started)
