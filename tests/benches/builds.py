"""The time that the compiler takes for derived types."""

import json
import os
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

FIELD_TYPES = ["Leaf", "String", "Vec<Leaf>", "Option<Leaf>", "u32"]
STACK = "pub fn stack{at}(items: &[S{at}]) -> extype::Result<S{at}> {{ extype::batch::stack(items) }}\n"


class Crate(NamedTuple):
    """A library to time with `cargo check` or `cargo build`."""

    command: str
    dependency: str
    source: str


def structs(derives: str, leaf: str, count: int, width: int, use: str = "") -> str:
    fields = "".join(f"f{at}: {FIELD_TYPES[at % 5]}, " for at in range(width))
    each = (f"#[derive(Clone, {derives})] pub struct S{at} {{ {fields} }}\n{use.format(at=at)}" for at in range(count))
    return f"pub type Leaf = {leaf};\n{''.join(each)}"


def with_extype(checkout: Path, command: str, count: int, width: int) -> Crate:
    """A build also stacks each type, so that its generic code is made."""
    use = STACK if command == "build" else ""
    source = structs("extype::ExtensionType", "extype::Tensor<f32>", count, width, use)
    return Crate(command, f"extype = {{ path = {json.dumps(str(checkout / 'runtime'))} }}", source)


def with_serde(count: int, width: int) -> Crate:
    source = structs("serde::Serialize, serde::Deserialize", "Vec<f32>", count, width)
    return Crate("check", 'serde = { version = "1", features = ["derive"] }', source)


def time_crate(crate: Crate, rounds: int, target: Path) -> float:
    """The least processor time, in nanoseconds. Dependencies are built before."""
    env = os.environ | {"CARGO_TARGET_DIR": str(target), "CARGO_INCREMENTAL": "0", "RUSTC_WRAPPER": ""}
    times = []
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "src", "lib.rs")
        library.parent.mkdir()
        manifest = f'[package]\nname = "user"\nedition = "2024"\n[dependencies]\n{crate.dependency}\n'
        Path(folder, "Cargo.toml").write_text(manifest)
        for source in ["", *[crate.source] * rounds]:
            library.write_text(source)
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(["cargo", crate.command, "-q"], check=True, cwd=folder, env=env)
            times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(times[1:]) * 1e9
