"""Python's side of tests/tests/numpy_and_torch_files/python.rs: `peer.py ACTION PATH`."""

import sys
import zipfile
from pathlib import Path

import numpy as np

OVER_4_GIB = (1 << 32) + 64


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def check_saved(path):
    assert zipfile.ZipFile(path).testzip() is None
    with np.load(path) as file:
        arrays = dict(file)
    for key in [key for key in arrays if key.startswith("0.")]:
        assert_same(arrays.pop(key), np.array([[0, 1, 1], [0, 1, 0]], key[2:]))
    assert_same(arrays.pop("1.größe/'x'"), np.array(["", "a\0é", "🍰"]))
    assert_same(arrays.pop("2"), np.zeros((0, 2), np.float32))
    assert {key: array.item() for key, array in arrays.items()} == {"3": 7, "4": 0.5, "5": "text", "6": True}


def write_large(path):
    large = np.zeros(OVER_4_GIB, np.uint8)
    large[-1] = 7
    np.savez(path, large=large, after=np.int32([1, 2]))


def check_large(path):
    with np.load(path) as file:
        assert_same(file["after"], np.int32([1, 2]))
        large = file["large"]
    assert (large.shape, large[-1], large.sum(dtype=np.uint8)) == ((OVER_4_GIB,), 7, 7)


def write_large_torch(path):
    import torch

    large = torch.zeros(OVER_4_GIB, dtype=torch.uint8)
    large[-1] = 7
    torch.save({"large": large, "after": torch.tensor([1, 2], dtype=torch.int32)}, path)


if __name__ == "__main__":
    actions = {
        "check-large": check_large,
        "check-saved": check_saved,
        "write-large": write_large,
        "write-large-torch": write_large_torch,
    }
    actions[sys.argv[1]](Path(sys.argv[2]))
