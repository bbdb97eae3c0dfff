"""Checks the manual: links reach a file and a heading, and each page is listed and has its snippets run."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def links(page: Path) -> list[str]:
    return re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`]*`", "", prose(page)))


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def faults() -> Iterator[str]:
    listed = links(ROOT / "README.md")
    compiled = (ROOT / "tests/src/manual.rs").read_text() + (ROOT / "tests/build/guide.rs").read_text()
    for name in subprocess.check_output(["git", "ls-files", "*.md"], cwd=ROOT, text=True).splitlines():
        page = ROOT / name
        for link in links(page):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{name}: the link to {link} is broken"
        if name.startswith("docs/") and name not in listed:
            yield f"{name} is missing from the README's table"
        if "```rust" in page.read_text() and f'"{name}"' not in compiled:
            yield f"{name} is missing from tests/src/manual.rs"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
