//! Files of version 1 of the column mapping. They must open for ever, so they are never written again.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;

use arrow_ipc::reader::FileReader;
use extype::arrow::{self, RecordBatch};
use extype::{ErrorKind, ExtensionType};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::portable::{portable, read_cast};
use crate::types::*;

pub fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "fixtures/arrow", name]
        .iter()
        .collect()
}

#[test]
fn version_1_opens() {
    assert_eq!(
        read::<Everything>(fixture("everything-v1.parquet")).unwrap(),
        every_row()
    );
    assert_eq!(
        read::<Everything>(fixture("everything-v1.arrow")).unwrap(),
        every_row()
    );
    assert_eq!(
        read::<Image>(fixture("images-v1.parquet")).unwrap(),
        images(0..5)
    );
    assert_eq!(
        read_cast::<Everything>(fixture("everything-portable-v1.parquet")),
        every_row()
    );
}

#[test]
fn version_1_is_still_what_is_written() {
    let schema = |path: PathBuf| {
        ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap())
            .unwrap()
            .schema()
            .clone()
    };
    let folder = tempfile::tempdir().unwrap();
    write_parquet::<Everything>(folder.path().join("now"), &[]);
    assert_eq!(
        schema(folder.path().join("now")),
        schema(fixture("everything-v1.parquet"))
    );
    assert_eq!(
        *portable::<Everything>().schema(),
        schema(fixture("everything-portable-v1.parquet"))
    );

    let stored =
        FileReader::try_new(File::open(fixture("everything-v1.arrow")).unwrap(), None).unwrap();
    assert_eq!(
        stored.schema(),
        arrow::schema(&Everything::declared_spec()).unwrap()
    );
}

#[test]
fn a_later_version_is_refused() {
    let (schema, columns, _) = arrow::to_record_batch(&images(0..1)).unwrap().into_parts();
    let later = (*schema).clone().with_metadata(HashMap::from([(
        "extype.version".to_owned(),
        "2".to_owned(),
    )]));
    let table = RecordBatch::try_new(later.into(), columns).unwrap();
    let message = "expected version 1 of the column mapping, found \"2\"";
    assert_fails(
        arrow::from_record_batch::<Image>(&table),
        ErrorKind::Format,
        message,
    );

    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = ArrowWriter::try_new(file.as_file(), table.schema(), None).unwrap();
    writer.write(&table).unwrap();
    writer.close().unwrap();
    assert_fails(
        read::<Image>(file.path()),
        ErrorKind::Format,
        &format!("{}: {message}", file.path().display()),
    );
}
