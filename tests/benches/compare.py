"""Run the Rust benchmarks and the Python peers, and print the ratios as Markdown tables.

Timings move by 2x between runs, so the two sides of a row are timed close together, in several
rounds, and each keeps its best time. `run` sets up the peers and calls this.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
UNITS = {"ps": 1e-3, "ns": 1.0, "µs": 1e3, "ms": 1e6, "s": 1e9}
BY_HAND = "by hand"


class Row(NamedTuple):
    """`target` is the least ratio of the rival's time to ours. The rival is the fastest peer unless named."""

    title: str
    ours: str
    peers: str
    target: float | None
    rival: str | None = None


def both(title: str, row: str, few: float, many: float) -> list[Row]:
    return [
        Row(f"{title}, 2 leaves", f"{row}::masked", f"{row}/masked", few),
        Row(f"{title}, 320 leaves", f"{row}::store", f"{row}/store", many),
    ]


ROWS = [
    Row("construct, 2 leaves, named dims", "construct::masked", "construct/masked", 20),
    *both("spec", "spec", 10, 10),
    *both("check", "check", 300, 300),
    *both("merge", "merge", 300, 300),
    *both("`==`", "eq", 12, 40),
    Row("`==`, 13 MB of floats", "eq_large::floats_13mb", "", 1 / 1.25, BY_HAND),
    *both("flatten", "flatten", 3, 3),
    *both("unflatten", "unflatten", 1.2, 1.2),
    *both("map", "map", 2.5, 2.5),
    *both("`Function` hit", "dispatch", 50, 50),
    Row("stack 256 small values", "stack::small", "stack/small", 8),
    Row("stack 256 images", "stack::sample", "stack/sample", 1.5),
    Row("the same with a `Stacker`", "stack_recycled::sample", "stack/sample", None),
    Row("the same into fresh pages", "stack_fresh::sample", "stack_fresh/sample", 1, "torch"),
    Row("unstack 256", "unstack::small", "unstack/small", 3),
    Row("`TensorArray`, 1,000 writes and a stack", "tensor_array::writes_1000", "tensor_array/1000", 2),
    Row("load 256 MB", "load::file_256mb", "load/256MB", 4, "safetensors.numpy"),
    Row("save 256 MB", "save::file_256mb", "", 1 / 1.1, BY_HAND),
]

# TensorFlow comes last: it loads the system's C++ library, which is too old for the others.
TREE_PEERS = ["optree", "tensordict", "jax", "tensorflow"]

# A pattern of Rust benchmarks, then the peers and rows to time beside them. `peers.py` asks that the
# rows that depend on earlier frees run in a process of their own.
GROUPS = [
    ("::structure::", [(TREE_PEERS, "/masked"), (TREE_PEERS, "/store"), (["jaxtyping"], "")]),
    ("::(stack|stack_recycled|unstack|tensor_array|eq_large)::", [(["numpy", "optree", "torch"], "")]),
    ("::stack_fresh::", [(["torch"], "stack_fresh")]),
    ("::files::", [(["safetensors.numpy"], "load")]),
]

Times = dict[str, float]


def output(*command: str, **options) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def keep_best(times: Times, name: str, time: float) -> None:
    times[name] = min(time, times.get(name, time))


def time_rust(pattern: str, seconds: float, times: Times) -> None:
    """Read the fastest time of each benchmark from divan's table."""
    options = ["--color", "never", "--min-time", str(seconds), pattern]
    group = ""
    for line in output("cargo", "bench", "-q", "-p", "extype-tests", "--bench", "rows", "--", *options).splitlines():
        if found := re.search(r"─ (\w+) +([\d.]+) (\S+)", line):
            keep_best(times, f"{group}::{found[1]}", float(found[2]) * UNITS[found[3]])
        elif found := re.search(r"─ (\w+)", line):
            group = found[1]


