"""Run the Rust benchmarks and the Python peers, and print the ratios as Markdown tables.

Timings move by 2x between runs, so the two sides of a row are timed close together, in several
rounds, and each keeps its best time. `run` sets up the peers and calls this.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import builds

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
LAST_RELEASE = "46e49c2be371243c4a0c20f814dde662bac7054b"
UNITS = {"ps": 1e-3, "ns": 1.0, "µs": 1e3, "ms": 1e6, "s": 1e9}
BY_HAND = "by hand"
TABLES = ["peers", "release", "builds"]


class Row(NamedTuple):
    """`target` is the least ratio of the rival's time to ours. The rival is the fastest peer unless named.

    With `::` in it, `peers` names a Rust benchmark.
    """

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
    Row("checked call, three tensors", "checked::three", "checked/three", 300),
    Row("`values`, a million `i64` that passed before", "values::million", "", 1 / 1.2, BY_HAND),
    Row("push 4 kB, capacity 1,000", "push::of_1000", "push/1000", 50),
    Row("push 4 kB, capacity 100,000", "push::of_100000", "push/100000", 50),
    Row("the same", "push::of_100000", "push::of_1000", 1, "capacity 1,000"),
    Row("gather 256 of 100,000", "gather::of_100000", "gather/100000", 2),
    Row("the same", "gather::of_100000", "", 1 / 1.3, BY_HAND),
    Row("append 24 tokens to 100, on candle", "append_24::at_100", "append_24::at_100_candle_nn", 0.8, "`KvCache`"),
    Row("append 24 tokens to 4,000", "append_24::at_4000", "append_24::at_4000_candle_nn", 0.8, "`KvCache`"),
    Row("the same", "append_24::at_4000", "append_24::at_100", 1, "at 100"),
    Row("reshape `[128, 16]` rows", "reshape::rollout", "reshape/rollout", 20),
    Row("pad and stack 64 sequences", "pad::tokens", "pad/tokens", 5),
]

# The least ratio of the last release's time to ours.
NO_SLOWER = 1 / 1.1

# TensorFlow comes last: it loads the system's C++ library, which is too old for the others.
TREE_PEERS = ["optree", "tensordict", "jax", "tensorflow"]

# A pattern of Rust benchmarks, then the peers and rows to time beside them. `peers.py` asks that the
# rows that depend on earlier frees run in a process of their own.
GROUPS = [
    ("::structure::", [(TREE_PEERS, "/masked"), (TREE_PEERS, "/store"), (["jaxtyping"], "construct")]),
    ("::(stack|stack_recycled|unstack|tensor_array|eq_large)::", [(["numpy", "optree", "torch"], "")]),
    ("::stack_fresh::", [(["torch"], "stack_fresh")]),
    ("::files::", [(["safetensors.numpy"], "load")]),
    ("::declarations::", [(["jaxtyping"], "checked")]),
    ("::training::", [(["torchrl"], "")]),
    # Each in a process of its own: after another, the allocator hands out pages that need no fault.
    *[(f"::at_{held}{side}$", [([], "")]) for held in (100, 4000) for side in ("", "_candle_nn")],
]

Times = dict[str, float]


def output(*command: str, **options: Any) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def keep_best(times: Times, name: str, time: float) -> None:
    times[name] = min(time, times.get(name, time))


def build_rows(checkout: Path, *options: str) -> str:
    """The path of the benchmarks' program."""
    command = ["cargo", "bench", "-q", "--no-run", "--message-format=json", "-p", "extype-tests", "--bench", "rows"]
    messages = map(json.loads, output(*command, *options, cwd=checkout).splitlines())
    return next(str(each["executable"]) for each in messages if each.get("target", {}).get("name") == "rows")


