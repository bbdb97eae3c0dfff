//! Files, streams and folders.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use extype::arrow::{Columns, Compression, Reader, WriteOptions, Writer};
use extype::{DType, ErrorKind, ExtensionType, Result, Tensor, TensorSpec, batch};
use parquet::file::reader::{FileReader, SerializedFileReader};
use tempfile::tempdir;

use crate::types::*;

fn names(folder: &Path) -> Vec<String> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect()
}

#[test]
fn every_format_and_compression_gives_the_rows_back() {
    let (folder, columns, rows) = (
        tempdir().unwrap(),
        Columns::declared().unwrap(),
        every_row(),
    );
    let path = folder.path().join("data");
    for compression in [
        Compression::None,
        Compression::Snappy,
        Compression::Lz4,
        Compression::Zstd,
    ] {
        let options = WriteOptions::new()
            .compression(compression)
            .batch_size(4)
            .row_group_bytes(1);
        for rows in [&rows[..], &[]] {
            write_all(options.parquet(&path, &columns).unwrap(), rows);
            assert_eq!(read::<Everything>(&path).unwrap(), rows);
            if compression == Compression::Snappy {
                assert_eq!(
                    options.ipc_file(&path, &columns).unwrap_err().kind(),
                    ErrorKind::Unsupported
                );
                continue;
            }
            write_all(options.ipc_file(&path, &columns).unwrap(), rows);
            assert_eq!(read::<Everything>(&path).unwrap(), rows);
            write_all(
                options
                    .ipc_stream(fs::File::create(&path).unwrap(), &columns)
                    .unwrap(),
                rows,
            );
            assert_eq!(read::<Everything>(&path).unwrap(), rows);
        }
    }
}

#[test]
fn parquet_keeps_the_shape_of_a_tensor_that_can_be_null() {
    let folder = tempdir().unwrap();
    let (path, rows) = (
        folder.path().join("data"),
        [Some(Tensor::from([[1, 2, 3], [4, 5, 6]])), None],
    );
    write_all(
        Writer::parquet(&path, &Columns::new(&extype::spec_of(&rows[0])).unwrap()).unwrap(),
        &rows,
    );
    assert_eq!(read::<Option<Tensor<i32>>>(&path).unwrap(), rows);
}

#[test]
fn rows_and_batches_keep_their_order() {
    let mut bytes = Vec::new();
    let mut writer = Writer::ipc_stream(&mut bytes, &Columns::declared().unwrap()).unwrap();
    writer.write(&image(0)).unwrap();
    writer
        .write_batch(&batch::stack(&images(1..6)).unwrap())
        .unwrap();
    writer
        .write_batch(&batch::slice(&batch::stack(&images(1..6)).unwrap(), 0..0).unwrap())
        .unwrap();
    write_all(writer, &images(6..7));

    let batches = Reader::<Image>::ipc_stream(&bytes[..])
        .batch_size(3)
        .batches()
        .unwrap();
    let expected = [0..1, 1..4, 4..6, 6..7].map(|ids| batch::stack(&images(ids)).unwrap());
    assert_eq!(batches.collect::<Result<Vec<_>>>().unwrap(), expected);
    assert_eq!(
        Reader::<Image>::ipc_stream(&bytes[..])
            .batch_size(0)
            .rows()
            .unwrap_err()
            .kind(),
        ErrorKind::Invalid
    );
}

#[test]
fn a_file_appears_whole_or_not_at_all() {
    let (folder, columns) = (tempdir().unwrap(), Columns::declared().unwrap());
    let (path, options) = (
        folder.path().join("data"),
        WriteOptions::new().batch_size(1).row_group_bytes(1),
    );
    write_parquet(&path, &images(0..2));
    for mut writer in [
        options.parquet(&path, &columns).unwrap(),
        options.ipc_file(&path, &columns).unwrap(),
    ] {
        writer.write(&image(5)).unwrap();
        assert_eq!(read::<Image>(folder.path()).unwrap(), images(0..2));
    }
    assert_eq!(names(folder.path()), ["data"]);
    assert_eq!(read::<Image>(&path).unwrap(), images(0..2));

    let nowhere = folder.path().join("missing/data");
    let error = Writer::parquet(&nowhere, &columns).unwrap_err();
    assert!(
        error.kind() == ErrorKind::NotFound
            && error.to_string().starts_with(nowhere.to_str().unwrap()),
        "{error}"
    );
}

