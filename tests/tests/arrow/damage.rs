//! Damaged files give errors.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;

use arrow_ipc as ipc;
use extype::arrow::{Columns, Reader, WriteOptions, Writer};
use extype::{ErrorKind, Result};
use parquet::file::reader::{FileReader, SerializedFileReader};
use tempfile::tempdir;

use crate::types::*;

/// The same rows as a Parquet file, an IPC file and an IPC stream.
fn samples() -> [Vec<u8>; 3] {
    let (folder, columns) = (tempdir().unwrap(), Columns::declared().unwrap());
    let (path, options) = (
        folder.path().join("data"),
        WriteOptions::new().batch_size(2),
    );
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
            assert!(
                error.to_string().starts_with(path.to_str().unwrap()),
                "{error}"
            );
        }
    }
}

#[test]
fn a_stream_needs_its_end_marker_unless_that_is_waived() {
    let [.., bytes] = samples();
    let count = |reader: Reader<'_, Row>| {
        reader
            .rows()?
            .try_fold(0, |count, row| row.map(|_| count + 1))
    };
    let cuts = || (0..=bytes.len()).map(|len| Reader::ipc_stream(&bytes[..len]));
    assert_eq!(Vec::from_iter(cuts().flat_map(count)), [3]);
    let waived = cuts().map(Reader::allow_missing_end_marker);
    assert_eq!(Vec::from_iter(waived.flat_map(count)), [0, 2, 3, 3]);

    let file = tempfile::NamedTempFile::new().unwrap();
    let open = || Reader::open(file.path()).unwrap();
    fs::write(file.path(), &bytes[..bytes.len() - 8]).unwrap();
    for reader in [open(), open().shuffle(8, 1)] {
        assert_says(
            &count(reader).unwrap_err(),
            ErrorKind::Format,
            &["`Reader::allow_missing_end_marker`"],
        );
    }
    assert_eq!(count(open().allow_missing_end_marker()).unwrap(), 3);

    fs::write(file.path(), &samples()[0]).unwrap();
    assert_says(
        &count(open().allow_missing_end_marker()).unwrap_err(),
        ErrorKind::Invalid,
        &["no file here is one"],
    );
}

#[test]
fn a_writer_that_is_dropped_leaves_a_stream_that_is_refused() {
    let mut bytes = Vec::new();
    let options = WriteOptions::new().batch_size(2);
    let mut writer = options
        .ipc_stream(&mut bytes, &Columns::declared().unwrap())
        .unwrap();
    (0..3u8).for_each(|row| writer.write(&row).unwrap());
    drop(writer);
    let last = Reader::<u8>::ipc_stream(&bytes[..]).rows().unwrap().last();
    assert_says(
        &last.unwrap().unwrap_err(),
        ErrorKind::Format,
        &["no end marker"],
    );
}

#[test]
fn streams_end_to_end_are_refused_in_a_file_and_read_in_turn_from_a_reader() {
    let twice = samples()[2].repeat(2);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), &twice).unwrap();
    assert_says(
        &read::<Row>(file.path()).unwrap_err(),
        ErrorKind::Format,
        &["another stream follows"],
    );

    let mut rest = &twice[..];
    for _ in 0..2 {
        let rows: Result<Vec<Row>> = Reader::ipc_stream(rest.by_ref()).rows().unwrap().collect();
        assert_eq!(rows.unwrap().len(), 3);
    }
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
                .chain(reader().shuffle(2, 1).rows().unwrap())
                .chain(reader().shuffle(2, 1).batch_size(1).batches().unwrap())
                .filter_map(Result::err)
            {
                assert!(error.to_string().len() < 1000, "{error}");
                errors += 1;
            }
        }
        assert!(errors > bytes.len() / 22);
    }
}