def time_peers(peers: list[str], only: str, seconds: float, times: dict[str, Times]) -> dict[str, str]:
    chosen = [f"--peer={peer}" for peer in peers]
    # These slow NumPy down where they are set.
    env = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    command = [sys.executable, str(HERE / "peers.py"), *chosen, f"--only={only}", f"--seconds={seconds}"]
    report = json.loads(output(*command, env=env))
    if report["skipped"]:
        sys.exit(f"cannot import these peers: {report['skipped']}")
    for row, cells in report["ns_per_op"].items():
        for label, time in cells.items():
            if not label.endswith("(unchecked)") and (only == "stack_fresh") == ("fresh" in row):
                keep_best(times.setdefault(row.replace("construct_named", "construct"), {}), label, time)
    return report["versions"]


def time_derives(rounds: int) -> Times:
    """The processor time of `cargo check` on 200 structs of 10 fields, dependencies aside."""
    fields = "".join(f"f{at}: {['Leaf', 'String', 'Vec<Leaf>', 'Option<Leaf>', 'u32'][at % 5]}, " for at in range(10))
    sides = {
        "extype": ("extype::ExtensionType", "extype::Tensor<f32>", f"{{ path = {json.dumps(str(ROOT / 'runtime'))} }}"),
        "serde": ("serde::Serialize, serde::Deserialize", "Vec<f32>", '{ version = "1", features = ["derive"] }'),
    }
    env = os.environ | {"CARGO_TARGET_DIR": str(ROOT / "target" / "derives"), "CARGO_INCREMENTAL": "0"}
    times: Times = {}
    with tempfile.TemporaryDirectory() as folder:
        for side in [*sides] * (rounds + 1):
            derives, leaf, dependency = sides[side]
            crate = Path(folder, side)
            warm = crate.exists()
            (crate / "src").mkdir(parents=True, exist_ok=True)
            manifest = f'[package]\nname = "user"\nedition = "2024"\n[dependencies]\n{side} = {dependency}\n'
            (crate / "Cargo.toml").write_text(manifest)
            structs = "".join(f"#[derive(Clone, {derives})] pub struct S{at} {{ {fields} }}\n" for at in range(200))
            (crate / "src" / "lib.rs").write_text(f"pub type Leaf = {leaf};\n{structs}")
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            output("cargo", "check", "-q", cwd=crate, env=env)
            if warm:
                keep_best(times, side, (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) * 1e9)
    return times


def show(time: float | None) -> str:
    if time is None:
        return ""
    unit = next((unit for unit in ("s", "ms", "µs") if time >= UNITS[unit]), "ns")
    return f"{time / UNITS[unit]:.3g} {unit}"


def line(title: str, ours: float, by_hand: float | None, rival: str, theirs: float, target: float | None) -> str:
    ratio = theirs / ours
    goal = "" if target is None else f"{target:.3g}x" + ("" if ratio >= target else ", **missed**")
    shown = f"{ratio:.0f}x" if ratio >= 100 else f"{ratio:.3g}x"
    return f"| {title} | {show(ours)} | {show(by_hand)} | {rival} {show(theirs)} | {shown} | {goal} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.2, help="time spent on each cell in a round")
    args = parser.parse_args()
    os.chdir(ROOT)
    ours: Times = {}
    peers: dict[str, Times] = {}
    versions: dict[str, str] = {}
    for pattern, runs in GROUPS * args.rounds:
        for chosen, only in runs:
            # Every call of a fresh row keeps its memory, so those rows run a fixed number of calls.
            time_rust(pattern, 0 if "fresh" in pattern else args.seconds, ours)
            versions |= time_peers(chosen, only, args.seconds, peers)

    print("| row | extype | Rust by hand | rival | ratio | target |\n|---|---|---|---|---|---|")
    for row in ROWS:
        by_hand = ours.get(f"{row.ours}_by_hand")
        rivals = {BY_HAND: by_hand} if row.rival == BY_HAND else peers[row.peers]
        rival = row.rival or min(rivals, key=rivals.get)
        print(line(row.title, ours[row.ours], by_hand, rival, rivals[rival], row.target))
    derives = time_derives(args.rounds)
    print(line("`cargo check`, 200 structs", derives["extype"], None, "serde", derives["serde"], 1))
    print("\n" + ", ".join(f"{name} {version}" for name, version in sorted(versions.items())))


if __name__ == "__main__":
    main()
