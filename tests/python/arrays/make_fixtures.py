"""Writes the files of tests/fixtures/arrays with NumPy and PyTorch: `make_fixtures.py FOLDER`.

`NAME.safetensors` has the tensors that each `NAME.*` and `NAME-*` must give, row-major and little-endian.
"""

import argparse
import collections
import json
import os
import random
import sys
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import safetensors.numpy
import safetensors.torch
import torch

NUMBERS = ["bool", "float16", "float32", "float64", "complex64"] + [
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
]


def numpy_numbers(folder):
    arrays = {}
    for name in NUMBERS:
        values = np.arange(24).reshape(2, 3, 4) * 5 + (2j if "complex" in name else 0)
        plain = (values % 3 == 0) if name == "bool" else values.astype(name)
        swapped = plain.astype(plain.dtype.newbyteorder(">"))
        arrays |= {f"{name}.plain": plain, f"{name}.both": np.asfortranarray(swapped)}
    arrays |= {
        "big": np.arange(3, dtype=">i4"),
        "wide": np.asfortranarray(np.arange(3 * 70, dtype=np.int16).reshape(3, 70)),
        "empty": np.zeros((0, 3), order="F"),
        "scalar": np.array(-2.5, ">f4"),
        "größe/x": np.ones(1),
    }
    np.savez(folder / "numbers.npz", **arrays)
    np.savez_compressed(folder / "numbers-compressed.npz", **arrays)
    twin = {key: array.astype(array.dtype.newbyteorder("<"), order="C") for key, array in arrays.items()}
    safetensors.numpy.save_file(twin, folder / "numbers.safetensors")


def numpy_others(folder):
    matrix = np.array([[1 + 2j, 3], [4, 5j]])
    np.save(folder / "matrix.npy", matrix)
    for version in (2, 3):
        with (folder / f"matrix-v{version}.npy").open("wb") as file:
            np.lib.format.write_array(file, np.asfortranarray(matrix.astype(">c16")), (version, 0))
    words = np.array([["", "é\0x"], ["日本", "🍰"]])
    big = np.asfortranarray(words.astype(">U3"))
    np.savez(folder / "fit.npz", words=words, big=big, ascii=np.array([b"ab", b""]), steps=7, rate=0.5, name="fit", done=True)
    np.savez(
        folder / "unreadable.npz",
        weight=np.float32([1]),
        objects=np.array([{"a": 1}]),
        records=np.zeros(1, [("a", "i4"), ("b", "f4", 2)]),
        dates=np.zeros(1, "datetime64[s]"),
        halves=np.zeros(1, ml_dtypes.bfloat16),
    )
    np.savez(folder / "nothing.npz")


def save_with_twin(tensors, folder, name):
    torch.save(tensors, folder / f"{name}.pt")
    twin = {key: tensor.detach().clone(memory_format=torch.contiguous_format) for key, tensor in tensors.items()}
    safetensors.torch.save_file(twin, folder / f"{name}.safetensors")


def random_view(storage, dice):
    sizes = [dice.choice([0, 1, 1, 2, 2, 3, 3, 4]) for _ in range(dice.randrange(4))]
    return storage.as_strided(sizes, [dice.choice([0, 1, 1, 2, 3, 4, 9]) for _ in sizes], dice.randrange(9))