def last_release() -> Path:
    checkout = ROOT / "target" / "last-release"
    if not checkout.exists():
        checkout.mkdir(parents=True)
        archive = subprocess.run(["git", "archive", LAST_RELEASE], check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-x"], check=True, input=archive, cwd=checkout)
    return checkout


class Results:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.ours: Times = {}
        self.released: Times = {}
        self.peers: dict[str, Times] = {}
        self.versions: dict[str, str] = {}
        self.page_faults: dict[str, int] = {}

    def time_rust(self, program: str, pattern: str, times: Times) -> None:
        """Read the fastest time of each benchmark from divan's table."""
        # Every call of a fresh row keeps its memory, so those rows run a fixed number of calls.
        seconds = 0 if "fresh" in pattern else self.seconds
        table = output(program, "--bench", "--color", "never", "--min-time", str(seconds), pattern)
        for name, count in re.findall(r"\npage faults of (\w+): (\d+)\n", table):
            self.page_faults[BY_HAND if name.endswith("_by_hand") else "extype"] = int(count)
        group = ""
        for text in re.sub(r"\npage faults of .*\n", "", table).splitlines():
            if found := re.search(r"─ (\w+) +([\d.]+) (\S+)", text):
                keep_best(times, f"{group}::{found[1]}", float(found[2]) * UNITS[found[3]])
            elif found := re.search(r"─ (\w+)", text):
                group = found[1]

    def time_peers(self, peers: list[str], only: str) -> None:
        chosen = [f"--peer={peer}" for peer in peers]
        # These slow NumPy down where they are set.
        env = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
        command = [sys.executable, str(HERE / "peers.py"), *chosen, f"--only={only}", f"--seconds={self.seconds}"]
        # torchrl logs to the same stream.
        text = output(*command, env=env)
        report = json.loads(text[text.index("{\n") :])
        if report["skipped"]:
            sys.exit(f"cannot import these peers: {report['skipped']}")
        for row, cells in report["ns_per_op"].items():
            for label, time in cells.items():
                if not label.endswith("(unchecked)"):
                    keep_best(self.peers.setdefault(row.replace("construct_named", "construct"), {}), label, time)
        self.versions |= report["versions"]
        self.page_faults |= report["page_faults"]

    def rival_of(self, row: Row) -> tuple[str, float]:
        if row.rival == BY_HAND:
            return BY_HAND, self.ours[f"{row.ours}_by_hand"]
        if row.rival and "::" in row.peers:
            return row.rival, self.ours[row.peers]
        rivals = self.peers[row.peers]
        rival = row.rival or min(rivals, key=lambda name: rivals[name])
        return rival, rivals[rival]


def show(time: float | None) -> str:
    if time is None:
        return ""
    unit = next((unit for unit in ("s", "ms", "µs") if time >= UNITS[unit]), "ns")
    return f"{time / UNITS[unit]:.3g} {unit}"


def verdict(ratio: float, target: float | None) -> str:
    goal = "" if target is None else f"{target:.3g}x" + ("" if ratio >= target else ", **missed**")
    return f"{ratio:.0f}x | {goal}" if ratio >= 100 else f"{ratio:.3g}x | {goal}"


def print_peers(results: Results) -> None:
    print("| row | extype | Rust by hand | rival | ratio | target |\n|---|---|---|---|---|---|")
    for row in ROWS:
        ours, by_hand = results.ours[row.ours], results.ours.get(f"{row.ours}_by_hand")
        rival, theirs = results.rival_of(row)
        cells = [row.title, show(ours), show(by_hand), f"{rival} {show(theirs)}", verdict(theirs / ours, row.target)]
        print(f"| {' | '.join(cells)} |")
    print("\nPage faults of a stack into fresh pages:", results.page_faults)
    print(", ".join(f"{name} {version}" for name, version in sorted(results.versions.items())) + "\n")


def print_release(results: Results) -> None:
    print("| row | today | last release | ratio | target |\n|---|---|---|---|---|")
    for row in ROWS:
        if released := results.released.get(row.ours):
            ours = results.ours[row.ours]
            print(f"| {row.title} | {show(ours)} | {show(released)} | {verdict(released / ours, NO_SLOWER)} |")
    print()


def print_builds(rounds: int) -> None:
    def time(crate: builds.Crate) -> float:
        return builds.time_crate(crate, rounds, ROOT / "target" / "derives")

    def line(title: str, ours: float, rival: str, theirs: builds.Crate, target: float) -> None:
        rival_time = time(theirs)
        print(f"| {title} | {show(ours)} | {rival} {show(rival_time)} | {verdict(rival_time / ours, target)} |")

    print("| row | extype | rival | ratio | target |\n|---|---|---|---|---|")
    check = time(builds.with_extype(ROOT, "check", 200, 10))
    line("`cargo check`, 200 structs of 10 fields", check, "serde", builds.with_serde(200, 10), 1)
    line("the same", check, "last release", builds.with_extype(last_release(), "check", 200, 10), NO_SLOWER)
    build = time(builds.with_extype(ROOT, "build", 200, 10))
    released = builds.with_extype(last_release(), "build", 200, 10)
    line("their debug build, with `batch::stack`", build, "last release", released, NO_SLOWER)
    wide = time(builds.with_extype(ROOT, "build", 1, 500))
    line("that of one struct of 500 fields", wide, "50 fields", builds.with_extype(ROOT, "build", 1, 50), 1 / 12)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.2, help="time spent on each cell in a round")
    parser.add_argument("--table", action="append", choices=TABLES, help="default: all")
    args = parser.parse_args()
    tables = args.table or TABLES
    os.chdir(ROOT)
    results = Results(args.seconds)
    if tables != ["builds"]:
        today = build_rows(ROOT, "--features=kv-cache")
        released = build_rows(last_release()) if "release" in tables else None
        for pattern, runs in GROUPS * args.rounds:
            for chosen, only in runs:
                results.time_rust(today, pattern, results.ours)
                if released:
                    results.time_rust(released, pattern, results.released)
                if chosen and "peers" in tables:
                    results.time_peers(chosen, only)
    if "peers" in tables:
        print_peers(results)
    if "release" in tables:
        print_release(results)
    if "builds" in tables:
        print_builds(args.rounds)


if __name__ == "__main__":
    main()
