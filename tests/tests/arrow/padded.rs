//! Rows of uneven shape as padded batches.

use extype::arrow::Reader;
use extype::{ErrorKind, Pad, Padder, Result, Tensor, batch};
use tempfile::NamedTempFile;

use crate::types::*;

#[test]
fn uneven_rows_become_padded_batches() -> Result<()> {
    let file = NamedTempFile::new()?;
    let rows = [3, 0, 5, 1, 2].map(tokens);
    write_parquet(file.path(), &rows);
    let padded = |reader: Reader<'static, Tokens>| {
        batch::batches(reader.rows()?, 2)
            .padded(Padder::new().pad_all(Pad::right().multiple_of(2)))
            .collect::<Result<Vec<_>>>()
    };

    let batches = padded(Reader::open(file.path())?)?;
    assert_eq!(
        batches[0].0.ids(),
        &Tensor::from([[0, 1, 2, 0], [0, 0, 0, 0]])
    );
    assert_eq!(
        Vec::from_iter(batches.iter().map(|(batch, _)| batch.ids().dims())),
        [[2, 4], [2, 6], [1, 2]]
    );

    let mut back = Vec::new();
    for (batch, padding) in padded(Reader::open(file.path())?.shuffle(5, 2))? {
        back.extend(batch::unpad(&batch, &padding)?);
    }
    assert_ne!(back, rows);
    back.sort_by_key(|row| row.ids().len());
    assert_eq!(back, [0, 1, 2, 3, 5].map(tokens));
    Ok(())
}

#[test]
fn a_bad_row_fails_its_padded_batch_with_its_file_and_number() -> Result<()> {
    let file = NamedTempFile::new()?;
    write_parquet(
        file.path(),
        &[
            Some(vec![1u8]),
            Some(vec![]),
            Some(vec![2, 3]),
            None,
            Some(vec![4]),
        ],
    );
    let rows = Reader::<Tensor<u8>>::open(file.path())?.rows()?;
    let batches: Vec<_> = batch::batches(rows, 2)
        .padded(Padder::new().pad_all(Pad::right()))
        .collect();
    let [Ok(first), Err(error), Ok(last)] = &batches[..] else {
        panic!("{batches:?}")
    };
    assert_eq!(
        [&first.0, &last.0],
        [&Tensor::from([[1], [0]]), &Tensor::from([[4]])]
    );
    assert_says(
        error,
        ErrorKind::Structure,
        &[&format!("{}: row 3: ", file.path().display())],
    );
    Ok(())
}
