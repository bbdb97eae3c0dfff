//! Damaged files give errors.

use std::fs;

use extype::arrow::{Columns, Reader, WriteOptions};
use extype::{ErrorKind, Result};
use tempfile::tempdir;

use crate::types::*;

/// The same rows as a Parquet file, an IPC file and an IPC stream.
fn samples() -> [Vec<u8>; 3] {
    let (folder, columns) = (tempdir().unwrap(), Columns::declared().unwrap());
    let (path, options) = (folder.path().join("data"), WriteOptions::new().batch_size(2));
    let rows = [0, 2, 1].map(|len| (image(len as i64), Some(tokens(len))));
    let written = |writer: Result<_>| {
        write_all(writer.unwrap(), &rows);
        fs::read(&path).unwrap()
    };
    [
        written(options.parquet(&path, &columns)),
        written(options.ipc_file(&path, &columns)),
        written(options.ipc_stream(fs::File::create(&path).unwrap(), &columns)),
    ]
}

type Row = (Image, Option<Tokens>);

#[test]
fn a_file_that_is_cut_short_is_an_error() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("data");
    for bytes in &samples()[..2] {
        for len in (0..bytes.len()).step_by(7) {
            fs::write(&path, &bytes[..len]).unwrap();
            let error = read::<Row>(&path).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Format, "{len} bytes: {error}");
            assert!(error.to_string().starts_with(path.to_str().unwrap()), "{error}");
        }
    }
}

#[test]
fn a_stream_may_end_only_between_messages() {
    let [.., bytes] = samples();
    let count = |len| {
        Reader::<Row>::ipc_stream(&bytes[..len]).rows()?.try_fold(0, |count, row| row.map(|_| count + 1))
    };
    assert_eq!(Vec::from_iter((0..=bytes.len()).flat_map(count)), [0, 2, 3, 3]);
}

#[test]
fn changed_bytes_do_not_bring_the_reader_down() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("data");
    for bytes in samples() {
        let mut errors = 0;
        for at in (0..bytes.len()).step_by(11) {
            let mut changed = bytes.clone();
            changed[at] ^= [0xFF, 0x01, 0x40][at % 3];
            fs::write(&path, changed).unwrap();
            let reader = || Reader::<Row>::open(&path).unwrap();
            for error in reader()
                .rows()
                .unwrap()
                .chain(reader().batch_size(1).batches().unwrap())
                .filter_map(Result::err)
            {
                assert!(error.to_string().len() < 1000, "{error}");
                errors += 1;
            }
        }
        assert!(errors > bytes.len() / 44);
    }
}