#[cfg(unix)]
#[test]
fn a_write_through_a_link_creates_its_target_and_keeps_it() {
    let columns = Columns::declared().unwrap();
    let rows = every_row();
    for start in [Writer::parquet, Writer::ipc_file] {
        let folder = tempdir().unwrap();
        let link = folder.path().join("latest");
        std::os::unix::fs::symlink("data", &link).unwrap();
        write_all(start(link.clone(), &columns).unwrap(), &rows);
        assert_eq!(
            read::<Everything>(&folder.path().join("data")).unwrap(),
            rows
        );
        assert!(link.is_symlink());
    }
}

#[test]
fn a_refused_value_leaves_the_writer_as_it_was() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("data.parquet");
    let mut writer = Writer::parquet(&path, &Columns::new(&tokens(2).spec()).unwrap()).unwrap();
    writer.write(&tokens(2)).unwrap();
    let message = format!(
        "{}: row 1: Tokens.ids: expected shape [2], found [3]",
        path.display()
    );
    assert_fails(writer.write(&tokens(3)), ErrorKind::Shape, &message);
    assert!(
        writer
            .write_batch(&batch::stack(&[tokens(3)]).unwrap())
            .is_err()
    );
    write_all(writer, &[tokens(2)]);
    assert_eq!(read::<Tokens>(&path).unwrap(), [tokens(2), tokens(2)]);
}

#[test]
fn a_writer_that_lost_rows_does_not_finish() {
    struct FailsOnce(bool);
    impl Write for FailsOnce {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            if std::mem::take(&mut self.0) {
                Err(io::ErrorKind::StorageFull.into())
            } else {
                Ok(bytes.len())
            }
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut writer = WriteOptions::new()
        .batch_size(1)
        .ipc_stream(FailsOnce(true), &Columns::declared().unwrap())
        .unwrap();
    assert_eq!(writer.write(&image(0)).unwrap_err().kind(), ErrorKind::Io);
    assert_fails(
        writer.finish(),
        ErrorKind::Io,
        "an earlier write failed, so the data would be incomplete",
    );
}

#[test]
fn a_folder_is_one_data_set() {
    let folder = tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    assert_eq!(
        read::<Image>(folder.path()).unwrap_err().kind(),
        ErrorKind::NotFound
    );
    fs::write(at("_SUCCESS"), "").unwrap();
    assert_eq!(read::<Image>(folder.path()).unwrap(), []);

    fs::write(at(".part-2.crc"), "x").unwrap();
    fs::create_dir(at("_temporary")).unwrap();
    write_parquet(at("_temporary/part-0"), &images(8..9));
    write_parquet(at("part-2.parquet"), &images(0..2));
    write_parquet::<Image>(at("part-3.parquet"), &[]);
    write_all(
        Writer::ipc_file(at("part-10"), &Columns::declared().unwrap()).unwrap(),
        &images(2..3),
    );
    assert_eq!(read::<Image>(folder.path()).unwrap(), images(0..3));

    // A file that is not data is an error, and the others are still read.
    fs::write(at("part-4.txt"), "notes\n").unwrap();
    let mut rows: Vec<_> = Reader::<Image>::open(folder.path())
        .unwrap()
        .rows()
        .unwrap()
        .collect();
    let message = r#"expected a Parquet or Arrow IPC file, found one that starts "notes\n""#;
    assert_fails(
        rows.remove(2),
        ErrorKind::Format,
        &format!("{}: {message}", at("part-4.txt").display()),
    );
    assert_eq!(
        rows.into_iter().collect::<Result<Vec<_>>>().unwrap(),
        images(0..3)
    );

    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(folder.path(), at("again")).unwrap();
        assert_eq!(
            Reader::<Image>::open(folder.path()).unwrap_err().kind(),
            ErrorKind::Io
        );
    }
}

