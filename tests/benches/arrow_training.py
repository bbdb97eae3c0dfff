"""Python's side of the training case of arrow.rs.

`arrow_training.py FILE write` makes the data set. `arrow_training.py FILE time` runs each loop that is named on its
input for one epoch, and prints its wall time and its CPU time. Before those, it prints an epoch's rows and the sum of
their tokens.
"""

import queue
import sys
import threading
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS, GROUP_ROWS, BUFFER_ROWS, BATCH, LONGEST = 200_000, 5_000, 10_000, 32, 256
# Row `n` is the mask of a row of `n` tokens.
MASKS = np.arange(LONGEST) < np.arange(LONGEST + 1)[:, None]


def write(path):
    dice = np.random.default_rng(0)
    offsets = np.concatenate(
        [[0], dice.integers(8, LONGEST + 1, ROWS).cumsum()]
    ).astype(np.int32)
    ids = pa.ListArray.from_arrays(
        offsets, dice.integers(1, 30_000, offsets[-1], np.int32)
    )
    pq.write_table(pa.table({"ids": ids}), path, row_group_size=GROUP_ROWS)
    print(f"numpy {np.__version__}, pyarrow {pa.__version__}")


def buffers(path):
    """Row groups in a random order, a few at a time, with their rows shuffled."""
    dice, file = np.random.default_rng(7), pq.ParquetFile(path)
    for groups in dice.permutation(file.num_row_groups).reshape(
        -1, BUFFER_ROWS // GROUP_ROWS
    ):
        ids = file.read_row_groups(groups.tolist(), use_threads=False)["ids"]
        ids = ids.take(dice.permutation(len(ids))).chunk(0)
        yield ids.offsets.to_numpy(), ids.values.to_numpy()


def on_a_thread(items):
    ready = queue.Queue(2)

    def produce():
        for item in items:
            ready.put(item)
        ready.put(None)

    threading.Thread(target=produce).start()
    return iter(ready.get, None)


def batches(shuffled):
    for offsets, values in shuffled:
        lengths = np.diff(offsets)
        starts = np.arange(0, len(lengths), BATCH)
        widths = np.maximum.reduceat(lengths, starts).tolist()
        edges = [*offsets[starts].tolist(), len(values)]
        for start, width, first, end in zip(starts.tolist(), widths, edges, edges[1:]):
            mask = MASKS[lengths[start : start + BATCH], :width]
            ids = np.zeros(mask.shape, np.int32)
            ids[mask] = values[first:end]
            yield ids, mask


def epoch(path, loop, counts_tokens):
    shuffled = {"plain": iter, "thread": on_a_thread}[loop](buffers(path))
    rows = tokens = 0
    for ids, mask in batches(shuffled):
        rows += len(ids)
        if counts_tokens:
            tokens += int(ids[mask].sum())
    return rows, tokens


if __name__ == "__main__":
    path, action = sys.argv[1:]
    if action == "write":
        write(path)
        sys.exit()
    print(*epoch(path, "thread", counts_tokens=True), flush=True)
    for name in sys.stdin:
        wall, cpu = time.perf_counter(), time.process_time()
        epoch(path, name.strip(), counts_tokens=False)
        print(time.perf_counter() - wall, time.process_time() - cpu, flush=True)
