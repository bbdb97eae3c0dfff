//! One mistake a file, each with the error that it must give.
//!
//! After a change, run `TRYBUILD=overwrite cargo test -p extype-tests --test ui` and read the diff.

use std::process::Command;

/// The compiler's wording changes between releases, so the snapshots are those of one.
const SNAPSHOT_COMPILER: &str = "rustc 1.95.";

#[test]
fn each_mistake_gives_its_error() {
    let rustc = std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let version = String::from_utf8(Command::new(rustc).arg("--version").output().unwrap().stdout).unwrap();
    if version.starts_with(SNAPSHOT_COMPILER) {
        trybuild::TestCases::new().compile_fail("tests/ui/*/*.rs");
    } else {
        eprintln!("skipped: the snapshots are those of {SNAPSHOT_COMPILER}x, and this is {version}");
    }
}
