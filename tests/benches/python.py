"""The feature `pyo3`, called from Python, beside Python's own tools. `run_python` builds the module first."""

import dataclasses
import signal
import tempfile
import time
import timeit
from contextlib import suppress
from functools import partial
from pathlib import Path

import arrow_training
import datasets
import extension
import numpy as np
import torch
from beartype import beartype
from jaxtyping import Bool, Float32, Int64, jaxtyped

ROUNDS = 5


def collate(rows):
    ids = torch.nn.utils.rnn.pad_sequence([row["ids"] for row in rows], batch_first=True)
    lengths = torch.tensor([len(row["ids"]) for row in rows])
    return ids, torch.arange(ids.shape[1]) < lengths[:, None]


def loaders(folder):
    """Each gives one epoch of shuffled, padded batches with their masks."""
    path = str(folder / "data.parquet")
    arrow_training.write(path)
    # The first call of `datasets` converts the file into its cache, which is not timed.
    rows = datasets.Dataset.from_parquet(path, cache_dir=str(folder)).with_format("torch")
    shuffled = partial(arrow_training.buffers, path)
    epochs = {
        "extype, NumPy": partial(extension.load, path, False),
        "extype, PyTorch": partial(extension.load, path, True),
        "pyarrow and NumPy": lambda: arrow_training.batches(shuffled()),
        "pyarrow and NumPy, with a thread": lambda: arrow_training.batches(arrow_training.on_a_thread(shuffled())),
    }
    for workers in range(3):
        options = {"shuffle": True, "collate_fn": collate, "num_workers": workers}
        loader = partial(torch.utils.data.DataLoader, rows, arrow_training.BATCH, **options)
        epochs[f"datasets and DataLoader, {workers} workers"] = loader
    return epochs


def time_loaders(epochs):
    tokens = {sum(int(np.asarray(ids)[np.asarray(mask)].sum()) for ids, mask in epoch()) for epoch in epochs.values()}
    assert len(tokens) == 1, "the loaders disagree"
    best = {}
    for turn in range(ROUNDS):
        for name, epoch in epochs.items():
            if turn == 0 or best[name] < 2:
                start = time.perf_counter()
                assert sum(ids.shape[0] for ids, _ in epoch()) == arrow_training.ROWS
                best[name] = min(best.get(name, np.inf), time.perf_counter() - start)
    return best


def time_round_trips():
    """Three arrays go into a function and come back as a record. extype copies them, and checks them both ways."""
    shapes = {"ids": (Int64, "*batch seq"), "mask": (Bool, "*batch seq"), "weight": (Float32, "*batch")}
    fields = [(name, kind[np.ndarray, axes]) for name, (kind, axes) in shapes.items()]
    checked = jaxtyped(typechecker=beartype)(dataclasses.make_dataclass("Tokens", fields, frozen=True))
    arrays = {"ids": np.ones((4, 16), np.int64), "mask": np.ones((4, 16), bool), "weight": np.ones(4, np.float32)}
    calls = {"extype": lambda: extension.round_trip(arrays), "jaxtyping and beartype": lambda: checked(**arrays)}
    return {name: min(timeit.repeat(call, number=2000, repeat=20)) / 2000 for name, call in calls.items()}


def slowest_answer_to_ctrl_c():
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    hung, delays = extension.steps(["hang"]), []
    for due in np.linspace(0.01, 0.1, 20):
        start = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, due)
        with suppress(KeyboardInterrupt):
            next(hung)
        delays.append(time.perf_counter() - start - due)
    return max(delays)


def print_table(title, seconds):
    ours = next(iter(seconds.values()))
    print(f"\n| {title} | seconds | times the first |\n|---|---|---|")
    for name, theirs in seconds.items():
        print(f"| {name} | {theirs:.3g} | {theirs / ours:.2f} |")


if __name__ == "__main__":
    datasets.disable_progress_bars()
    print_table("a checked round trip", time_round_trips())
    with tempfile.TemporaryDirectory() as folder:
        print_table("an epoch", time_loaders(loaders(Path(folder))))
    print(f"\nCtrl-C is answered within {slowest_answer_to_ctrl_c() * 1000:.0f} ms.")
