//! The entries of one column that make up a value: one for a row, one from each row for a batch.

use std::cell::Cell;
use std::fmt::Display;
use std::ops::Range;

use arrow_buffer::NullBuffer;
use smallvec::SmallVec;

use crate::base::error::{Error, ErrorKind, Result, bail};

/// One run, except for the items of a batch's lists, which lie apart.
pub(super) type Runs = SmallVec<[Range<usize>; 1]>;

#[derive(Clone)]
pub(super) struct ColumnEntries<'a> {
    pub(super) runs: Runs,
    pub(super) batched: bool,
    /// The row of the batch that differs from those before it, once there is such an error.
    pub(super) odd_row: &'a Cell<Option<usize>>,
}

impl ColumnEntries<'_> {
    /// Those of another column, one for each row.
    pub(super) fn at(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        let mut runs = Runs::new();
        for index in indices {
            match runs.last_mut() {
                Some(run) if run.end == index => run.end += 1,
                _ => runs.push(index..index + 1),
            }
        }
        Self { runs, ..*self }
    }

    pub(super) fn indices(&self) -> impl Iterator<Item = usize> + Clone {
        indices(&self.runs)
    }

    pub(super) fn count(&self) -> usize {
        count(&self.runs)
    }

    /// What every row says, or `None` without rows.
    pub(super) fn agreed<V: PartialEq>(
        &self,
        kind: ErrorKind,
        read: impl Fn(usize) -> Result<V>,
        show: impl Fn(&V) -> String,
    ) -> Result<Option<V>> {
        let mut indices = self.indices().enumerate();
        let Some(first) = indices.next().map(|(_, index)| read(index)).transpose()? else {
            return Ok(None);
        };
        for (row, index) in indices {
            let other = read(index)?;
            if other != first {
                return Err(self.differs(row, kind, show(&first), show(&other)));
            }
        }
        Ok(Some(first))
    }

    #[cold]
    pub(super) fn differs(
        &self,
        row: usize,
        kind: ErrorKind,
        first: impl Display,
        found: impl Display,
    ) -> Error {
        self.odd_row.set(Some(row));
        let advice = match kind {
            ErrorKind::Shape => "pad them with `Reader::padded`, or ",
            ErrorKind::Static => "make the field a tensor, or ",
            _ => "",
        };
        Error::new(
            kind,
            format_args!(
                "expected {first}, as in the first row of the batch, found {found}; {advice}read rows one by one \
                 where they differ"
            ),
        )
    }
}

pub(super) fn indices(runs: &[Range<usize>]) -> impl Iterator<Item = usize> + Clone {
    runs.iter().cloned().flatten()
}

pub(super) fn count(runs: &[Range<usize>]) -> usize {
    runs.iter().map(Range::len).sum()
}

#[cold]
pub(super) fn no_rows() -> Error {
    Error::new(
        ErrorKind::Invalid,
        "a batch of no rows does not hold this value; read it as rows",
    )
}

/// How many entries of `runs` are null.
#[inline]
pub(super) fn count_nulls(nulls: &Option<NullBuffer>, runs: &[Range<usize>]) -> usize {
    let Some(nulls) = nulls else { return 0 };
    runs.iter()
        .map(|run| nulls.slice(run.start, run.len()).null_count())
        .sum()
}

#[inline]
pub(super) fn no_nulls(nulls: &Option<NullBuffer>, runs: &[Range<usize>]) -> Result<()> {
    if count_nulls(nulls, runs) > 0 {
        bail!(Structure, "expected a value, found null");
    }
    Ok(())
}