/// Reads three rows under a footer with these counts: the file's own, and that of its one row group.
fn rows_under_counts(in_file: i64, in_group: i64) -> Vec<Result<i64>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    write_parquet(file.path(), &[7i64, 8, 9]);
    let mut bytes = fs::read(file.path()).unwrap();
    // Each count is a Thrift field of two bytes. The file's comes first, then a column's, then the group's.
    let fields = bytes
        .windows(2)
        .enumerate()
        .filter(|(_, field)| *field == [0x16, 3 * 2]);
    let places: Vec<usize> = fields.map(|(at, _)| at + 1).collect();
    assert_eq!(places.len(), 3);
    bytes[places[0]] = in_file as u8 * 2;
    bytes[places[2]] = in_group as u8 * 2;
    fs::write(file.path(), bytes).unwrap();

    let reader = SerializedFileReader::new(fs::File::open(file.path()).unwrap()).unwrap();
    assert_eq!(reader.metadata().file_metadata().num_rows(), in_file);
    assert_eq!(reader.metadata().row_group(0).num_rows(), in_group);
    let reader = || Reader::open(file.path()).unwrap();
    let rows: Vec<Result<i64>> = reader().rows().unwrap().collect();
    // A shuffle gives the same rows and errors.
    let shuffled: Vec<_> = reader().shuffle(8192, 1).rows().unwrap().collect();
    let texts =
        |rows: &[Result<i64>]| BTreeSet::from_iter(rows.iter().map(|row| format!("{row:?}")));
    assert_eq!(
        (shuffled.len(), texts(&shuffled)),
        (rows.len(), texts(&rows))
    );
    rows
}

#[test]
fn a_footer_that_miscounts_loses_no_rows_in_silence() {
    for (in_file, in_group) in [(0, 3), (2, 3), (3, 0)] {
        let rows: Result<Vec<_>> = rows_under_counts(in_file, in_group).into_iter().collect();
        assert_eq!(rows.unwrap(), [7, 8, 9]);
    }
    for (in_file, in_group, message) in [
        (5, 3, "expected the footer's 5 rows, found 3"),
        (3, 5, "expected the footer's 5 rows, found 3"),
        (0, 0, "expected the footer's 0 rows, found more"),
        (2, 2, "expected the footer's 2 rows, found more"),
    ] {
        let last = rows_under_counts(in_file, in_group).pop().unwrap();
        assert_says(&last.unwrap_err(), ErrorKind::Format, &[message]);
    }
}

/// A stream of the number 1 as a big-endian machine writes it.
fn big_endian_stream() -> Vec<u8> {
    let mut builder = flatbuffers::FlatBufferBuilder::new();
    let name = Some(builder.create_string("value"));
    let int = ipc::Int::create(
        &mut builder,
        &ipc::IntArgs {
            bitWidth: 64,
            is_signed: true,
        },
    );
    let field = ipc::FieldArgs {
        name,
        type_type: ipc::Type::Int,
        type_: Some(int.as_union_value()),
        ..<_>::default()
    };
    let field = ipc::Field::create(&mut builder, &field);
    let fields = Some(builder.create_vector(&[field]));
    let schema = ipc::SchemaArgs {
        endianness: ipc::Endianness::Big,
        fields,
        ..<_>::default()
    };
    let header = Some(ipc::Schema::create(&mut builder, &schema).as_union_value());
    let header_type = ipc::MessageHeader::Schema;
    let message = ipc::MessageArgs {
        version: ipc::MetadataVersion::V5,
        header_type,
        header,
        ..<_>::default()
    };
    let message = ipc::Message::create(&mut builder, &message);
    builder.finish(message, None);
    let schema = builder.finished_data();

    let mut ours = Vec::new();
    write_all(
        Writer::ipc_stream(&mut ours, &Columns::declared().unwrap()).unwrap(),
        &[1i64.swap_bytes()],
    );
    let rows_start = 8 + u32::from_le_bytes(ours[4..8].try_into().unwrap()) as usize;
    [
        &[0xFF; 4],
        &(schema.len() as u32).to_le_bytes(),
        schema,
        &ours[rows_start..],
    ]
    .concat()
}

#[test]
#[cfg(target_endian = "little")]
fn a_big_endian_stream_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let bytes = big_endian_stream();
    fs::write(file.path(), &bytes).unwrap();
    // The second stream is of the older form, without a marker.
    let streams = [&bytes[..], &bytes[4..]].map(Reader::<i64>::ipc_stream);
    for reader in streams
        .into_iter()
        .chain([Reader::open(file.path()).unwrap()])
    {
        let rows: Result<Vec<_>> = reader.rows().unwrap().collect();
        assert_says(
            &rows.unwrap_err(),
            ErrorKind::Format,
            &["found big-endian data"],
        );
    }
}
