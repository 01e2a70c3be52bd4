"""`score` beside DuckDB, on two tables joined on Message-ID. The two must agree on each count."""

import json
import os
import sys
from pathlib import Path

import duckdb
import openpyxl
from timing import MAILTRIAL, Bench, Run, run

FORMATS = ["csv", "csv.gz", "csv.zst", "jsonl", "json", "parquet", "xlsx"]

ID = "'<' || md5(i::VARCHAR)[:20] || '.' || i || '@mail' || i % 977 || '.example.com>'"
IS_ATTACK = "hash(i, 1) % 10 = 0"
LABELS = f"""SELECT {ID} AS id, if({IS_ATTACK}, 'attack', 'legit') AS label,
    if({IS_ATTACK}, ['bec', 'phishing', 'malware', 'spam'], ['personal', 'bulk', 'notice', 'bulk'])
        [1 + (hash(i, 2) % 4)::INT] AS category"""
VERDICTS = f"""SELECT {ID} AS id,
    if(hash(i, 3) % 1000 < if({IS_ATTACK}, 980, 4), 'junk', 'inbox') AS outcome"""
# What a vendor's log has besides. DuckDB is asked only for the counts by category.
WIDE = """, 'user' || hash(i, 4) % 2000 || '@own.example' AS recipient,
    (hash(i, 5) % 2000) / 100 AS score,
    strftime(TIMESTAMP '2026-03-01' + to_seconds(i // 5), '%Y-%m-%dT%H:%M:%SZ') AS time,
    'Re: order ' || i || ', "urgent"' AS subject"""

# It times itself, so that starting Python does not count against it.
PEER = """
import duckdb, sys, time
start = time.perf_counter()
duckdb.sql('SET enable_progress_bar = false')
tally = duckdb.sql(f'''SELECT label, outcome, count(*), category
    FROM '{sys.argv[1]}' JOIN '{sys.argv[2]}' USING (id) GROUP BY ALL''').fetchall()
for cell in [('attack', 'junk'), ('attack', 'inbox'), ('legit', 'junk'), ('legit', 'inbox')]:
    print(sum(row[2] for row in tally if row[:2] == cell))
print(time.perf_counter() - start)
"""


def write(query: str, path: Path) -> None:
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook(write_only=True)
        sheet = workbook.create_sheet()
        table = duckdb.execute(query)
        for row in [[column[0] for column in table.description], *table.fetchall()]:
            sheet.append(row)
        workbook.save(path)
    else:
        options = {".json": "(FORMAT json, ARRAY)", ".jsonl": "(FORMAT json)"}
        duckdb.sql(f"COPY ({query}) TO '{path}' {options.get(path.suffix, '')}")


def compare(bench: Bench, kind: str, rows: int, is_wide: bool = False) -> None:
    labels, verdicts = bench.folder / f"labels.{kind}", bench.folder / f"verdicts.{kind}"
    numbers = f"FROM range({rows}) AS numbers(i)"
    write(f"{LABELS} {numbers}", labels)
    write(f"{VERDICTS}{WIDE if is_wide else ''} {numbers} ORDER BY hash(i)", verdicts)
    os.sync()

    def peer() -> Run:
        return run(sys.executable, "-c", PEER, labels, verdicts).by_its_own_clock()

    ours, *peers = bench.compare(
        f"`score`, 2 × {rows:,} rows of {kind}{', with recipient, score, time' if is_wide else ''}",
        lambda: run(MAILTRIAL, "--json", "score", verdicts, "--labels", labels),
        # DuckDB reads xlsx only through an extension that it downloads.
        {} if kind == "xlsx" else {"DuckDB": peer},
    )
    delivery = json.loads(ours.output)["products"][0]["delivery"]
    counts = " ".join(str(delivery[name]) for name in ["tp", "fn", "fp", "tn"])
    assert all(one.output == counts for one in peers), (counts, peers)


def score(bench: Bench) -> None:
    compare(bench, "csv", bench.scaled(5_000_000))


def formats(bench: Bench) -> None:
    for kind in FORMATS:
        for rows in [1_000, bench.scaled(100_000 if kind == "xlsx" else 1_000_000)]:
            compare(bench, kind, rows)
    compare(bench, "csv", bench.scaled(1_000_000), is_wide=True)
