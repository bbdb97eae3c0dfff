"""Lists the public API of extype by feature, one fact a line, and compares it with `api.txt`.

    python3 tests/repository/api.py            # fails if they differ
    python3 tests/repository/api.py --write    # refreshes the file

It reads rustdoc's JSON, which a stable toolchain gives only with RUSTC_BOOTSTRAP.
"""

import argparse
import difflib
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

LISTING = Path(__file__).resolve().with_name("api.txt")
ROOT = LISTING.parents[2]
# The other auto traits are unstable, and come and go with the compiler.
AUTO_TRAITS = {"Send", "Sync", "Unpin", "UnwindSafe", "RefUnwindSafe"}
STANDARD = {"core", "alloc", "std"}
# The one item with two paths.
SECOND_PATH = "extype::Loader"

Json = Any


def variant(value: Json) -> tuple[str, Json]:
    """The name and the content of a serialised Rust enum."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def wrap(before: str, parts: Iterable[str], after: str = "", between: str = ", ") -> str:
    text = between.join(parts)
    return f"{before}{text}{after}" if text else ""


class Api:
    """One build of the crate. Names of parameters are left out, as callers do not depend on them."""

    def __init__(self, crate: Json) -> None:
        self.crate = crate
        self.exports = list(self.walk(self.item(crate["root"]), ""))
        self.names = {item["id"]: name for name, item in self.exports}

    def item(self, number: int) -> Json:
        return self.crate["index"].get(str(number))

    def walk(self, module: Json, prefix: str) -> Iterator[tuple[str, Json]]:
        for item in map(self.item, module["inner"]["module"]["items"]):
            name = item["name"]
            if use := item["inner"].get("use"):
                if use["is_glob"]:
                    sys.exit(f"{use['source']}::*: export each name, so that the listing has it")
                name, target = use["name"], self.item(use["id"])
                is_ours = target and target["crate_id"] == 0
                item = target if is_ours and prefix + name != SECOND_PATH else item
            yield prefix + name, item
            if "module" in item["inner"]:
                yield from self.walk(item, f"{prefix}{name}::")

    def path(self, path: Json) -> str:
        name = self.names.get(path["id"])
        if name is None:
            full = self.crate["paths"].get(str(path["id"]), {"path": ["extype", path["path"]]})["path"]
            owner = "" if full[0] in STANDARD else "hidden::" if full[0] == "extype" else f"{full[0]}::"
            name = owner + full[-1].split("::")[-1]
        return str(name) + self.arguments(path["args"])

    def arguments(self, arguments: Json) -> str:
        if arguments is None:
            return ""
        kind, inner = variant(arguments)
        if kind == "parenthesized":
            return self.call(inner["inputs"], inner["output"])
        parts = [self.argument(argument) for argument in inner["args"]]
        for constraint in inner["constraints"]:
            how, what = variant(constraint["binding"])
            text = f" = {self.argument(what)}" if how == "equality" else f": {self.bounds(what)}"
            parts.append(constraint["name"] + text)
        return wrap("<", parts, ">")

    def argument(self, argument: Json) -> str:
        kind, inner = variant(argument)
        return self.type(inner) if kind == "type" else str(inner if kind == "lifetime" else inner["expr"])

    def call(self, inputs: Iterable[Json], output: Json) -> str:
        return f"({', '.join(map(self.type, inputs))})" + (f" -> {self.type(output)}" if output else "")

    def type(self, value: Json) -> str:
        kind, inner = variant(value)
        match kind:
            case "generic" | "primitive":
                return str(inner)
            case "resolved_path":
                return self.path(inner)
            case "tuple":
                return f"({', '.join(map(self.type, inner))}{',' * (len(inner) == 1)})"
            case "slice":
                return f"[{self.type(inner)}]"
            case "array":
                return f"[{self.type(inner['type'])}; {inner['len']}]"
            case "borrowed_ref":
                lifetime = f"{inner['lifetime']} " if inner["lifetime"] else ""
                return f"&{lifetime}{'mut ' * inner['is_mutable']}{self.type(inner['type'])}"
            case "impl_trait":
                return f"impl {self.bounds(inner)}"
            case "dyn_trait":
                parts = [self.path(each["trait"]) for each in inner["traits"]] + [inner["lifetime"]]
                return "dyn " + " + ".join(filter(None, parts))
            case "function_pointer":
                return "fn" + self.call((ty for _, ty in inner["sig"]["inputs"]), inner["sig"]["output"])
            case "qualified_path":
                return f"{self.type(inner['self_type'])}::{inner['name']}{self.arguments(inner['args'])}"
        sys.exit(f"cannot print the type {value}")

    def bounds(self, bounds: Json) -> str:
        def one(kind: str, inner: Json) -> str:
            if kind == "trait_bound":
                return ("?" if inner["modifier"] == "maybe" else "") + self.path(inner["trait"])
            return str(inner) if kind == "outlives" else f"use<{', '.join(variant(x)[1] for x in inner)}>"

        return " + ".join(one(*variant(bound)) for bound in bounds)

    def generics(self, generics: Json) -> tuple[str, str]:
        """The parameters, and the where clause."""
        parameters, predicates = [], []
        for parameter in generics["params"]:
            name, (kind, inner) = parameter["name"], variant(parameter["kind"])
            if kind == "lifetime":
                parameters.append(name + wrap(": ", inner["outlives"], between=" + "))
            elif kind == "const":
                parameters.append(f"const {name}: {self.type(inner['type'])}")
            elif not inner["is_synthetic"]:
                default = f" = {self.type(inner['default'])}" if inner["default"] else ""
                parameters.append(name + wrap(": ", [self.bounds(inner["bounds"])]) + default)
        for kind, inner in map(variant, generics["where_predicates"]):
            if kind == "bound_predicate":
                predicates.append(f"{self.type(inner['type'])}: {self.bounds(inner['bounds'])}")
            else:
                predicates.append(f"{inner['lifetime']}: {' + '.join(inner['outlives'])}")
        return wrap("<", parameters, ">"), wrap(" where ", predicates)

    def lines(self) -> set[str]:
        return {line for name, item in self.exports for line in self.describe(name, item)}

    def faults(self) -> Iterator[str]:
        """What would be a nuisance to users, or could not grow later."""
        lines = self.lines()
        for name, item in self.exports:
            kind, _ = variant(item["inner"])
            if self.names[item["id"]] != name:
                yield f"{name} is also exported as {self.names[item['id']]}"
            if kind not in ("struct", "enum"):
                continue
            own = [line for line in lines if line.startswith(f"{name}: ")]
            if not any(" Debug for " in line for line in own):
                yield f"{name} lacks Debug"
            if any(re.match(r"\S+ (struct|enum).* of \d+$", line) for line in own):
                yield f"{name} lacks #[non_exhaustive]"

    def describe(self, name: str, item: Json) -> Iterator[str]:
        kind, inner = variant(item["inner"])
        generic = isinstance(inner, dict) and "generics" in inner
        parameters, clause = self.generics(inner["generics"]) if generic else ("", "")
        open_ended = " non_exhaustive" * ("non_exhaustive" in item["attrs"])
        match kind:
            case "module" | "macro":
                yield f"{name}: {kind}"
            case "use":
                yield f"{name}: use {inner['source']}"
            case "constant" | "assoc_const":
                yield f"{name}: const {self.type(inner['type'])}"
            case "struct_field":
                yield f"{name}: field {self.type(inner)}"
            case "type_alias" | "assoc_type":
                value = f" = {self.type(inner['type'])}" if inner["type"] else ""
                yield f"{name}: type{parameters}{wrap(': ', [self.bounds(inner.get('bounds', []))])}{value}"
            case "function":
                words = "".join(f"{word} " for word in ("const", "unsafe") if inner["header"][f"is_{word}"])
                inputs = inner["sig"]["inputs"]
                receiver = "method" if inputs and inputs[0][0] == "self" else "fn"
                signature = self.call((ty for _, ty in inputs), inner["sig"]["output"])
                yield f"{name}: {words}{receiver}{parameters}{signature}{clause}"
            case "struct" | "variant":
                form, body = variant(inner["kind"])
                named = isinstance(body, dict)
                fields = body["fields"] if named else body or []
                private = body["has_stripped_fields"] if named else None in fields
                # Without private fields, a new field is a break, so their number is part of the line.
                shape = "" if private or open_ended or not fields else f" {form} of {len(fields)}"
                yield f"{name}: {kind}{parameters}{clause}{shape}{open_ended}"
                yield from self.members(name, fields)
            case "enum":
                closed = f" of {len(inner['variants'])}"
                yield f"{name}: enum{parameters}{clause}{open_ended or closed}"
                yield from self.members(name, inner["variants"])
            case "trait":
                members = [self.item(number) for number in inner["items"]]
                required = sorted(each["name"] for each in members if is_required(each))
                above = wrap(": ", [self.bounds(inner["bounds"])])
                dynamic = " dyn_compatible" * inner["is_dyn_compatible"]
                yield f"{name}: trait{parameters}{above}{clause}{dynamic}{wrap(' requires ', required)}"
                yield from self.members(name, inner["items"])
            case _:
                sys.exit(f"{name}: cannot list a {kind}")
        if generic:
            for number in inner.get("impls", inner.get("implementations", [])):
                yield from self.implementation(name, self.item(number), of_trait=kind == "trait")

    def members(self, owner: str, numbers: Iterable[int | None]) -> Iterator[str]:
        for member in (self.item(number) for number in numbers if number is not None):
            yield from self.describe(f"{owner}::{member['name']}", member)

    def implementation(self, owner: str, item: Json, of_trait: bool) -> Iterator[str]:
        inner = item["inner"]["impl"]
        if inner["blanket_impl"] or inner["is_negative"]:
            return
        parameters, clause = self.generics(inner["generics"])
        target = self.type(inner["for"])
        if inner["trait"] is None:
            context = f" in impl{parameters} {target}{clause}" if target != owner else ""
            yield from (line + context for line in self.members(owner, inner["items"]))
            return
        trait = self.path(inner["trait"])
        if inner["is_synthetic"] and trait not in AUTO_TRAITS:
            return
        # An impl of one of our traits is listed with the trait.
        ours = inner["trait"]["id"] in self.names or trait.startswith("hidden::")
        if ours != of_trait or trait == "StructuralPartialEq":
            return
        members = (self.item(number) for number in inner["items"])
        types = [(each["name"], each["inner"].get("assoc_type")) for each in members]
        values = wrap(" { ", (f"{name} = {self.type(ty['type'])}" for name, ty in types if ty), " }")
        yield f"{owner}: impl{parameters} {trait} for {target}{clause}{values}"


def is_required(member: Json) -> bool:
    inner = variant(member["inner"])[1]
    return not inner.get("has_body", inner.get("value", inner.get("type")))


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments], cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def listing() -> list[str]:
    metadata = json.loads(cargo("metadata", "--no-deps", "--format-version=1"))
    features = next(each for each in metadata["packages"] if each["name"] == "extype")["features"]
    output = Path(metadata["target_directory"], "doc", "extype.json")
    os.environ["RUSTDOC"] = str(LISTING.with_name("rustdoc"))
    # Cargo does not know of the JSON file, so only a new argument makes sure that it is written.
    options = ["-Zunstable-options", "--output-format=json", f"--cfg=run_{time.time_ns()}"]

    def build(feature: str) -> set[str]:
        output.unlink(missing_ok=True)
        chosen = ["--package=extype", "--no-default-features", f"--features={feature}"]
        cargo("rustdoc", "--locked", "--quiet", *chosen, "--", *options)
        api = Api(json.loads(output.read_text()))
        if faults := list(api.faults()):
            sys.exit("\n".join(faults))
        return api.lines()

    base = build("")
    apis = {feature: build(feature) for feature in features if feature != "default"}
    lines = sorted(base)
    for feature, enables in sorted(features.items()):
        implied = [each for each in enables if each in features]
        lines += [f"[{feature}]", *(f"[{feature}] enables {each}" for each in sorted(implied))]
        if feature in apis:
            added = apis[feature].difference(base, *(apis[each] for each in implied))
            lines += [f"[{feature}] {line}" for line in sorted(added)]
            lines += [f"[{feature}] takes away {line}" for line in sorted(base - apis[feature])]
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description="Compares the public API with its listing.")
    parser.add_argument("--write", action="store_true", help="refresh the listing")
    write = parser.parse_args().write
    found = listing()
    if write:
        LISTING.write_text("".join(f"{line}\n" for line in found))
    elif changes := list(difflib.unified_diff(LISTING.read_text().splitlines(), found, n=0, lineterm="")):
        print(*(line for line in changes[2:] if not line.startswith("@@")), sep="\n")
        sys.exit(
            "The public API changed. A `-` line breaks programs, unless a `+` line allows all that it did.\n"
            "If nothing breaks, run `python3 tests/repository/api.py --write`."
        )


if __name__ == "__main__":
    main()
