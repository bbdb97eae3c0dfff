"""Python's side of arrays.rs: `arrays.py FOLDER write`, or `arrays.py FOLDER time`, which loads each name on its input."""

import sys
import time
from pathlib import Path

import numpy as np
import torch


def write(folder):
    dice = np.random.default_rng(0)
    arrays = {f"layer{at}": dice.standard_normal((500, 640), np.float32) for at in range(200)}
    np.savez(folder / "stored.npz", **arrays)
    np.savez_compressed(folder / "compressed.npz", **arrays)
    np.savez(folder / "fortran.npz", **{key: np.asfortranarray(array) for key, array in arrays.items()})
    tensors = {key: torch.from_numpy(array) for key, array in arrays.items()}
    torch.save(tensors, folder / "zip.pt")
    torch.save(tensors, folder / "legacy.pt", _use_new_zipfile_serialization=False)


def load(path):
    if path.suffix == ".pt":
        return torch.load(path, weights_only=True)
    with np.load(path) as file:
        return dict(file)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if sys.argv[2] == "write":
        write(folder)
        print(f"numpy {np.__version__}, torch {torch.__version__}")
        sys.exit()
    for name in sys.stdin:
        start = time.perf_counter()
        load(folder / name.strip())
        print(time.perf_counter() - start, flush=True)
