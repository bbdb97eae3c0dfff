"""The tools' side of tests/tests/arrow/tools.rs: each reads the portable files in FOLDER, and some write a copy."""

import os
import sys
from pathlib import Path

# Everything is local. These are read when the packages are imported.
os.environ.update(HF_HUB_OFFLINE="1", SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost")

import datasets
import duckdb
import numpy as np
import pandas as pd
import polars as pl
from pyspark.sql import SparkSession


def expected(row):
    points = [[2 * at, 2 * at + 1] for at in range(row + 1)]
    variant = {"_variant": "Class", "Class": 40_000} if row else {"_variant": "Unknown", "Class": None}
    return {
        "image": {"id": row, "pixels": (np.arange(6.0) + 10 * row).reshape(2, 3).tolist(), "camera": "left"},
        "tokens": None if row == 1 else {"ids": list(range(row)), "mask": [at % 2 == 0 for at in range(row)]},
        "half": None if row == 2 else [row + 0.25, 65504.0],
        "brain": [[-1.5, row]] * row,
        "bytes": [[[0, 255]], [[row, 128]]],
        "hashes": [2**64 - 1 - less for less in range(row)],
        "words": ["é", "", "b"][:row],
        "strokes": [points[:row], [], points[row:]],
        "hits": {"indices": [[0, 1], [2, 0]], "values": [0.1, row], "dense_shape": [3, 2]},
        "by_name": [{"key": f"k{at}", "value": [-at]} for at in range(row)],
        "label": variant | {"Maybe": None, "Region": None},
        "scale": [7, 8],
    }


def plain(value):
    """pandas gives each list as an array."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def check(tool, rows):
    assert len(rows) == 4, (tool, rows)
    for number, row in enumerate(rows):
        assert plain(row) == expected(number), (tool, row, expected(number))


def check_spark(parquet):
    settings = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
        check("Spark", [row.asDict(recursive=True) for row in spark.read.parquet(parquet).collect()])


def main(folder):
    parquet, ipc = str(folder / "ours.parquet"), str(folder / "ours.arrow")

    check("polars", pl.read_parquet(parquet).to_dicts())
    check("polars, IPC", pl.read_ipc(ipc).to_dicts())
    pl.read_parquet(parquet).write_parquet(folder / "polars.parquet")

    check("pandas", pd.read_parquet(parquet).to_dict("records"))
    check("pandas, IPC", pd.read_feather(ipc).to_dict("records"))

    table = duckdb.read_parquet(parquet)
    check("DuckDB", [dict(zip(table.columns, row, strict=True)) for row in table.fetchall()])
    table.write_parquet(str(folder / "duckdb.parquet"))

    for builder, path in [("arrow", ipc), ("parquet", parquet)]:
        data = datasets.load_dataset(builder, data_files=path, split="train", cache_dir=str(folder / "cache"))
        check(f"datasets, {builder}", list(data))
    data.to_parquet(folder / "datasets.parquet")

    check_spark(parquet)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