#[test]
fn a_partitions_folder_is_a_column() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Filed {
        id: Tensor<i64>,
        year: Tensor<i16>,
        site: Option<String>,
    }
    let folder = tempdir().unwrap();
    let add = |name: &str, id| {
        fs::create_dir_all(folder.path().join(name)).unwrap();
        write_parquet(folder.path().join(name).join("part"), &[image(id)]);
    };
    add("year=2024/site=a%2Fb 5%/unused=1", 0);
    add("year=2025/site=__HIVE_DEFAULT_PARTITION__", 1);
    let filed = |id, year, site: Option<&str>| {
        Filed::new(
            Tensor::scalar(id),
            Tensor::scalar(year),
            site.map(Into::into),
        )
    };
    let expected = [
        filed(0, 2024, Some("a/b 5%")).unwrap(),
        filed(1, 2025, None).unwrap(),
    ];
    assert_eq!(read::<Filed>(folder.path()).unwrap(), expected);

    add("year=soon", 2);
    let message = read::<Filed>(folder.path()).unwrap_err().to_string();
    assert!(
        message.ends_with("part: key year: expected a value of i16, found \"soon\""),
        "{message}"
    );
}

#[test]
fn an_error_names_the_file_and_the_row_within_it() {
    let folder = tempdir().unwrap();
    let second = folder.path().join("b");
    write_parquet(folder.path().join("a"), &[Some(1u8); 3]);
    write_parquet(&second, &[Some(1u8), Some(1), Some(1), None, Some(1)]);
    let message = format!("{}: row 3: expected a value, found null", second.display());
    let reader = || Reader::<u8>::open(folder.path()).unwrap().batch_size(2);
    let mut rows: Vec<_> = reader().rows().unwrap().collect();
    assert_fails(rows.remove(6), ErrorKind::Structure, &message);
    assert_eq!(rows.into_iter().flatten().count(), 7);
    assert_fails(
        reader().batches().unwrap().collect::<Result<Vec<_>>>(),
        ErrorKind::Structure,
        &message,
    );
}

#[test]
fn a_readers_spec_shapes_flat_lists_and_is_enforced() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("data");
    let first = |dtype, dims: [usize; 2]| {
        Reader::<extype::DynTensor>::open(&path)?
            .row_spec(TensorSpec::new(dtype, dims))
            .rows()?
            .next()
            .unwrap()
    };
    write_parquet(&path, &[vec![1i32, 2, 3, 4]]);
    assert_eq!(
        first(DType::I32, [2, 2]).unwrap(),
        Tensor::from([[1, 2], [3, 4]]).into()
    );
    assert_eq!(
        first(DType::I64, [2, 2]).unwrap_err().kind(),
        ErrorKind::DType
    );
    write_parquet(&path, &[vec![vec![1i32, 2, 3, 4]]]);
    let message = format!(
        "{}: row 0: expected shape [2, 2], found [1, 4]",
        path.display()
    );
    assert_fails(first(DType::I32, [2, 2]), ErrorKind::Shape, &message);
}

/// The other columns are overwritten, so that reading them fails.
#[test]
fn only_the_columns_that_the_type_names_are_read() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Id {
        id: Tensor<i64>,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Few {
        image: Id,
        split: Split,
    }
    let folder = tempdir().unwrap();
    let path = folder.path().join("data");
    write_parquet(&path, &every_row());
    let (mut bytes, file) = (
        fs::read(&path).unwrap(),
        SerializedFileReader::new(fs::File::open(&path).unwrap()).unwrap(),
    );
    for column in file.metadata().row_group(0).columns() {
        let (start, len) = column.byte_range();
        if !["image.id", "split"].contains(&&*column.column_path().string()) {
            bytes[start as usize..][..len as usize].fill(0xFF);
        }
    }
    fs::write(&path, bytes).unwrap();
    assert_eq!(
        read::<Everything>(&path).unwrap_err().kind(),
        ErrorKind::Format
    );
    assert_eq!(
        read::<Few>(&path).unwrap()[4],
        Few::new(Id::new(Tensor::scalar(4)).unwrap(), Split::Test).unwrap()
    );

    let columns = Columns::declared().unwrap();
    for stream in [false, true] {
        let writer = if stream {
            Writer::ipc_stream(fs::File::create(&path).unwrap(), &columns)
        } else {
            Writer::ipc_file(&path, &columns)
        };
        write_all(writer.unwrap(), &[image(3)]);
        let mut bytes = fs::read(&path).unwrap();
        let text = bytes
            .windows(4)
            .position(|window| window == b"left")
            .unwrap();
        bytes[text] = 0xFF;
        fs::write(&path, bytes).unwrap();
        assert_eq!(read::<Image>(&path).unwrap_err().kind(), ErrorKind::Format);
        assert_eq!(
            read::<Id>(&path).unwrap(),
            [Id::new(Tensor::scalar(3)).unwrap()]
        );
    }
}

