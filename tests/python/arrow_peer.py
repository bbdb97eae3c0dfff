"""pyarrow's side of tests/tests/arrow/pyarrow.rs: `check FOLDER` reads our files, `write FOLDER` writes its own."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

PIXELS = (np.arange(5)[:, None] * 10 + np.arange(6)).astype("float32").reshape(5, 2, 3)


def write_ipc(table, path, new=pa.ipc.new_file, compression=None):
    with new(str(path), table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table, max_chunksize=2)


def check(folder):
    tables = [
        pq.read_table(folder / "ours.parquet"),
        pa.ipc.open_file(folder / "ours.arrow").read_all(),
        pa.ipc.open_stream(folder / "ours.arrows").read_all(),
    ]
    for table in tables:
        table.validate(full=True)
        pixels = table["image"].combine_chunks().field("pixels")
        assert isinstance(pixels.type, pa.FixedShapeTensorType), pixels.type
        np.testing.assert_array_equal(pixels.to_numpy_ndarray()[:5], PIXELS)
        assert table["points"].type.value_type.extension_name == "arrow.variable_shape_tensor"
        assert isinstance(table["corner"].type, pa.FixedShapeTensorType)
        assert table["tokens"].type["mask"].type.extension_name == "arrow.variable_shape_tensor"
        assert table["corner"].is_null().to_pylist() == [False, True] * 3
        assert table["twice"].to_pylist()[:3] == [None, {"value": None}, {"value": 7}]
        assert table["flag"].to_pylist()[:2] == [None, True]
        assert table.slice(2, 1).to_pylist() == [
            {
                "image": {"id": 2, "pixels": [20, 21, 22, 23, 24, 25], "camera": "left"},
                "tokens": {"ids": {"data": [0, 1], "shape": [2]}, "mask": {"data": [True, False], "shape": [2]}},
                "corner": [2, 1],
                "text": {"data": ["é", ""], "shape": [2]},
                "points": [{"data": [], "shape": [0, 2]}, {"data": [200, 200], "shape": [1, 2]}],
                "strokes": [[[0, 1], [2, 3]], [], [[4, 5]]],
                "hits": {"indices": [[0, 1], [2, 0]], "values": [0.5, 2], "dense_shape": [3, 2]},
                "weights": [('k."0"', 0), ('k."1"', 0.5)],
                "by_layer": [(-1, []), (3, [])],
                "label": {"_variant": "Maybe", "Class": None, "Maybe": None, "Region": None},
                "split": "Test",
                "pair": {"0": -2, "1": "bf16"},
                "twice": {"value": 7},
                "flag": None,
                "shape": {"dims": [2, None]},
                "site": "ß",
                'größe "x".y': 2,
            }
        ]
    pq.write_table(tables[1], folder / "copy.parquet")
    write_ipc(tables[0], folder / "copy.arrow")
    # Without the Arrow schema, a file has only Parquet's own types, as one from Spark does.
    pq.write_table(tables[1], folder / "bare.parquet", store_schema=False)


def images(**replaced):
    columns = {
        "camera": ["left"] * 5,
        "taken": pa.array(range(5), pa.timestamp("s")),
        "pixels": pa.FixedShapeTensorArray.from_numpy_ndarray(PIXELS),
        "id": range(5),
    }
    return pa.table(columns | replaced)


def write_images(folder):
    folder.mkdir()
    flat, f32 = PIXELS.reshape(5, 6).tolist(), pa.float32()
    named = pa.fixed_shape_tensor(f32, [2, 3], dim_names=["y", "x"])
    tables = {
        "tensor": images(),
        "named": images(pixels=pa.ExtensionArray.from_storage(named, pa.array(flat, named.storage_type))),
        "nested": images(pixels=pa.array(PIXELS.tolist(), pa.list_(pa.list_(f32)))),
        "flat": images(pixels=pa.array(flat, pa.list_(f32))),
        "large": images(pixels=pa.array(flat, pa.large_list(f32)), camera=pa.array(["left"] * 5, pa.large_string())),
        "view": images(pixels=pa.array(flat, pa.list_view(f32)), camera=pa.array(["left"] * 5, pa.string_view())),
        "coded": images(camera=pa.array(["left"] * 5).dictionary_encode(), id=pa.array(range(5)).dictionary_encode()),
        "sliced": pa.concat_tables([images(), images()]).combine_chunks().slice(5),
    }
    for name, table in tables.items():
        pq.write_table(table, folder / f"{name}.parquet", row_group_size=2)
        write_ipc(table, folder / f"{name}.arrow")
    for compression in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]:
        pq.write_table(images(), folder / f"{compression}.parquet", compression=compression, data_page_version="2.0")
    for compression in ["lz4", "zstd"]:
        write_ipc(images(), folder / f"{compression}.arrows", pa.ipc.new_stream, compression)
    pq.write_table(tables["nested"], folder / "legacy.parquet", use_compliant_nested_type=False, store_schema=False)
    pq.write_to_dataset(images(), folder / "partitioned", partition_cols=["camera", "id"])


def write_permuted(folder):
    stored, order = np.arange(48, dtype="int32").reshape(2, 2, 3, 4), [2, 0, 1]
    expected = pa.array([row.transpose(order).tolist() for row in stored], pa.list_(pa.list_(pa.list_(pa.int32()))))
    fixed = pa.fixed_shape_tensor(pa.int32(), [2, 3, 4], permutation=order)
    column = pa.ExtensionArray.from_storage(fixed, pa.array(stored.reshape(2, -1).tolist(), fixed.storage_type))
    pq.write_table(pa.table({"0": column, "1": expected}), folder / "permuted.parquet")

    # pyarrow has no constructor for this type.
    storage = pa.struct([("data", pa.list_(pa.int32())), ("shape", pa.list_(pa.int32(), 3))])
    metadata = {
        "ARROW:extension:name": "arrow.variable_shape_tensor",
        "ARROW:extension:metadata": json.dumps({"permutation": order}),
    }
    column = pa.array([{"data": row.ravel(), "shape": row.shape} for row in stored], storage)
    schema = pa.schema([pa.field("0", storage, metadata=metadata), ("1", expected.type)])
    pq.write_table(pa.table([column, expected], schema=schema), folder / "variable.parquet")


def write(folder):
    write_images(folder / "images")
    write_permuted(folder)
    (folder / "empty").mkdir()
    pq.write_table(images().slice(0, 0), folder / "empty" / "part.parquet")
    write_ipc(images().slice(0, 0), folder / "empty" / "part.arrow")
    pq.write_table(images(id=[0, 1, 2, None, 4]), folder / "null")
    short = pa.array([[0] * length for length in (6, 6, 5, 6, 6)], pa.list_(pa.float32()))
    pq.write_table(images(pixels=short), folder / "short")
    pq.write_table(images(pixels=PIXELS.tolist()), folder / "double")


if __name__ == "__main__":
    {"check": check, "write": write}[sys.argv[1]](Path(sys.argv[2]))
    # On a busy machine, pyarrow 27 now and then aborts while Python shuts down. Every file is closed by now.
    os._exit(0)
