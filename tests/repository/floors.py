"""Checks that the runtime's modules import only from their own floor or a lower one, without cycles.

A format that is not in `INSIDERS` is written as an outsider would write it: it names this crate `extype`, and only its
public items. It may build on another such format. The test `outsiders` compiles those formats outside the crate, which
also catches a private method.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCES = Path(__file__).parents[2] / "runtime" / "src"
OUTSIDERS = Path(__file__).parents[1] / "tests" / "outsiders.rs"
FLOORS = [
    "atomic_file dtype error key path scalar text",
    "spec tensor",
    "field",
    "batch named tree",
    "composite control function layer reflect tensor_array",
    "backend formats",
    "private",
]
INSIDERS = {"mod", "arrow", "checkpoint", "onnx", "safetensors"}
FLOOR = {module: floor for floor, modules in enumerate(FLOORS) for module in modules.split()}
LONGEST_FILE = 500


def imports(file: Path) -> Iterator[str]:
    """The first name of each path from the crate's root. Comments, tests and `$crate` do not count."""
    code = re.sub(r"//.*", "", file.read_text()).partition("#[cfg(test)]\nmod ")[0]
    parts = file.relative_to(SOURCES).parts
    to_root = "super::" * (len(parts) - (parts[-1] == "mod.rs"))
    while (flat := re.sub(r"(\w+)(?<!crate)(?<!super)::\{[^{}]*\}", r"\1", code)) != code:
        code = flat
    for group, name in re.findall(rf"(?<![$\w:])(?:crate::|{to_root})(?:\{{([^}}]*)\}}|(\w+))", code):
        yield from re.findall(r"(?:^|,)\s*(\w+)", group or name)


def outsider_faults(file: Path) -> Iterator[str]:
    place = file.relative_to(SOURCES)
    code = re.sub(r"//.*", "", file.read_text())
    to_formats = "super::" * (len(place.parts) - 1 - (place.name == "mod.rs"))
    to_insider = rf"{to_formats}(?:super\b|[{{*]|(?:{'|'.join(INSIDERS)})\b)"
    if re.search(rf"\bcrate::|{to_insider}|\b__\w", code):
        yield f"{place} may import only public items, as `extype::..`"
    name = place.parts[1].removesuffix(".rs")
    if not OUTSIDERS.exists() or f"/formats/{name}" not in OUTSIDERS.read_text():
        yield f"{place}: compile `{name}` in {OUTSIDERS.name} too"


def faults() -> Iterator[str]:
    # A name that the root exports stands for the module that defines it.
    exports = re.findall(r"pub use crate::(\w+)::([^;]*);", (SOURCES / "lib.rs").read_text())
    home = {name: module for module, names in exports for name in re.findall(r"\w+", names)}
    uses: dict[str, set[str]] = {}
    for file in sorted(SOURCES.rglob("*.rs")):
        place = file.relative_to(SOURCES)
        module = place.parts[0].removesuffix(".rs")
        if len(file.read_text().splitlines()) > LONGEST_FILE:
            yield f"{place} has more than {LONGEST_FILE} lines"
        if module == "lib":
            continue
        if module == "formats" and place.parts[1].removesuffix(".rs") not in INSIDERS:
            yield from outsider_faults(file)
        if module not in FLOOR:
            yield f"{place}: give `{module}` a floor, here and in docs/maintainers.md"
            continue
        for used in {home.get(name, name.removeprefix("__")) for name in imports(file)} & FLOOR.keys() - {module}:
            uses.setdefault(module, set()).add(used)
            if FLOOR[used] > FLOOR[module]:
                yield f"{place} (floor {FLOOR[module]}) imports `{used}` (floor {FLOOR[used]})"
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        yield "a cycle of imports: " + " -> ".join(reversed(error.args[1]))


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
