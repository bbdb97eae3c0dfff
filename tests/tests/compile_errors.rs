//! One mistake a file, each with the error that it must give.
//!
//! After a change, run `TRYBUILD=overwrite cargo test -p extype-tests --test compile_errors` and read the diff.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

/// The compiler's wording changes between releases, so the snapshots are those of one.
const SNAPSHOT_COMPILER: &str = "rustc 1.95.";

/// The only test of this binary, as it changes the environment.
#[test]
fn each_mistake_gives_its_error() -> io::Result<()> {
    let cases = Path::new("tests/compile_errors");
    if compiler_version()?.starts_with(SNAPSHOT_COMPILER) {
        run(cases);
        return Ok(());
    }

    // trybuild accepts any wording only while it overwrites the snapshots, so it gets a
    // copy of them. A case that compiles still fails the test.
    let copy = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    copy_folder(cases, copy.path())?;
    // SAFETY: the harness waits for this one test, so no other thread reads the environment.
    unsafe { env::set_var("TRYBUILD", "overwrite") };
    run(copy.path());
    Ok(())
}

fn run(folder: &Path) {
    let cases = trybuild::TestCases::new();
    cases.pass(folder.join("passes.rs"));
    cases.compile_fail(folder.join("*/*.rs"));
}

fn compiler_version() -> io::Result<String> {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let output = Command::new(rustc).arg("--version").output()?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &target)?;
        } else {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}
