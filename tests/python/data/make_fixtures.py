"""make_fixtures.py FOLDER: writes tests/fixtures/arrow/producers, each file with the tool that it is named after.

It needs the packages of requirements.txt beside it, and no network. tests/tests/arrow reads the files.
"""

import datetime as dt
import os
import pickle
import sys
from pathlib import Path

os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", RAY_ENABLE_AUTO_CONNECT="0")

import datasets
import deltalake
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from ray.data import DataContext
from ray.data._internal.datasource.parquet_datasink import ParquetDatasink
from ray.data._internal.execution.interfaces import TaskContext
from ray.data._internal.planner.plan_write_op import WRITE_UUID_KWARG_NAME
from ray.data.block import BlockAccessor

MOMENT = dt.datetime(2023, 11, 14, 22, 13, 20, tzinfo=dt.UTC)
PNG = b"\x89PNG"


def write_ray(name, tensors):
    """What a task of `Dataset.write_parquet` does, without a cluster."""
    task = TaskContext(task_idx=0, op_name="Write", kwargs={WRITE_UUID_KWARG_NAME: "0"})
    Path(name).mkdir()
    ParquetDatasink(name, dataset_uuid="0").write([BlockAccessor.batch_to_block({"x": tensors})], task)
    (file,) = Path(name).iterdir()
    file.rename(f"{name}.parquet")
    Path(name).rmdir()


def ray_tensors():
    pixels = np.arange(48, dtype="u1").reshape(2, 2, 4, 3)
    write_ray("ray-v2", pixels)
    write_ray("ray-variable", [pixels[0], pixels[1, :1]])
    DataContext.get_current().use_arrow_tensor_v2 = False
    write_ray("ray-v1", pixels)

    # Ray 2.49 to 2.54 pickled the shape.
    pickled = {"ARROW:extension:name": "ray.data.arrow_tensor_v2", "ARROW:extension:metadata": pickle.dumps((2, 4, 3))}
    schema = pa.schema([pa.field("x", pa.large_list(pa.uint8()), metadata=pickled)])
    pq.write_table(pa.table({"x": pixels.reshape(2, -1).tolist()}, schema), "pyarrow-pickled-shape.parquet")


def delta_tables():
    def write(name, numbers, **options):
        table = pa.table({"x": numbers, "site": ["a b"] * len(numbers)})
        deltalake.write_deltalake(name, table, **options)

    write("delta-overwritten", [1, 2], partition_by=["site"])
    write("delta-overwritten", [9], mode="overwrite")

    # Its first commits are gone, as they are from any table after a month.
    write("delta-checkpoint", [1], configuration={"delta.logRetentionDuration": "interval 0 seconds"})
    write("delta-checkpoint", [2], mode="append")
    table = deltalake.DeltaTable("delta-checkpoint")
    table.create_checkpoint()
    table.cleanup_metadata()
    write("delta-checkpoint", [3], mode="append")


def hugging_face():
    datasets.disable_progress_bars()
    train, test = (datasets.Dataset.from_dict({"x": numbers}) for numbers in ([1, 2], [3]))
    datasets.DatasetDict(train=train, test=test).save_to_disk("datasets-saved", num_shards={"train": 2})
    # This leaves a `cache-*.arrow` beside the data.
    datasets.load_from_disk("datasets-saved/train").map(lambda row: {"x": row["x"] * 100})

    features = datasets.Features(image=datasets.Image(), grid=datasets.Array2D((2, 3), "int32"))
    row = {"image": [{"bytes": PNG, "path": "a.png"}], "grid": [[[0, 1, 2], [3, 4, 5]]]}
    datasets.Dataset.from_dict(row, features).to_parquet("datasets-image.parquet")


def times_and_bytes():
    row = {
        "day": [MOMENT.date()],
        "time": [MOMENT.time()],
        "moment": [MOMENT],
        "blob": [PNG],
        "blobs": [[b"ab", b""]],
    }
    pd.DataFrame(row | {"wait": [dt.timedelta(seconds=2)]}).to_parquet("pandas.parquet")
    frame = pl.DataFrame(row | {"wait": [dt.timedelta(seconds=2)]})
    frame.write_parquet("polars.parquet")
    frame.write_ipc("polars.arrow")
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.from_arrow(pa.table(row)).write_parquet("duckdb.parquet")

    # Spark's default for timestamps.
    for name, moment in [("int96", MOMENT), ("int96-far", MOMENT.replace(year=9999))]:
        table = pa.table({"x": [moment], "id": [7]})
        pq.write_table(table, f"pyarrow-{name}.parquet", use_deprecated_int96_timestamps=True, store_schema=False)


def long_strings():
    """2 GB of text in a few hundred bytes, in each of the encodings of Parquet that can do that."""
    table = pa.table({"x": pa.chunked_array([pa.array(["x" * 2**21])] * 1000)})
    pq.write_table(table, "pyarrow-dictionary.parquet", compression="zstd", dictionary_pagesize_limit=2**23)
    prefixes = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY", "data_page_size": 2**30}
    pq.write_table(table, "pyarrow-prefixes.parquet", compression="zstd", **prefixes)


def checksums() -> None:
    """Plain pages, so that a test can find an element among the bytes."""
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    table = pa.table({"x": [0x0102030405060708]})
    pq.write_table(table, "pyarrow-checksums.parquet", write_page_checksum=True, **plain)


if __name__ == "__main__":
    os.makedirs(sys.argv[1])
    os.chdir(sys.argv[1])
    ray_tensors()
    delta_tables()
    hugging_face()
    times_and_bytes()
    long_strings()
    checksums()
