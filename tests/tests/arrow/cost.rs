//! What conversions copy, and how much memory streaming takes.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int64Type};
use extype::arrow::{self, Columns, Reader, WriteOptions};
use extype::{ExtensionType, RaggedTensor, Tensor, batch};
use extype_tests::alloc::measure;
use extype_tests::arrow_scaling::readers;
use tempfile::tempdir;

use crate::types::*;

#[derive(Clone, Debug, ExtensionType)]
struct Embedded {
    #[extype(shape = [batch @ ..])]
    id: Tensor<i64>,
    #[extype(shape = [batch @ .., 64])]
    vector: Tensor<f32>,
}

fn embedded(first: usize, rows: usize) -> Embedded {
    let vector = Tensor::from_vec(
        (first * 64..(first + rows) * 64)
            .map(|at| at as f32)
            .collect(),
        [rows, 64],
    );
    Embedded::new((first as i64..).take(rows).collect(), vector.unwrap()).unwrap()
}

#[test]
fn a_batch_shares_its_numbers_both_ways() {
    let batch = batch::stack(&images(0..5)).unwrap();
    let (pixels, ids) = (
        batch.pixels().as_slice().as_ptr(),
        batch.id().as_slice().as_ptr(),
    );
    let table = arrow::batch_to_record_batch(&batch).unwrap();
    drop(batch);
    assert_eq!(
        table["id"].as_primitive::<Int64Type>().values().as_ptr(),
        ids
    );
    assert_eq!(
        table["pixels"]
            .as_fixed_size_list()
            .values()
            .as_primitive::<Float32Type>()
            .values()
            .as_ptr(),
        pixels
    );

    let back: Image = arrow::batch_from_record_batch(&table.slice(2, 3)).unwrap();
    let rows: Vec<Image> = arrow::from_record_batch(&table).unwrap();
    drop(table);
    assert_eq!(back.pixels().as_slice().as_ptr(), pixels.wrapping_add(12));
    assert_eq!(back.id().as_slice().as_ptr(), ids.wrapping_add(2));
    assert_eq!(
        rows[4].pixels().as_slice().as_ptr(),
        pixels.wrapping_add(24)
    );
    assert_eq!(back, batch::stack(&images(2..5)).unwrap());
}

#[test]
fn variable_shapes_and_ragged_values_are_shared_too() {
    let batch = batch::stack(&[tokens(3), tokens(3)]).unwrap();
    let table = Columns::declared()
        .unwrap()
        .batch_to_record_batch(&batch)
        .unwrap();
    let back: Tokens = arrow::batch_from_record_batch(&table).unwrap();
    assert_eq!(
        back.ids().as_slice().as_ptr(),
        batch.ids().as_slice().as_ptr()
    );

    let ragged = Some(RaggedTensor::<i32>::from_rows([vec![1, 2], vec![], vec![3]]).unwrap());
    let back =
        arrow::batch_from_record_batch(&arrow::batch_to_record_batch(&ragged).unwrap()).unwrap();
    let start =
        |ragged: &Option<RaggedTensor<i32>>| ragged.as_ref().unwrap().values().as_slice().as_ptr();
    assert_eq!(start(&back), start(&ragged));
}

#[test]
fn converting_a_batch_allocates_the_same_for_any_number_of_rows() {
    let [few, many] = [10, 10_000].map(|rows| {
        let batch = embedded(0, rows);
        let convert = || {
            arrow::batch_from_record_batch::<Embedded>(
                &arrow::batch_to_record_batch(&batch).unwrap(),
            )
        };
        assert_eq!(convert().unwrap(), batch);
        measure(convert).1
    });
    assert_eq!(few, many);
}

#[test]
fn ten_times_the_rows_need_no_more_memory() {
    const BATCH: usize = 256;
    let (folder, columns) = (tempdir().unwrap(), Columns::declared().unwrap());
    let (path, options) = (
        folder.path().join("data"),
        WriteOptions::new()
            .batch_size(BATCH)
            .row_group_bytes(1 << 18),
    );
    for parquet in [true, false] {
        let [few, many] = [8, 80].map(|batches| {
            let write = || {
                let writer = if parquet {
                    options.parquet(&path, &columns)
                } else {
                    options.ipc_file(&path, &columns)
                };
                let mut writer = writer.unwrap();
                (0..batches * BATCH).for_each(|row| {
                    writer
                        .write(&batch::index(&embedded(row, 1), 0).unwrap())
                        .unwrap()
                });
                writer.finish().unwrap();
            };
            let reader = || Reader::<Embedded>::open(&path).unwrap().batch_size(BATCH);
            [
                measure(write).1.peak,
                measure(|| assert_eq!(reader().batches().unwrap().flatten().count(), batches))
                    .1
                    .peak,
                measure(|| assert_eq!(reader().rows().unwrap().flatten().count(), batches * BATCH))
                    .1
                    .peak,
            ]
        });
        // A file's footer has an entry for each row group or record batch.
        assert!(
            few.iter()
                .zip(many)
                .all(|(few, many)| many <= few + few / 20),
            "{few:?} and {many:?}"
        );
    }
}

#[test]
fn ten_times_the_rows_allocate_ten_times_the_bytes_in_any_column() {
    let folder = tempdir().unwrap();
    let [few, many] = [128, 1280].map(|rows| {
        let mut bytes = Vec::new();
        readers(rows, folder.path(), &mut |kind, format, read| {
            bytes.push((kind, format, measure(read).1.bytes))
        });
        bytes
    });
    assert_eq!(few.len(), 40);
    for ((kind, format, few), (.., many)) in few.into_iter().zip(many) {
        assert!(
            many <= 15 * few,
            "{kind} in {format}: {few} and {many} bytes"
        );
    }
}

#[test]
fn parquet_images_take_at_most_three_times_a_batch() {
    const IMAGE: usize = 64 * 64 * 3;
    // Pieces do not add up to this batch, and the row groups end elsewhere again.
    const BATCH: usize = 251;
    let pixels = (0..600 * IMAGE).map(|at| (at / 1000) as u8).collect();
    let images = Tensor::from_vec(pixels, [600, 64, 64, 3]).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let columns = Columns::for_batches(&extype::spec_of(&images)).unwrap();
    let mut writer = WriteOptions::new()
        .row_group_bytes(1)
        .parquet(file.path(), &columns)
        .unwrap();
    for start in (0..600).step_by(100) {
        writer
            .write_batch(&batch::slice(&images, start..start + 100).unwrap())
            .unwrap();
    }
    writer.finish().unwrap();

    let reader = || {
        Reader::<Tensor<u8>>::open(file.path())
            .unwrap()
            .batch_size(BATCH)
    };
    let ((), batches) = measure(|| {
        let expected =
            [0..BATCH, BATCH..2 * BATCH, 2 * BATCH..600].map(|rows| batch::slice(&images, rows));
        assert!(
            reader()
                .batches()
                .unwrap()
                .map(Result::unwrap)
                .eq(expected.map(Result::unwrap))
        );
    });
    let ((), rows) = measure(|| assert_eq!(reader().rows().unwrap().flatten().count(), 600));
    assert!(
        batches.peak.max(rows.peak) <= 3 * BATCH * IMAGE,
        "{batches:?} and {rows:?}"
    );
}
