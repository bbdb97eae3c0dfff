//! Values whose declaration shows that axis 0 is not their rows.

use std::collections::HashMap;

use extype::ErrorKind::Shape;
use extype::arrow::{self, Columns, Reader, RecordBatch, Writer};
use extype::{ExtensionType, Result, Tensor};

use crate::stored::fixture;
use crate::types::{assert_says, read};

#[derive(Clone, Debug, ExtensionType)]
#[allow(deprecated, reason = "the derive warns of this very doubt")]
struct Step {
    #[extype(shape = [batch])]
    reward: Tensor<i32>,
    #[extype(shape = [layers, batch])]
    h: Tensor<i32>,
}

fn step(first: i32) -> Step {
    let samples = [first, first + 1];
    Step::new(samples.into(), [samples, samples.map(|sample| sample + 10)].into()).unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
#[allow(deprecated, reason = "the derive warns of this very doubt")]
struct State {
    #[extype(shape = [batch @ ..])]
    reward: Tensor<i32>,
    #[extype(shape = [layers, batch @ .., hidden])]
    h: Tensor<i32>,
}

fn state(sample: i32) -> State {
    State::new(Tensor::scalar(sample), [[sample], [sample + 10]].into()).unwrap()
}

const CROSSED: &str = "`batch` is on axis 0 of reward and on axis 1 of h";

#[test]
fn such_a_batch_is_not_written() -> Result<()> {
    assert_says(&arrow::batch_to_record_batch(&step(0)).unwrap_err(), Shape, &[CROSSED]);
    let mut writer = Writer::ipc_stream(Vec::new(), &Columns::for_batches(&step(0).spec())?)?;
    assert_says(&writer.write_batch(&step(0)).unwrap_err(), Shape, &[CROSSED]);
    Ok(())
}

/// The first release wrote this file, with `write_batch` of `step(0)` and then of `step(2)`.
#[test]
fn a_stored_one_opens_as_it_was_written_and_is_not_cut() -> Result<()> {
    let path = fixture("crossed-v1.parquet");
    let batches = |rows| Reader::<Step>::open(&path)?.batch_size(rows).batches()?.collect::<Result<Vec<_>>>();
    assert_eq!(batches(2)?, [step(0), step(2)]);
    for rows in [1, 3, 4] {
        assert_says(&batches(rows).unwrap_err(), Shape, &["Step.h", "Step.reward", "`batch`"]);
    }
    assert_eq!(read::<Step>(&path).unwrap_err().kind(), Shape);
    Ok(())
}

/// The first release wrote this file, one `state` at a time.
#[test]
fn stored_items_still_read_as_rows() -> Result<()> {
    assert_eq!(read::<State>(fixture("state-items-v1.parquet"))?, [0, 1, 2].map(state));
    Ok(())
}

#[test]
fn a_shuffle_does_not_reorder_them_on_the_wrong_dim() -> Result<()> {
    // Two rows pass the patterns in any order, and unshuffled these files give such batches.
    let steps = Reader::<Step>::open(fixture("crossed-v1.parquet"))?.batch_size(2).shuffle(4, 1);
    let errors: Vec<_> = steps.batches()?.map(Result::unwrap_err).collect();
    assert_eq!(errors.len(), 2);
    errors.iter().for_each(|error| assert_says(error, Shape, &["crossed-v1.parquet: row ", CROSSED]));
    let steps = Reader::<Step>::open(fixture("crossed-v1.parquet"))?.shuffle(4, 1);
    assert!(steps.rows()?.all(|row| row.is_err_and(|error| error.kind() == Shape)));

    let states = || Reader::<State>::open(fixture("state-items-v1.parquet")).unwrap().shuffle(4, 1);
    assert_says(&states().batch_size(2).batches()?.next().unwrap().unwrap_err(), Shape, &[CROSSED]);
    let mut items = states().rows()?.collect::<Result<Vec<_>>>()?;
    items.sort_by_key(|item| item.reward().as_slice()[0]);
    assert_eq!(items, [0, 1, 2].map(state));
    Ok(())
}

#[test]
fn another_tools_rows_are_not_joined_on_the_wrong_dim() -> Result<()> {
    // As many rows as layers, so that the batch would pass its patterns.
    let (schema, columns, _) = arrow::to_record_batch(&[state(0), state(1)])?.into_parts();
    let table =
        RecordBatch::try_new((*schema).clone().with_metadata(HashMap::new()).into(), columns).unwrap();
    assert_says(&arrow::batch_from_record_batch::<State>(&table).unwrap_err(), Shape, &[CROSSED]);
    assert_eq!(arrow::from_record_batch::<State>(&table)?, [state(0), state(1)]);
    Ok(())
}
