//! A data set under a type whose `rows`, `shared` or `len` are not those that it was written with.

use std::collections::HashMap;
use std::path::Path;

use extype::ErrorKind::Shape;
use extype::arrow::{self, Columns, Reader, RecordBatch};
use extype::{ExtensionType, Field, Result, Tensor, batch};
use tempfile::NamedTempFile;

use crate::declared_rows::{
    Output, Rollout, Transition, batches, counting, transitions, write_batches,
};
use crate::stored::fixture;
use crate::types::{assert_says, read};

type T = Tensor<i32>;

#[track_caller]
fn assert_refused<B: Field>(path: &Path, phrases: &[&str]) {
    let shuffled = || Reader::<B>::open(path).unwrap().batch_size(2).shuffle(4, 1);
    let outcomes = [
        batches::<B>(path, 2),
        read::<B>(path),
        shuffled().batches().unwrap().collect(),
        shuffled().rows().unwrap().collect(),
    ];
    for outcome in outcomes {
        assert_says(&outcome.err().expect("it was read"), Shape, phrases);
    }
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = time)]
struct OldRollout {
    #[extype(shape = [time, batch @ .., 2])]
    seen: T,
    #[extype(shape = [time, batch @ ..])]
    reward: T,
}

#[test]
fn rows_that_were_time_steps_are_not_read_as_samples() -> Result<()> {
    let old = OldRollout::new(counting(0, &[2, 2, 2]), counting(0, &[2, 2]))?;
    let file = NamedTempFile::new()?;
    write_batches(
        file.path(),
        &Columns::for_batches(&old.spec())?,
        std::slice::from_ref(&old),
    );
    assert_refused::<Rollout>(
        file.path(),
        &["Rollout.seen", "cut from axis 1", "its rows on axis 0"],
    );
    assert_eq!(
        batches::<OldRollout>(file.path(), 2)?,
        std::slice::from_ref(&old)
    );

    #[derive(Clone, Debug, ExtensionType)]
    #[extype(rows = time)]
    struct ByTime {
        #[extype(shape = [time, batch @ ..])]
        reward: T,
    }
    assert_eq!(batches::<ByTime>(file.path(), 2)?[0].reward(), old.reward());

    let new = Rollout::new(old.seen().clone(), old.reward().clone())?;
    write_batches(file.path(), &Columns::declared()?, &[new]);
    assert_refused::<OldRollout>(file.path(), &["cut from axis 0", "its rows on axis 1"]);
    assert_refused::<ByTime>(file.path(), &["its rows on axis 1"]);
    Ok(())
}

#[test]
fn the_first_releases_crossed_batches_are_not_transposed() {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(rows = batch)]
    struct Step {
        #[extype(shape = [batch @ ..])]
        reward: T,
        #[extype(shape = [layers, batch @ ..])]
        h: T,
    }
    assert_refused::<Step>(
        &fixture("crossed-v1.parquet"),
        &["Step.h", "its rows on axis 0"],
    );
}

#[test]
fn a_tensor_that_was_cut_is_not_read_as_shared() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Losses {
        logits: T,
        loss: Tensor<f32>,
    }
    let old = Losses::new(counting(0, &[2, 2]), [0.5, 0.5].into())?;
    let file = NamedTempFile::new()?;
    let columns = Columns::for_batches(&old.spec())?;
    write_batches(file.path(), &columns, std::slice::from_ref(&old));
    assert_refused::<Output>(file.path(), &["Output.loss", "no axis"]);

    let new = Output::new(old.logits().clone(), Tensor::scalar(0.5))?;
    assert_eq!(
        arrow::batch_from_record_batch::<Losses>(&arrow::batch_to_record_batch(&new)?)?,
        old
    );
    Ok(())
}

#[test]
fn a_vec_that_every_row_held_whole_is_not_read_as_entries() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Old {
        seed: T,
        #[extype(shared)]
        ids: Vec<String>,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct WithLen {
        #[extype(shape = [batch @ ..])]
        seed: T,
        #[extype(len = batch)]
        ids: Vec<String>,
    }
    let old = Old::new(counting(0, &[2]), vec!["a".into(), "b".into()])?;
    let file = NamedTempFile::new()?;
    write_batches(file.path(), &Columns::for_batches(&old.spec())?, &[old]);
    assert_refused::<WithLen>(file.path(), &["WithLen.ids"]);
    Ok(())
}

#[test]
fn another_tools_rows_go_where_the_type_has_them() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Sample {
        seen: T,
        reward: T,
    }
    let rollout = Rollout::new(counting(0, &[3, 3, 2]), counting(0, &[3, 3]))?;
    let samples = batch::unstack(&rollout).map(|item| {
        let item = item?;
        Sample::new(item.seen().clone(), item.reward().clone())
    });
    let (schema, columns, _) =
        arrow::to_record_batch(&samples.collect::<Result<Vec<_>>>()?)?.into_parts();
    let theirs = RecordBatch::try_new(
        (*schema).clone().with_metadata(HashMap::new()).into(),
        columns,
    )
    .unwrap();
    assert_eq!(arrow::batch_from_record_batch::<Rollout>(&theirs)?, rollout);
    Ok(())
}

#[test]
fn the_stored_file_with_declared_rows_opens() -> Result<()> {
    let path = fixture("declared-rows-v1.parquet");
    assert_eq!(batches::<Transition>(&path, 3)?, [transitions(3, 3)]);
    Ok(())
}
