//! What a writer accepts reads back as the same values, bit for bit.

use std::collections::BTreeMap;
use std::fs::File;

use extype::arrow::{Columns, Compression, Reader, WriteOptions, Writer};
use extype::{
    DType, DynTensor, ExtensionType, Field, RaggedTensor, Result, SparseTensor, Tensor,
    TensorShape, batch, f16, infer_spec, spec_of,
};
use extype_tests::random::{bits, random};
use tempfile::{NamedTempFile, tempdir};

const CASES: u64 = 48;

#[derive(Clone, Debug, ExtensionType)]
struct Statics {
    numbers: (f32, f64, i8, u64, isize),
    texts: (String, char, DType),
    #[extype(default = Some(1.0))]
    clip: Option<f64>,
    twice: Option<Option<bool>>,
    units: Vec<Option<()>>,
    by_key: BTreeMap<i16, Vec<Option<String>>>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Tensors {
    #[extype(shape = [])]
    scalar: Tensor<f32>,
    #[extype(shape = [2, 1])]
    fixed: Option<Tensor<f64>>,
    #[extype(shape = [_, 2])]
    flags: Vec<Tensor<bool>>,
    #[extype(shape = [_])]
    words: BTreeMap<String, Tensor<String>>,
    sparse: Option<SparseTensor<u8>>,
}

#[derive(Clone, Debug, ExtensionType)]
#[allow(clippy::large_enum_variant)]
enum Choice {
    Off,
    Empty {},
    Maybe(Option<u8>),
    Alike(Option<u8>),
    Named { bias: Option<Statics> },
    Pair(Tensors, ()),
}

#[derive(Clone, Debug, ExtensionType)]
struct Open {
    #[extype(shape = [_, _])]
    matrix: Option<Tensor<f16>>,
}

/// Writes some random rows in the format, style and sizes that the seed picks. Returns whether
/// the writer took them.
fn round_trip<T: Field>(seed: u64, most_rows: u64) -> bool {
    let rows = Vec::from_iter((0..=seed % 5 % most_rows).map(|row| random::<T>(seed * 8 + row)));
    let folder = tempdir().unwrap();
    let path = folder.path().join("data");
    let is_portable = seed % 2 == 1;
    let write = || -> Result<()> {
        let mut columns = Columns::declared().or_else(|_| Columns::new(&infer_spec(&rows)?))?;
        if is_portable {
            columns = columns.portable()?;
        }
        let compression =
            [Compression::None, Compression::Lz4, Compression::Zstd][seed as usize / 6 % 3];
        let options = WriteOptions::new()
            .batch_size(2)
            .row_group_bytes(1)
            .compression(compression);
        let mut writer = match seed / 2 % 3 {
            0 => options.parquet(&path, &columns)?,
            1 => options.ipc_file(&path, &columns)?,
            _ => options.ipc_stream(File::create(&path)?, &columns)?,
        };
        rows.iter().try_for_each(|row| writer.write(row))?;
        writer.finish()
    };
    if write().is_err() {
        return false;
    }
    let reader = || Reader::<T>::open(&path).unwrap();
    // Portable columns widen 16-bit floats, and `cast` is refused by a type with no dtype.
    let cast = is_portable.then(|| reader().cast().rows().ok()).flatten();
    let back: Result<Vec<T>> = cast.unwrap_or_else(|| reader().rows().unwrap()).collect();
    let back = back.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    assert_eq!(
        Vec::from_iter(back.iter().map(bits)),
        Vec::from_iter(rows.iter().map(bits)),
        "seed {seed}"
    );
    true
}

fn accepted<T: Field>(most_rows: u64) -> u64 {
    (0..CASES)
        .filter(|&seed| round_trip::<T>(seed, most_rows))
        .count() as u64
}

#[test]
fn values_of_a_declared_type_are_all_kept() {
    assert_eq!(accepted::<Statics>(5), CASES);
    assert_eq!(accepted::<Tensors>(5), CASES);
    assert_eq!(accepted::<Choice>(5), CASES);
    assert_eq!(accepted::<Option<Vec<Choice>>>(5), CASES);
}

#[test]
fn values_of_an_open_type_are_kept_or_refused() {
    let counts = [
        accepted::<Open>(5),
        accepted::<DynTensor>(1),
        accepted::<Vec<Tensor<i32>>>(1),
        accepted::<RaggedTensor<i16>>(1),
        accepted::<RaggedTensor<String>>(2),
        accepted::<TensorShape>(1),
    ];
    assert!(counts.iter().all(|&count| count >= CASES / 8), "{counts:?}");
}

/// As `round_trip`, for a random value that is written and read as a batch.
fn batch_round_trip<T: Field>(seed: u64) -> bool {
    let value = random::<T>(seed);
    let file = NamedTempFile::new().unwrap();
    let write = || -> Result<usize> {
        let columns = Columns::for_batches(&spec_of(&value))?;
        let start = [Writer::parquet, Writer::ipc_file][seed as usize % 2];
        let mut writer = start(file.path(), &columns)?;
        writer.write_batch(&value)?;
        writer.finish().and(batch::len(&value))
    };
    let Ok(rows) = write() else { return false };
    let batches = Reader::<T>::open(file.path()).unwrap().batches().unwrap();
    let back = Vec::from_iter(batches.map(|batch| bits(&batch.unwrap())));
    assert_eq!(
        back,
        Vec::from_iter((rows > 0).then(|| bits(&value))),
        "seed {seed}"
    );
    true
}

#[test]
fn batches_are_kept_or_refused() {
    for round_trip in [
        batch_round_trip::<DynTensor>,
        batch_round_trip::<(RaggedTensor<f32>, Option<char>)>,
        batch_round_trip::<Vec<Tensor<bool>>>,
        batch_round_trip::<SparseTensor<i8>>,
    ] {
        let count = (0..CASES).filter(|&seed| round_trip(seed)).count() as u64;
        assert!(count >= CASES / 8, "{count}");
    }
}
