"""`command.py EXTYPE` times whole processes, by turns. It imports nothing large, as a child inherits its peak memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 5

DOWNLOAD = """
from huggingface_hub import hf_hub_download
print(hf_hub_download("openai-community/gpt2", "model.safetensors"), end="")
"""
TORCH = "import sys, torch; from safetensors.torch import load_file, save_file\n"
NUMPY = "import sys, ml_dtypes, numpy as np; from safetensors.numpy import load_file, save_file\n"
NUDGE = NUMPY + "save_file({k: v * np.float32(1.001) for k, v in load_file(sys.argv[1]).items()}, sys.argv[2])"
CONVERT = {
    "torch": TORCH + "save_file({k: v.to(torch.bfloat16) for k, v in load_file(sys.argv[1]).items()}, sys.argv[2])",
    "NumPy": NUMPY
    + "save_file({k: v.astype(ml_dtypes.bfloat16) for k, v in load_file(sys.argv[1]).items()}, sys.argv[2])",
}
BOTH = "a, b = map(load_file, sys.argv[1:])\n"
DIFF = {
    "torch": TORCH + BOTH + "for k in a: print(k, (a[k] - b[k]).abs().max().item())",
    "NumPy": NUMPY + BOTH + "for k in a: print(k, np.abs(a[k] - b[k]).max())",
}


def measure(command, status):
    """The seconds and the peak megabytes of one run."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, outcome, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    assert os.waitstatus_to_exitcode(outcome) == status, command
    return seconds, usage.ru_maxrss * 1024 / 1e6


def compare(title, ours, status, peers, files, outputs=()):
    commands = {name: ([sys.executable, "-c", script, *files], 0) for name, script in peers.items()}
    commands["extype"] = (ours, status)
    runs = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            for output in outputs:
                output.unlink(missing_ok=True)
            os.sync()
            runs[name].append(measure(*command))
    seconds, memory = min(runs.pop("extype"))
    for name, results in runs.items():
        their_seconds, their_memory = min(results)
        cells = [f"{seconds:.2f} s, {memory:.0f} MB", f"{name} {their_seconds:.2f} s, {their_memory:.0f} MB"]
        print(f"| {title} | {' | '.join(cells)} | {their_seconds / seconds:.1f}x | {memory / their_memory:.2f} |")


def write_hollow(path, layers, experts):
    """A mixture of experts whose tensors are a hole in the file, so that it takes no room."""
    size = 2 * 2048 * 1024
    parts = ["gate", "up", "down"]
    keys = [f"layers.{a}.experts.{b}.{part}.weight" for a in range(layers) for b in range(experts) for part in parts]
    entries = {
        key: {"dtype": "BF16", "shape": [2048, 1024], "data_offsets": [at * size, (at + 1) * size]}
        for at, key in enumerate(keys)
    }
    header = json.dumps(entries).encode()
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.truncate(8 + len(header) + len(keys) * size)
    return f"{len(keys):,} tensors, {len(keys) * size / 1e9:.0f} GB"


def main(extype, folder):
    gpt2 = subprocess.check_output([sys.executable, "-c", DOWNLOAD], text=True)
    out, theirs, nudged, hollow = (folder / f"{name}.safetensors" for name in ["out", "theirs", "nudged", "hollow"])
    subprocess.check_call([sys.executable, "-c", NUDGE, gpt2, nudged])

    print("| job | extype | Python | speed | memory |\n|---|---|---|---|---|")
    compare("`convert` to bf16", [extype, "convert", gpt2, out, "--dtype=bf16"], 0, CONVERT, [gpt2, out], [out])
    subprocess.check_call([sys.executable, "-c", CONVERT["torch"], gpt2, theirs])
    subprocess.check_call([extype, "diff", out, theirs])
    compare("`diff`, every tensor changed", [extype, "diff", gpt2, nudged], 1, DIFF, [gpt2, nudged])

    def inspect(title, path):
        seconds, _ = min(measure([extype, "inspect", path], 0) for _ in range(ROUNDS))
        print(f"`inspect` of {title}: {seconds * 1e3:.0f} ms")

    inspect("GPT-2", gpt2)
    for layers, experts in [(48, 128), (80, 384)]:
        inspect(write_hollow(hollow, layers, experts), hollow)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
