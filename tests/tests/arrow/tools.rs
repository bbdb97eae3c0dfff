//! Portable files in polars, pandas, DuckDB, `datasets` and Spark.

use std::collections::BTreeMap;

use extype::arrow::{Columns, WriteOptions};
use extype::{ExtensionType, RaggedTensor, Result, SparseTensor, Tensor, bf16, f16};
use tempfile::tempdir;

use crate::portable::read_cast;
use crate::pyarrow::run_python;
use crate::types::*;

/// `expected` in portable_peers.py gives the same rows.
#[derive(Clone, Debug, ExtensionType)]
struct Sample {
    #[extype(dims(batch))]
    image: Image,
    #[extype(dims(batch))]
    tokens: Option<Tokens>,
    #[extype(shape = [2])]
    half: Option<Tensor<f16>>,
    #[extype(shape = [_, 2])]
    brain: Tensor<bf16>,
    #[extype(shape = [2, 1, 2])]
    bytes: Tensor<u8>,
    #[extype(shape = [_])]
    hashes: Tensor<u64>,
    #[extype(shape = [_])]
    words: Tensor<String>,
    #[extype(shape = [_, _, 2])]
    strokes: RaggedTensor<i32>,
    hits: SparseTensor<f64>,
    #[extype(shape = [1])]
    by_name: BTreeMap<String, Tensor<i16>>,
    #[extype(dims(batch))]
    label: Label,
    /// Its column has metadata of ours.
    #[extype(shape = [2], shared)]
    scale: Tensor<i32>,
}

fn sample(row: usize) -> Result<Sample> {
    let number = row as f32;
    let points = Tensor::from_vec((0..2 * row as i32 + 2).collect(), [row + 1, 2])?;
    SampleFields {
        image: image(row as i64),
        tokens: (row != 1).then(|| tokens(row)),
        half: (row != 2).then(|| Tensor::from([f16::from_f32(number + 0.25), f16::MAX])),
        brain: Tensor::from_vec([-1.5, number].map(bf16::from_f32).repeat(row), [row, 2])?,
        bytes: [[[0, 255]], [[row as u8, 128]]].into(),
        hashes: (0..row as u64).map(|less| u64::MAX - less).collect(),
        words: ["é", "", "b"][..row]
            .iter()
            .map(|&word| word.to_owned())
            .collect(),
        strokes: RaggedTensor::from_row_lengths(points, [row as i64, 0, 1])?,
        hits: SparseTensor::new([[0, 1], [2, 0]], Tensor::from([0.1, number.into()]), [3, 2])?,
        by_name: (0..row as i16)
            .map(|at| (format!("k{at}"), Tensor::from([-at])))
            .collect(),
        label: if row == 0 {
            Label::Unknown
        } else {
            Label::Class(40_000)
        },
        scale: [7, 8].into(),
    }
    .build()
}

#[test]
fn five_tools_read_the_right_values_and_we_read_their_copies() -> Result<()> {
    let folder = tempdir()?;
    let at = |name: &str| folder.path().join(name);
    let rows = (0..4).map(sample).collect::<Result<Vec<_>>>()?;
    let columns = Columns::declared()?.portable()?;
    let options = WriteOptions::new().batch_size(3).row_group_bytes(1);
    write_all(options.parquet(at("ours.parquet"), &columns)?, &rows);
    write_all(options.ipc_file(at("ours.arrow"), &columns)?, &rows);

    run_python("portable_peers.py", [folder.path()]);
    for copy in ["polars.parquet", "duckdb.parquet", "datasets.parquet"] {
        assert_eq!(read_cast::<Sample>(at(copy)), rows, "{copy}");
    }
    Ok(())
}