def torch_tensors(folder):
    names = [*NUMBERS, "bfloat16", "float8_e4m3fn", "float8_e5m2"]
    save_with_twin({name: torch.arange(6).reshape(2, 3).to(getattr(torch, name)).t() for name in names}, folder, "dtypes")

    base = torch.arange(140, dtype=torch.float32)
    noted = base[:2]
    noted.note = "an attribute"
    views = {
        "all": base,
        "again": base.view(140),
        "rows": base.view(14, 10)[3:5],
        "transposed": base.view(70, 2).t(),
        "channels_last": torch.arange(24.0).view(1, 2, 3, 4).contiguous(memory_format=torch.channels_last),
        "expanded": torch.arange(3).expand(2, 3),
        "parameter": torch.nn.Parameter(torch.ones(2)),
        "noted": noted,
    }
    dice, storage = random.Random(0), torch.arange(100, dtype=torch.int16)
    views |= {f"random.{at}": random_view(storage, dice) for at in range(40)}
    save_with_twin(views, folder, "views")
    torch.save(views, folder / "views-legacy.pt", _use_new_zipfile_serialization=False)
    torch.save(views, folder / "views-protocol5.pt", pickle_protocol=5)
    with (
        zipfile.ZipFile(folder / "views.pt") as source,
        zipfile.ZipFile(folder / "views-repacked.pt", "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in source.namelist():
            target.writestr(name, source.read(name))

    torch.save(torch.tensor([1 + 2j], dtype=torch.complex128), folder / "bare.pt")
    as_bytes = torch.tensor([[0x21, 0x7F]], dtype=torch.uint8)
    packed = [as_bytes.clone().view(dtype) for dtype in (torch.float4_e2m1fn_x2, torch.float8_e8m0fnu)]
    torch.save(packed, folder / "packed.pt")
    safetensors.torch.save_file({"0": packed[0], "1": packed[1]}, folder / "packed.safetensors")


def torch_big_endian(folder):
    """As a big-endian machine writes it. PyTorch must read it back."""
    values = torch.tensor([[1 + 2j, 3], [4, 5j]]).t()
    swapped = torch.from_numpy(values.t().numpy().byteswap()).t()
    sys.byteorder = "big"
    torch.save([swapped], folder / "big-endian.pt")
    sys.byteorder = "little"
    assert torch.equal(torch.load(folder / "big-endian.pt")[0], values)
    safetensors.torch.save_file({"0": values.contiguous()}, folder / "big.safetensors")


def trained():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    scheduler = torch.optim.lr_scheduler.MultiStepLR(optimizer, [5, 9])
    model(torch.randn(4, 3)).square().sum().backward()
    optimizer.step()
    return model, optimizer, scheduler


def torch_training(folder):
    model, optimizer, scheduler = trained()
    checkpoint = {
        "model": model.state_dict(),
        "optimizer": optimizer.state_dict(),
        "milestones": scheduler.state_dict()["milestones"],
        "epoch": 300,
        "numbers": [-1, 70000, -(2**40), 2**64 - 1],
        "losses": collections.defaultdict(list, {"val.loss": [1.5, 1], "test": []}),
        "best": None,
        "name": "größe",
        "dtype": torch.bfloat16,
        "size": torch.Size([4, 3]),
        "args": argparse.Namespace(weight=torch.ones(3, dtype=torch.float64)),
    }
    torch.save(checkpoint, folder / "training.pt")
    torch.save(checkpoint, folder / "training-legacy.pt", _use_new_zipfile_serialization=False)
    torch.save(model, folder / "module.pt")

    state = model.state_dict()
    safetensors.torch.save_file(state, folder / "state.safetensors")
    (folder / "sharded").mkdir()
    weight_map = {key: f"pytorch_model-0000{int(key[0]) + 1}-of-00002.bin" for key in state}
    for name in set(weight_map.values()):
        torch.save({key: state[key] for key in state if weight_map[key] == name}, folder / "sharded" / name)
    index = {"metadata": {"total_size": 72}, "weight_map": weight_map}
    (folder / "sharded/pytorch_model.bin.index.json").write_text(json.dumps(index, indent=2))


class OnXla:
    """Pickles as PyTorch does a tensor on a device that has no storages."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __reduce__(self):
        return torch._utils._rebuild_device_tensor_from_cpu_tensor, (self.tensor, self.tensor.dtype, "xla:0", False)


def torch_other_writers(folder):
    state = trained()[0].state_dict()
    torch.save({key: OnXla(tensor) for key, tensor in state.items()}, folder / "state-xla.pt")
    torch.save(state, folder / "state-protocol1-legacy.pt", pickle_protocol=1, _use_new_zipfile_serialization=False)
    torch.serialization.set_crc32_options(False)
    torch.save(state, folder / "state-no-checksums.pt")
    torch.serialization.set_crc32_options(True)

    mask = torch.from_numpy(np.uint8([255, 0, 1]).view(np.bool_))
    scalars = [np.float64(0.25), np.float32(-0.5), np.int64(3), np.bool_(True), np.str_("größe"), True, 2**40, mask]
    for protocol in (1, 2, 5):
        torch.save(scalars, folder / f"scalars-protocol{protocol}.pt", pickle_protocol=protocol)


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("made-by-a-pickle",)


class Subclass(torch.Tensor):
    pass


def torch_unreadable(folder):
    objects = {
        "weight": torch.ones(1),
        "call": MakesAFolder(),
        "conjugate": torch.tensor([1j]).conj(),
        "negated": torch.tensor([1j]).conj().imag,
        "sparse": torch.eye(2).to_sparse(),
        "meta": torch.empty(2, device="meta"),
        "subclass": torch.ones(1).as_subclass(Subclass),
        "expanded": torch.ones(1).expand(1 << 40),
        "numpy": np.float64(1),
        "pairs": {(1, 2): 3},
        "huge": 2**70,
        "set": {1},
        "bytes": b"ab",
    }
    torch.save(objects, folder / "unreadable.pt")
    torch.save(objects, folder / "unreadable-protocol5.pt", pickle_protocol=5)


if __name__ == "__main__":
    torch_writers = (torch_tensors, torch_big_endian, torch_training, torch_other_writers, torch_unreadable)
    for write in (numpy_numbers, numpy_others, *torch_writers):
        write(Path(sys.argv[1]))