#[test]
fn readers_and_writers_move_between_threads() {
    fn is_send<T: Send>() {}
    is_send::<(
        Writer<'_, Image>,
        Reader<'_, Image>,
        extype::arrow::DataSetRows<'_, Image>,
        Columns<Image>,
    )>();
}

#[test]
fn a_row_past_a_limit_of_arrow_is_refused_alone() {
    let spec = extype::TensorSpec::new(extype::DType::U8, extype::shape![_, _]);
    let zeros = |dims: [usize; 2]| Tensor::<u8>::zeros(dims).unwrap();
    let (good, mut bytes) = (
        [zeros([1, 2]), zeros([4, 4 << 20]), zeros([3, 1])],
        Vec::new(),
    );
    let mut writer = Writer::ipc_stream(&mut bytes, &Columns::new(&spec).unwrap()).unwrap();
    writer.write(&good[0]).unwrap();
    for dims in [[0, 1 << 31], [1 << 16, 1 << 15]] {
        assert_eq!(
            writer.write(&zeros(dims)).unwrap_err().to_string(),
            "row 1: expected at most 2147483647 elements in one Arrow column, found 2147483648"
        );
    }
    good[1..].iter().for_each(|row| writer.write(row).unwrap());
    writer.finish().unwrap();
    assert!(
        Reader::<Tensor<u8>>::ipc_stream(&bytes[..])
            .rows()
            .unwrap()
            .map(Result::unwrap)
            .eq(good)
    );
}

#[test]
fn no_rows_keep_the_sizes_that_the_schema_has() {
    let spec = extype::TensorSpec::new(extype::DType::U8, extype::shape![_, 3]);
    let table = Columns::<Tensor<u8>>::new(&spec)
        .unwrap()
        .to_record_batch([])
        .unwrap();
    assert_eq!(
        extype::arrow::batch_from_record_batch::<Tensor<u8>>(&table)
            .unwrap()
            .dims(),
        [0, 0, 3]
    );
}

#[test]
fn a_partitions_value_takes_the_type_of_its_field() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Filed {
        id: Tensor<i64>,
        kept: bool,
        rate: f32,
        weight: Option<f64>,
        seed: u64,
        half: Tensor<extype::f16>,
    }
    let folder = tempdir().unwrap();
    let inner = folder.path().join(format!(
        "kept=True/rate=0.1/weight=0.1/seed={}/half=0.5",
        u64::MAX
    ));
    fs::create_dir_all(&inner).unwrap();
    write_parquet(inner.join("part"), &[image(3)]);
    let half = Tensor::scalar(extype::f16::from_f32(0.5));
    let expected = Filed::new(Tensor::scalar(3), true, 0.1, Some(0.1), u64::MAX, half).unwrap();
    assert_eq!(read::<Filed>(folder.path()).unwrap(), [expected]);
}

#[test]
fn parquet_keeps_options_within_options_and_maps() {
    type Row = (
        Option<Option<(u8, u8)>>,
        Option<(u8, Option<(Matrix,)>)>,
        BTreeMap<u8, Option<Matrix>>,
    );
    #[derive(Clone, Debug, ExtensionType)]
    struct Matrix(#[extype(shape = [1, 2])] Tensor<i8>);

    let matrix = || Matrix::new([[1, 2]].into()).unwrap();
    let rows: [Row; 3] = [
        (None, None, BTreeMap::from([(0, None)])),
        (Some(None), Some((1, None)), BTreeMap::new()),
        (
            Some(Some((1, 2))),
            Some((2, Some((matrix(),)))),
            BTreeMap::from([(1, Some(matrix())), (2, None)]),
        ),
    ];
    let folder = tempdir().unwrap();
    write_parquet(folder.path().join("data"), &rows);
    assert_eq!(read::<Row>(&folder.path().join("data")).unwrap(), rows);
}

#[test]
fn waiting_rows_are_sent_once_their_text_is_large() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("data");
    let mut writer = Writer::ipc_stream(
        fs::File::create(&path).unwrap(),
        &Columns::declared().unwrap(),
    )
    .unwrap();
    let mut sent_after_a_row = || {
        writer.write(&"a".repeat(9 << 20)).unwrap();
        fs::metadata(&path).unwrap().len() > 1 << 20
    };
    assert_eq!([sent_after_a_row(), sent_after_a_row()], [false, true]);
}
