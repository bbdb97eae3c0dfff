"""Python's side of tests/checkpoint/python.rs: `peer.py ACTION PATH`."""

import json
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import deserialize, safe_open
from safetensors.numpy import save_file

SAMPLE = np.array([[0, 1, 1], [0, 1, 0]])
NATIVE = ["bool", "float16", "float32", "float64", "complex64"] + [
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
]
EXTRA = {"bfloat16": "BF16", "float8_e4m3fn": "F8_E4M3", "float8_e5m2": "F8_E5M2"}


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def decode_strings(stored, shape):
    count = int(np.prod(shape))
    ends = 8 * count + np.cumsum(stored[: 8 * count].view("<u8"))
    starts = [8 * count, *ends[:-1]]
    texts = [stored[a:b].tobytes().decode() for a, b in zip(starts, ends, strict=True)]
    return np.array(texts, dtype=object).reshape(shape).tolist()


def check_dtypes(path):
    with safe_open(path, "numpy") as file:
        assert set(file.keys()) == {*NATIVE, *EXTRA, "complex128", "string"}
        assert file.metadata().keys() == {"extype", "format"}
        assert file.metadata()["format"] == "pt"
        metadata = json.loads(file.metadata()["extype"])
        assert metadata["version"] == 3
        for name in NATIVE:
            assert_same(file.get_tensor(name), SAMPLE.astype(name))
        pairs = file.get_tensor("complex128")
        assert_same(pairs.view(np.complex128)[..., 0], SAMPLE.astype(np.complex128))
        shape = metadata["encoded"]["string"]["shape"]
        texts = decode_strings(file.get_tensor("string"), shape)
        assert texts == [["", "a", "é\0"], ['"', "日本", "\n"]]
    raw = dict(deserialize(path.read_bytes()))
    for name, stored in EXTRA.items():
        assert (raw[name]["dtype"], raw[name]["shape"]) == (stored, [2, 3])
        assert raw[name]["data"] == SAMPLE.astype(getattr(ml_dtypes, name)).tobytes()


def edit_state(path):
    with safe_open(path, "numpy") as file:
        keys, metadata = file.keys(), file.metadata()
        tensors = {key: file.get_tensor(key) for key in keys}
    weights = {"h.0.weight": 1, "h.1.weight": 2, "": 3, "__metadata__#2": 4}
    for key, value in {**weights, "h.0.weight#2": 5, "schedules.10": 8}.items():
        assert_same(tensors[key], np.float32([[value]]))
    assert_same(tensors["words.row_splits.0"], np.int64([0, 0, 2]))
    assert_same(tensors["counts.indices"], np.int64([[0, 1]]))
    save_file({**tensors, "table": tensors["table"] * 10}, path, metadata)


def write_dtypes(path):
    tensors = {name: SAMPLE.astype(name) for name in NATIVE}
    tensors |= {name: SAMPLE.astype(getattr(ml_dtypes, name)) for name in EXTRA}
    tensors |= {"scalar": np.array(-2), "empty": np.zeros((0, 3), np.float32)}
    save_file(tensors, path)


def write_shards(index):
    weight_map = {}
    for shard in range(3):
        name = f"model-{shard + 1:05}-of-00003.safetensors"
        tensors = {
            f"model.h.{n}.weight": np.float16([[n]]) for n in range(shard, 12, 3)
        }
        save_file(tensors, index.with_name(name), {"format": "pt"})
        weight_map |= dict.fromkeys(tensors, name)
    index.write_text(json.dumps({"metadata": {}, "weight_map": weight_map}, indent=2))


def write_packed(path):
    """Every byte as each packed dtype, beside its values. NumPy's writer knows neither dtype."""
    every_byte = np.arange(256, dtype=np.uint8).reshape(16, 16)
    nibbles = np.stack([every_byte & 15, every_byte >> 4], axis=-1).reshape(16, 32)
    values = {"F4": nibbles.view(ml_dtypes.float4_e2m1fn), "F8_E8M0": every_byte.view(ml_dtypes.float8_e8m0fnu)}
    header, data = {}, b""
    for name, floats in values.items():
        for position, (dtype, array) in enumerate([(name, every_byte), ("F32", floats.astype(np.float32))]):
            offsets = [len(data), len(data) + array.nbytes]
            header[f"{name}.{position}"] = {"dtype": dtype, "shape": floats.shape, "data_offsets": offsets}
            data += array.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)
    assert len(deserialize(path.read_bytes())) == 4


def download(model):
    print(Path(hf_hub_download(model.as_posix(), "model.safetensors")).parent, end="")


def print_first_elements(folder):
    with safe_open(folder / "model.safetensors", "numpy") as file:
        keys = file.keys()
        print(json.dumps({key: float(file.get_tensor(key).flat[0]) for key in keys}))


if __name__ == "__main__":
    actions = {
        "check-dtypes": check_dtypes,
        "download": download,
        "edit-state": edit_state,
        "print-first-elements": print_first_elements,
        "write-dtypes": write_dtypes,
        "write-packed": write_packed,
        "write-shards": write_shards,
    }
    actions[sys.argv[1]](Path(sys.argv[2]))
