"""Runs the Rust worker on every partition of a Parquet data set.

    spark-submit --files path/to/worker job.py INPUT OUTPUT
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from typing import IO

import pyarrow as pa
from pyspark import SparkFiles
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import ArrayType, FloatType, LongType, StructType

# Spark has no tensor type: a tensor is a flat list, and the Rust type gives it its shape again.
PREPARED = (
    StructType().add("id", LongType()).add("image", ArrayType(FloatType())).add("pooled", ArrayType(FloatType()))
)


def restore(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Spark has no unsigned types either, and has widened the `u8` pixels. This cast checks their range."""
    at = batch.schema.get_field_index("image")
    return batch.set_column(at, "image", batch["image"].cast(pa.list_(pa.uint8())))


def feed(pipe: IO[bytes], schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    # A worker that stops early says why on its standard error.
    with suppress(BrokenPipeError), pipe, pa.ipc.new_stream(pipe, schema) as stream:
        for batch in batches:
            stream.write_batch(batch)


def run_worker(partition: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    batches = map(restore, partition)
    if (first := next(batches, None)) is None:
        return
    command, pipe, schema = SparkFiles.get("worker"), subprocess.PIPE, to_arrow_schema(PREPARED)
    # One thread writes while this one reads, or both pipes would fill up.
    with tempfile.TemporaryFile() as log, ThreadPoolExecutor(1) as thread:
        worker = subprocess.Popen([command], stdin=pipe, stdout=pipe, stderr=log)
        assert worker.stdin and worker.stdout
        feeding = thread.submit(feed, worker.stdin, first.schema, chain([first], batches))
        try:
            with worker.stdout:
                for batch in pa.ipc.open_stream(worker.stdout):
                    yield batch.cast(schema)
        except (pa.ArrowInvalid, OSError):
            # If the worker failed, its own message is the better one.
            if worker.wait() == 0:
                raise
        finally:
            worker.wait()
        feeding.result()
        if worker.returncode != 0:
            log.seek(0)
            raise RuntimeError(log.read().decode(errors="replace").strip() or f"exit status {worker.returncode}")


def main(source: str, target: str) -> None:
    spark = SparkSession.builder.appName("prepare photos").getOrCreate()
    spark.read.parquet(source).mapInArrow(run_worker, PREPARED).write.parquet(target)
    spark.stop()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
