//! Against pyarrow, in both directions. `python` on the PATH needs tests/python/requirements-data.txt.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use extype::arrow::{Columns, Reader, Writer};
use extype::{Result, Tensor, batch};
use tempfile::tempdir;

use crate::types::*;

/// Runs a script of tests/python.
pub fn run_python(script: &str, arguments: impl IntoIterator<Item: AsRef<OsStr>>) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("python")
        .join(script);
    let output = Command::new("python")
        .arg(script)
        .args(arguments)
        .output()
        .expect("python on the PATH");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

fn peer(command: &str, folder: &Path) {
    run_python("arrow_peer.py", [Path::new(command), folder]);
}

#[test]
fn pyarrow_reads_our_files_and_we_read_its_copies() {
    let (folder, columns, rows) = (
        tempdir().unwrap(),
        Columns::declared().unwrap(),
        every_row(),
    );
    let at = |name: &str| folder.path().join(name);
    write_parquet(at("ours.parquet"), &rows);
    write_all(Writer::ipc_file(at("ours.arrow"), &columns).unwrap(), &rows);
    write_all(
        Writer::ipc_stream(File::create(at("ours.arrows")).unwrap(), &columns).unwrap(),
        &rows,
    );
    peer("check", folder.path());
    for copy in ["copy.parquet", "copy.arrow", "bare.parquet"] {
        assert_eq!(read::<Everything>(at(copy)).unwrap(), rows, "{copy}");
    }
}

#[test]
fn we_read_what_pyarrow_writes() {
    let folder = tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    peer("write", folder.path());

    let variants: Vec<_> = fs::read_dir(at("images"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(variants.len() >= 20);
    for path in variants {
        assert_eq!(
            read::<Image>(&path).unwrap(),
            images(0..5),
            "{}",
            path.display()
        );
        let batches = Reader::<Image>::open(&path)
            .unwrap()
            .batches()
            .unwrap()
            .collect::<Result<Vec<_>>>();
        assert_eq!(
            batch::concat(&batches.unwrap()).unwrap(),
            batch::stack(&images(0..5)).unwrap()
        );
    }
    assert_eq!(read::<Image>(at("empty")).unwrap(), []);

    // NumPy's own transposition is stored beside the permuted tensors, as nested lists.
    for name in ["permuted.parquet", "variable.parquet"] {
        let rows = read::<(Tensor<i32>, Tensor<i32>)>(at(name)).unwrap();
        assert_eq!((rows.len(), rows[0].0.dims()), (2, &[4, 2, 3][..]));
        rows.iter()
            .for_each(|(permuted, expected)| assert_eq!(permuted, expected));
    }

    for (name, message) in [
        ("null", "row 3: Image.id: expected a value, found null"),
        (
            "short",
            "row 2: Image.pixels: expected 6 elements for shape [2, 3], found 5",
        ),
        (
            "double",
            "row 0: Image.pixels: expected dtype f32, found f64; `Reader::cast` converts it",
        ),
    ] {
        assert_eq!(
            read::<Image>(at(name)).unwrap_err().to_string(),
            format!("{}: {message}", at(name).display())
        );
    }
}
