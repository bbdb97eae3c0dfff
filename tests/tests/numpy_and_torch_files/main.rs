//! The features `npz` and `torch`. NumPy and PyTorch wrote the fixtures, with `python/arrays/make_fixtures.py`.

mod bad_archives;
mod bad_pickles;
mod memory;
mod numpy;
#[cfg(feature = "python")]
mod python;
mod pytorch;
mod round_trip;
mod saving;

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::path::PathBuf;

use extype::{Checkpoint, DynTensor, ErrorKind, Field, Loader, Result};
use extype_tests::alloc::{Counting, measure_capped};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const MIB: usize = 1 << 20;

type Named = BTreeMap<String, DynTensor>;

/// `EXTYPE_ARRAYS` names a folder with files that were written just now.
fn fixture(name: &str) -> PathBuf {
    let committed = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/arrays");
    PathBuf::from(std::env::var_os("EXTYPE_ARRAYS").unwrap_or(committed.into())).join(name)
}

fn bytes_of(name: &str) -> Vec<u8> {
    std::fs::read(fixture(name)).unwrap()
}

fn load<V: Field>(name: &str) -> Result<V> {
    Loader::new().load(fixture(name))
}

/// The file gives the tensors of its safetensors twin, however it is read.
#[track_caller]
fn assert_is_like_its_twin(name: &str) -> Result<()> {
    let stem = name.split(['-', '.']).next().unwrap();
    let expected: Named = load(&format!("{stem}.safetensors"))?;
    assert!(!expected.is_empty());
    assert_eq!(load::<Named>(name)?, expected, "{name}");
    assert_eq!(
        Loader::new().from_bytes::<Named>(&bytes_of(name))?,
        expected,
        "{name}"
    );
    assert_eq!(
        // SAFETY: no test writes to a fixture.
        unsafe { Loader::new().load_mapped::<Named>(fixture(name)) }?,
        expected,
        "{name}"
    );
    let checkpoint = Checkpoint::open(fixture(name))?;
    for (key, tensor) in &expected {
        assert_eq!(&checkpoint.read(key)?, tensor, "{name}: {key}");
    }
    Ok(())
}

#[track_caller]
fn assert_fails<V>(outcome: Result<V>, kind: ErrorKind, words: &str) {
    let error = outcome.err().expect("an error");
    assert!(error.to_string().contains(words), "{error}");
    assert_eq!(error.kind(), kind, "{error}");
}

/// The load fails in little memory, on a machine that has no more.
#[track_caller]
fn assert_refused(bytes: &[u8], kind: ErrorKind, words: &str) {
    let (outcome, usage) = measure_capped(32 * MIB, || Loader::new().from_bytes::<Named>(bytes));
    assert!(usage.peak < 64 * MIB, "{usage:?}");
    assert_fails(outcome, kind, words);
}

fn archive(method: CompressionMethod, members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive
            .start_file(
                name,
                SimpleFileOptions::default().compression_method(method),
            )
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Where `part` first is in `bytes`.
fn position(bytes: &[u8], part: &[u8]) -> usize {
    bytes
        .windows(part.len())
        .position(|window| window == part)
        .unwrap()
}
