//! Types without rows, and the files that were stored from them.

use std::collections::HashMap;

use extype::ErrorKind::Shape;
use extype::arrow::{self, Columns, Reader, RecordBatch, Writer};
use extype::{ExtensionType, Result, Tensor, tree};

use crate::stored::fixture;
use crate::types::{assert_says, read};

#[derive(Clone, Debug, ExtensionType)]
struct Step {
    #[extype(shape = [batch])]
    reward: Tensor<i32>,
    #[extype(shape = [layers, batch])]
    h: Tensor<i32>,
}

fn step(first: i32) -> Step {
    let samples = [first, first + 1];
    Step::new(
        samples.into(),
        [samples, samples.map(|sample| sample + 10)].into(),
    )
    .unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
struct State {
    #[extype(shape = [batch @ ..])]
    reward: Tensor<i32>,
    #[extype(shape = [layers, batch @ .., hidden])]
    h: Tensor<i32>,
}

fn state(sample: i32) -> State {
    State::new(Tensor::scalar(sample), [[sample], [sample + 10]].into()).unwrap()
}

const NO_ROWS: &str = "declare `#[extype(rows = batch)]`";

#[test]
fn such_a_batch_is_not_written() -> Result<()> {
    assert_says(
        &arrow::batch_to_record_batch(&step(0)).unwrap_err(),
        Shape,
        &[NO_ROWS],
    );
    assert_says(
        &Columns::<Step>::for_batches(&step(0).spec()).unwrap_err(),
        Shape,
        &[NO_ROWS],
    );
    let mut writer = Writer::ipc_stream(Vec::new(), &Columns::declared()?)?;
    assert_says(
        &writer.write_batch(&step(0)).unwrap_err(),
        Shape,
        &[NO_ROWS],
    );
    Ok(())
}

/// bdac3b6 wrote this file, with `write_batch` of `step(0)` and then of `step(2)`. It cut `h` by layer.
#[test]
fn a_batch_that_was_stored_torn_opens_in_a_type_without_patterns() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct AsStored {
        reward: Tensor<i32>,
        h: Tensor<i32>,
    }

    let path = fixture("crossed-v1.parquet");
    assert_says(
        &Reader::<Step>::open(&path)?.batches().err().unwrap(),
        Shape,
        &[NO_ROWS],
    );
    assert_eq!(read::<Step>(&path).unwrap_err().kind(), Shape);

    let stored = Reader::<AsStored>::open(&path)?.batch_size(2).batches()?;
    let migrated =
        stored.map(|batch| tree::convert::<Step>(&batch?, |_, tensor| Ok(tensor.clone())));
    assert_eq!(migrated.collect::<Result<Vec<_>>>()?, [step(0), step(2)]);
    Ok(())
}

/// The first release wrote this file, one `state` at a time.
#[test]
fn stored_items_still_read_as_rows() -> Result<()> {
    assert_eq!(
        read::<State>(fixture("state-items-v1.parquet"))?,
        [0, 1, 2].map(state)
    );
    Ok(())
}

#[test]
fn a_shuffle_does_not_reorder_them_on_the_wrong_dim() -> Result<()> {
    let steps = Reader::<Step>::open(fixture("crossed-v1.parquet"))?.shuffle(4, 1);
    assert!(
        steps
            .rows()?
            .all(|row| row.is_err_and(|error| error.kind() == Shape))
    );

    let states = || {
        Reader::<State>::open(fixture("state-items-v1.parquet"))
            .unwrap()
            .shuffle(4, 1)
    };
    assert_says(&states().batches().err().unwrap(), Shape, &[NO_ROWS]);
    let mut items = states().rows()?.collect::<Result<Vec<_>>>()?;
    items.sort_by_key(|item| item.reward().as_slice()[0]);
    assert_eq!(items, [0, 1, 2].map(state));
    Ok(())
}

#[test]
fn another_tools_rows_are_not_joined_on_the_wrong_dim() -> Result<()> {
    // As many rows as layers, so that the batch would pass its patterns.
    let (schema, columns, _) = arrow::to_record_batch(&[state(0), state(1)])?.into_parts();
    let table = RecordBatch::try_new(
        (*schema).clone().with_metadata(HashMap::new()).into(),
        columns,
    )
    .unwrap();
    assert_says(
        &arrow::batch_from_record_batch::<State>(&table).unwrap_err(),
        Shape,
        &[NO_ROWS],
    );
    assert_eq!(
        arrow::from_record_batch::<State>(&table)?,
        [state(0), state(1)]
    );
    Ok(())
}

#[test]
fn a_type_without_rows_is_stored_whole_with_no_axes_under_its_group() -> Result<()> {
    let items = [state(0), state(1)];
    assert_eq!(
        arrow::from_record_batch::<State>(&Columns::declared()?.to_record_batch(&items)?)?,
        items
    );
    Ok(())
}
