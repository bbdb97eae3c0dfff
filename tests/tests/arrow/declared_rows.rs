//! Types that say where their rows are, with `rows`, `shared` and `len`.

use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, Int32Array, StringArray};
use extype::ErrorKind::{Invalid, Shape};
use extype::arrow::{self, Columns, Reader, Writer};
use extype::{
    ExtensionType, Field, RaggedTensor, Result, SparseTensor, Tensor, TensorShape, batch, shape,
    spec_of,
};
use tempfile::NamedTempFile;

use crate::types::{assert_says, read, table, write_all, write_parquet};

type T = Tensor<i32>;

/// No two elements are alike, so any other order of them shows.
pub fn counting(start: i32, dims: &[usize]) -> T {
    Tensor::from_vec((start..).take(dims.iter().product()).collect(), dims).unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
pub struct State {
    #[extype(shape = [layers, batch @ .., hidden])]
    h: T,
    #[extype(shape = [layers, batch @ .., hidden])]
    cells: Vec<T>,
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
pub struct Transition {
    #[extype(shape = [batch @ ..])]
    reward: T,
    #[extype(dims(batch))]
    state: Option<State>,
    #[extype(shape = [2], shared)]
    scale: T,
    #[extype(len = batch)]
    ids: Vec<String>,
}

/// It has as many layers as rows, or any other number.
pub fn transitions(layers: usize, rows: usize) -> Transition {
    let tensor = |start| counting(start, &[layers, rows, 2]);
    let state = State::new(tensor(100), vec![tensor(200), tensor(300)]).unwrap();
    let ids = (0..rows).map(|row| format!("id {row}")).collect();
    Transition::new(counting(0, &[rows]), Some(state), [7, 8].into(), ids).unwrap()
}

pub fn write_batches<B: Field>(path: &Path, columns: &Columns<B>, batches: &[B]) {
    let mut writer = Writer::parquet(path, columns).unwrap();
    batches
        .iter()
        .for_each(|batch| writer.write_batch(batch).unwrap());
    writer.finish().unwrap();
}

pub fn batches<B: Field>(path: &Path, rows: usize) -> Result<Vec<B>> {
    Reader::open(path)?.batch_size(rows).batches()?.collect()
}

/// Whole, cut and shuffled, it comes back as the `batch` functions would give it.
#[track_caller]
fn assert_batch_comes_back<B: Field + PartialEq + Debug>(value: &B) {
    let rows = batch::len(value).unwrap();
    let table = arrow::batch_to_record_batch(value).unwrap();
    assert_eq!(table.num_rows(), rows);
    assert_eq!(&arrow::batch_from_record_batch::<B>(&table).unwrap(), value);

    let singles = batch::split(value, &vec![1; rows]).unwrap();
    let columns = Columns::for_batches(&spec_of(value)).unwrap();
    let file = NamedTempFile::new().unwrap();
    for columns in [columns.clone(), columns.portable().unwrap()] {
        for start in [Writer::parquet, Writer::ipc_file] {
            let mut writer = start(file.path(), &columns).unwrap();
            writer.write_batch(value).unwrap();
            writer.finish().unwrap();
            assert_eq!(
                batches::<B>(file.path(), rows).unwrap(),
                std::slice::from_ref(value)
            );
            assert_eq!(batches::<B>(file.path(), 1).unwrap(), singles);

            let mut shuffled = Reader::<B>::open(file.path())
                .unwrap()
                .shuffle(rows, 3)
                .batches()
                .unwrap();
            let shuffled =
                batch::split(&shuffled.next().unwrap().unwrap(), &vec![1; rows]).unwrap();
            assert!(
                singles.iter().all(|single| shuffled.contains(single)),
                "{shuffled:?}"
            );
        }
    }
}

/// Its items and its batches are the same rows.
#[track_caller]
fn assert_items_come_back<B: Field + PartialEq + Debug>(value: &B) {
    assert_batch_comes_back(value);
    let items: Vec<B> = batch::unstack(value).collect::<Result<_>>().unwrap();
    assert_eq!(
        arrow::from_record_batch::<B>(&arrow::batch_to_record_batch(value).unwrap()).unwrap(),
        items
    );
    assert_eq!(
        &arrow::batch_from_record_batch::<B>(&arrow::to_record_batch(&items).unwrap()).unwrap(),
        value
    );
}

#[test]
fn a_recurrent_state_inside_a_transition() -> Result<()> {
    for (layers, rows) in [(2, 3), (3, 3), (1, 4), (2, 1)] {
        assert_items_come_back(&transitions(layers, rows));
    }
    let value = transitions(2, 3);
    let file = NamedTempFile::new()?;
    write_batches(
        file.path(),
        &Columns::declared()?,
        &[value.clone(), value.clone()],
    );
    assert_eq!(
        batches::<Transition>(file.path(), 6)?,
        [batch::concat([&value, &value])?]
    );
    assert_eq!(
        read::<Transition>(file.path())?[4],
        batch::index(&value, 1)?
    );
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
pub struct Rollout {
    #[extype(shape = [time, batch @ .., 2])]
    seen: T,
    #[extype(shape = [time, batch @ ..])]
    reward: T,
}

#[test]
fn a_time_major_rollout_has_a_row_for_each_sample() -> Result<()> {
    let rollout = Rollout::new(counting(0, &[3, 3, 2]), counting(0, &[3, 3]))?;
    assert_items_come_back(&rollout);
    assert_items_come_back(&Rollout::new(
        counting(0, &[4, 2, 3, 2]),
        counting(0, &[4, 2, 3]),
    )?);

    let table = arrow::batch_to_record_batch(&rollout)?;
    let rewards = table["reward"].as_fixed_size_list().value(1);
    assert_eq!(rewards.as_primitive::<Int32Type>().values(), &[1, 4, 7]);

    let empty = batch::slice(&rollout, 0..0)?;
    assert_eq!(
        arrow::batch_from_record_batch::<Rollout>(&arrow::batch_to_record_batch(&empty)?)?,
        empty
    );
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Output {
    #[extype(shape = [batch @ .., 2])]
    logits: T,
    #[extype(shared)]
    loss: Tensor<f32>,
}

#[test]
fn a_shared_loss_is_in_every_row_and_once_in_a_batch() -> Result<()> {
    let output = |loss| Output::new(counting(0, &[3, 2]), Tensor::scalar(loss));
    assert_items_come_back(&output(0.5)?);

    let file = NamedTempFile::new()?;
    let written = [output(0.5)?, output(0.25)?];
    write_batches(
        file.path(),
        &Columns::for_batches(&written[0].spec())?,
        &written,
    );
    assert_eq!(batches::<Output>(file.path(), 3)?, written);
    let error = batches::<Output>(file.path(), 4).unwrap_err();
    assert_says(
        &error,
        Invalid,
        &["row 3: Output.loss", "the same `shared` tensor"],
    );

    let diverged = arrow::batch_to_record_batch(&output(f32::NAN)?)?;
    assert!(
        arrow::batch_from_record_batch::<Output>(&diverged)?
            .loss()
            .as_slice()[0]
            .is_nan()
    );
    Ok(())
}

#[test]
fn anything_may_be_shared() -> Result<()> {
    type Rest = (Vec<T>, Option<T>, RaggedTensor<i32>, TensorShape);
    #[derive(Clone, Debug, ExtensionType)]
    struct Kept {
        #[extype(shape = [batch @ ..])]
        label: T,
        #[extype(shared)]
        rest: Rest,
    }
    let ragged = RaggedTensor::from_row_splits(counting(0, &[3]), [0i64, 1, 3])?;
    let rest = (
        vec![counting(0, &[3]), counting(5, &[2])],
        None,
        ragged,
        shape![3, _],
    );
    let kept = Kept::new(counting(0, &[3]), rest)?;
    let error = arrow::batch_to_record_batch(&kept).unwrap_err();
    assert!(
        error.to_string().contains("a column needs a rank"),
        "{error}"
    );

    let (tensors, _, ragged, shape) = kept.rest().clone();
    assert_items_come_back(&kept.with_rest((
        tensors,
        Some(counting(9, &[3, 3])),
        ragged,
        shape,
    ))?);
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct Requests {
    #[extype(shape = [batch @ ..])]
    seed: T,
    #[extype(len = batch)]
    id: Vec<String>,
    #[extype(len = batch)]
    limit: Vec<Option<i32>>,
}

fn requests(dims: &[usize]) -> Requests {
    let seed = counting(0, dims);
    let ids = seed
        .as_slice()
        .iter()
        .map(|seed| format!("r{seed}"))
        .collect();
    let limits = seed
        .as_slice()
        .iter()
        .map(|&seed| (seed % 2 == 1).then_some(seed))
        .collect();
    Requests::new(seed, ids, limits).unwrap()
}

#[test]
fn requests_keep_their_own_ids_and_options() -> Result<()> {
    assert_items_come_back(&requests(&[3]));
    assert_items_come_back(&requests(&[3, 2]));

    let file = NamedTempFile::new()?;
    write_parquet(
        file.path(),
        &batch::unstack(&requests(&[3])).collect::<Result<Vec<_>>>()?,
    );
    assert_eq!(batches::<Requests>(file.path(), 3)?, [requests(&[3])]);
    Ok(())
}

#[test]
fn another_tools_plain_columns_are_one_entry_in_each_row() -> Result<()> {
    let theirs = table([
        (
            "seed",
            Arc::new(Int32Array::from(vec![0, 1, 2])) as ArrayRef,
        ),
        ("id", Arc::new(StringArray::from(vec!["r0", "r1", "r2"]))),
        (
            "limit",
            Arc::new(Int32Array::from(vec![None, Some(1), None])),
        ),
    ]);
    assert_eq!(
        arrow::batch_from_record_batch::<Requests>(&theirs)?,
        requests(&[3])
    );
    assert_eq!(
        arrow::from_record_batch::<Requests>(&theirs)?[1],
        batch::index(&requests(&[3]), 1)?
    );
    Ok(())
}

#[test]
fn entries_may_be_uneven_tensors_also_beside_a_sparse_one() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(rows = batch)]
    struct Prompts {
        #[extype(len = batch)]
        tokens: Vec<T>,
    }
    let prompts = Prompts::new(vec![
        counting(0, &[2]),
        counting(5, &[3]),
        counting(9, &[1]),
    ])?;
    assert_items_come_back(&prompts);
    assert_items_come_back(&(
        prompts.clone(),
        SparseTensor::from_dense(&counting(0, &[3, 2]))?,
    ));

    let one_row = arrow::to_record_batch([&prompts])?;
    let error = arrow::batch_from_record_batch::<Prompts>(&one_row).unwrap_err();
    assert_says(&error, Shape, &["one entry for each of 1 rows, found 3"]);
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct Plain {
    #[extype(shape = [batch])]
    reward: T,
    #[extype(shape = [layers, batch, 2])]
    h: T,
    #[extype(len = batch)]
    ids: Vec<u8>,
}

fn plain() -> Plain {
    Plain::new(counting(0, &[3]), counting(0, &[3, 3, 2]), vec![4, 5, 6]).unwrap()
}

#[test]
fn rows_under_a_plain_name_are_read_as_batches() -> Result<()> {
    assert_batch_comes_back(&plain());

    let file = NamedTempFile::new()?;
    write_batches(
        file.path(),
        &Columns::for_batches(&Plain::declared_spec())?,
        &[plain()],
    );
    let with_spec = Reader::<Plain>::open(file.path())?
        .row_spec(plain().spec())
        .batches()?;
    assert_eq!(with_spec.collect::<Result<Vec<_>>>()?, [plain()]);
    assert_says(
        &read::<Plain>(file.path()).unwrap_err(),
        Shape,
        &["Plain.h", "read it as batches"],
    );

    #[derive(Clone, Debug, ExtensionType)]
    #[extype(rows = batch)]
    struct Late {
        #[extype(shape = [.., batch, 2])]
        h: T,
    }
    assert_batch_comes_back(&Late::new(counting(0, &[3, 4, 3, 2]))?);
    Ok(())
}

#[test]
fn a_value_with_a_plain_name_can_also_be_one_row() -> Result<()> {
    let file = NamedTempFile::new()?;
    let mut writer = Writer::parquet(file.path(), &Columns::declared()?)?;
    assert_says(
        &writer.write_batch(&plain()).unwrap_err(),
        Shape,
        &["`Columns::for_batches`"],
    );
    write_all(writer, &[plain(), plain()]);
    assert_eq!(read::<Plain>(file.path())?, [plain(), plain()]);
    assert_eq!(batches::<Plain>(file.path(), 2).unwrap_err().kind(), Shape);
    Ok(())
}
