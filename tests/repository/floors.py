"""Checks the structure of the runtime's source.

- A module imports only from its own floor or a lower one.
- In no folder, at any level, do the files and subfolders import each other in a cycle. An import counts as one of the
  file that defines the item, whatever re-exports it.
- No two types have one name.
- A format in `OUTSIDERS` is written as a user would write it: it names this crate `extype`, and only its public items.
  A test compiles those formats outside the crate, which also catches a private method.
"""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

SOURCES = Path(__file__).parents[2] / "runtime" / "src"
OUTSIDE_TEST = Path(__file__).parents[1] / "tests" / "formats_on_public_items.rs"
FLOORS = ["base", "spec tensor", "field", "composite", "batch load tree", "flow reflect testing", "backend formats", "private"]
OUTSIDERS = ["checkpoint/arrays", "checkpoint/npz", "checkpoint/torch", "python", "refusals", "serde/form", "serde/json", "serde/oip"]
FLOOR = {module: floor for floor, modules in enumerate(FLOORS) for module in modules.split()}
LONGEST_FILE = 500

Module = tuple[str, ...]
FILES: dict[Module, Path] = {
    tuple(part for part in file.relative_to(SOURCES).with_suffix("").parts if part not in ("mod", "lib")): file
    for file in sorted(SOURCES.rglob("*.rs"))
}


@cache
def code(module: Module) -> str:
    """Without comments and tests."""
    return re.sub(r"(?<![:\"])//.*", "", FILES[module].read_text()).partition("#[cfg(test)]\nmod ")[0]


def flattened(tree: str) -> list[str]:
    """The paths of a `use`: `a::{b, c::{d, e}}` has three."""
    tree = re.sub(r"\s+", "", re.sub(r"\s+as\s+\w+", "", tree))
    while group := re.search(r"((?:\w+::)*)\{([^{}]*)\}", tree):
        items = ",".join(group[1] + item for item in group[2].split(",") if item)
        tree = tree[: group.start()] + items + tree[group.end() :]
    return [path.removesuffix("::self") for path in tree.split(",") if path]


@cache
def paths(module: Module, only_exports: bool) -> list[str]:
    uses = re.findall(r"^\s*(pub(?:\([^)]*\))? )?use ([^;$]*);", code(module), re.MULTILINE)
    # A folder's own file lists its contents by re-exporting them, which is no use of them.
    found = [path for is_export, tree in uses if bool(is_export) == only_exports for path in flattened(tree)]
    body = re.sub(r"\buse [^;]*;|\bpub\(in [^)]*\)", "", code(module))
    return found if only_exports else found + re.findall(r"(?<![$\w:])(?:crate|super|self)(?:::\w+)+", body)


def definer(module: Module, path: list[str]) -> Module | None:
    """The module that defines what `path` names in `module`; `None` for another crate's item."""
    if not path or path[0] == "*":
        return module
    first, *rest = path
    jumps = {"crate": (), "extype": (), "super": module[:-1], "self": module}
    if first in jumps:
        return definer(jumps[first], rest)
    if (*module, first) in FILES:
        return definer((*module, first), rest)
    # An indented function or constant belongs to a type, and not to the module.
    definition = rf"(?:\b(?:struct|enum|trait|mod|macro_rules!)|^(?:\w[\w():]* )*(?:type|fn|const|static)) {first}\b"
    if re.search(definition, code(module), re.MULTILINE):
        return module
    exports = [export.split("::") for export in paths(module, True) if export != first]
    named = [export for export in exports if export[-1] == first]
    globs = [[*export[:-1], first] for export in exports if export[-1] == "*"]
    return next(filter(None, (definer(module, export + rest) for export in named + globs)), None)


def import_faults() -> Iterator[str]:
    # By folder: which of its children imports which. The folder's own file is a child too.
    graphs: dict[Module, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for user in filter(None, FILES):
        if user[0] not in FLOOR:
            yield f"give `{user[0]}` a floor, here and in docs/maintainers.md"
            continue
        for used in filter(None, {definer(user, path.split("::")) for path in paths(user, False)} - {user}):
            if FLOOR.get(used[0], 0) > FLOOR[user[0]]:
                yield f"{'/'.join(user)} imports `{used[0]}`, which is on a higher floor"
            pairs = enumerate(zip((*user, "mod"), (*used, "mod")))
            depth, (importer, imported) = next((at, pair) for at, pair in pairs if pair[0] != pair[1])
            graphs[user[:depth]][importer].add(imported)
    for folder, graph in graphs.items():
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            yield f"{'/'.join(folder) or 'the root'} has a cycle of imports: " + " -> ".join(reversed(error.args[1]))


def name_faults() -> Iterator[str]:
    homes = defaultdict(set)
    for module in FILES:
        for name in re.findall(r"^\s*(?:pub\S* )?(?:struct|enum|trait) (\w+)|^(?:pub\S* )?type (\w+)", code(module), re.MULTILINE):
            homes["".join(name)].add("/".join(module))
    for name, modules in sorted(homes.items()):
        if len(modules) > 1:
            yield f"`{name}` names a type in each of {', '.join(sorted(modules))}"


def file_faults() -> Iterator[str]:
    for module, file in FILES.items():
        place = file.relative_to(SOURCES).as_posix()
        if len(file.read_text().splitlines()) > LONGEST_FILE:
            yield f"{place} has more than {LONGEST_FILE} lines"
        is_outsider = any("/".join(module[1:end]) in OUTSIDERS for end in (2, 3))
        if is_outsider and re.search(r"\bcrate::|\b__\w+\b(?<!__)", code(module)):
            yield f"{place} may import only public items, as `extype::..`"
    for name in OUTSIDERS:
        if f"mod {name.split('/')[-1]};" not in OUTSIDE_TEST.read_text():
            yield f"compile `{name}` in {OUTSIDE_TEST.name} too"


if __name__ == "__main__":
    sys.exit("\n".join([*import_faults(), *name_faults(), *file_faults()]) or None)
