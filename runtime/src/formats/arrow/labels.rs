//! The `dim_names` of a tensor column. They are labels: a type need not have them, but may not have
//! the same ones on other axes.

use super::metadata::TensorType;
use super::row_axis::RowAxis;
use crate::base::error::{Result, bail};
use crate::base::text::{brief, list};
use crate::spec::{TensorShape, misplaced_name};

/// The names that a pattern or a row spec gives to a tensor's axes.
pub(super) struct DimLabels {
    shape: TensorShape,
    /// Where `shape` has the rows' axis, if it has one.
    rows: Option<RowAxis>,
}

impl DimLabels {
    pub(super) fn new(shape: TensorShape, rows: Option<RowAxis>) -> Self {
        Self { shape, rows }
    }

    /// `lists` is the number of a row's axes that come before those of the tensor type.
    pub(super) fn check(&self, lists: usize, stored: &TensorType) -> Result<()> {
        let Some(names) = stored.logical_names() else {
            return Ok(());
        };
        let mut theirs = vec![""; lists];
        theirs.extend(&names);
        if let Some(Ok(Some(axis))) = self.rows.map(|rows| rows.in_rank(theirs.len() + 1)) {
            theirs.insert(axis, "");
        }
        // Another rank is reported for each row.
        if let Some(((_, name), _)) = misplaced_name(&self.shape.named_axes(theirs.len()), &theirs)
        {
            bail!(
                Shape,
                "expected `{name}` where the shape {} has it, found a column whose axes are \
                     named [{}]; put the names in the column's order, or use others",
                self.shape,
                brief(list(&names))
            );
        }
        Ok(())
    }
}
