//! Joins the snippets of the guide into one doctest, since each of them builds on those before it.

use std::path::Path;
use std::{env, fs};

pub fn write() -> Result<(), Box<dyn std::error::Error>> {
    let page = Path::new("..").join("docs/guide.md");
    println!("cargo::rerun-if-changed={}", page.display());

    let mut program = String::new();
    let mut in_snippet = false;
    for line in fs::read_to_string(page)?.lines() {
        if line.starts_with("```") {
            in_snippet = line == "```rust";
        } else if in_snippet {
            program.push_str(line);
            program.push('\n');
        }
    }
    assert!(!program.is_empty(), "the guide has no snippets");

    let doctest = format!("```\n{program}Ok::<(), Box<dyn std::error::Error>>(())\n```\n");
    fs::write(Path::new(&env::var("OUT_DIR")?).join("guide.md"), doctest)?;
    Ok(())
}
