//! Casting a column's elements, unless that changes what they mean.

use std::sync::OnceLock;

use crate::base::dtype::{DType, Number};
use crate::base::error::{Result, bail};
use crate::tensor::DynTensor;

/// The cast of one column of one record batch.
pub(super) struct ColumnCast {
    pub(super) dtype: DType,
    /// Whether the column as a whole would lose its meaning. One row cannot tell: a price may
    /// happen to be whole, and one probability among many to be tiny.
    is_lossy: OnceLock<bool>,
}

impl ColumnCast {
    pub(super) fn to(dtype: DType) -> Self {
        Self {
            dtype,
            is_lossy: OnceLock::new(),
        }
    }

    /// `part` has some of the elements of `column`.
    pub(super) fn apply(&self, part: &DynTensor, column: &DynTensor) -> Result<DynTensor> {
        let cast = part.cast(self.dtype)?;
        let is_lossy = || {
            column
                .cast(self.dtype)
                .and_then(|all| check_meaning(column, &all))
                .is_err()
        };
        match check_meaning(part, &cast) {
            Err(error) if !part.dtype().is_float() || *self.is_lossy.get_or_init(is_lossy) => {
                Err(error)
            }
            _ => Ok(cast),
        }
    }
}

/// Refuses whole numbers of which one has changed, and a nonzero tensor that has become all zeros.
fn check_meaning(stored: &DynTensor, cast: &DynTensor) -> Result<()> {
    let dtype = cast.dtype();
    // Other casts are exact, and so are those to a float with twice the bytes.
    if !dtype.is_float() || dtype.stride() >= 2 * stored.dtype().stride() {
        return Ok(());
    }
    let (mut before, mut after) = (Vec::new(), Vec::new());
    let (mut first_changed, mut are_whole, mut are_zeros) = (None, true, true);
    let mut start = 0;
    while start < stored.len() {
        stored.read_numbers(start, &mut before);
        cast.read_numbers(start, &mut after);
        for (index, (&old, new)) in (start..).zip(before.iter().zip(&after)) {
            let new = new.to_complex().re;
            let is_same = match old {
                Number::Int(old) => old == new as i128,
                // pandas stores integers as floats where some are missing.
                Number::Float(old) if !old.is_finite() => continue,
                Number::Float(old) => {
                    are_whole &= old.re.fract() == 0.0;
                    old.re == new
                }
            };
            are_zeros &= new == 0.0;
            if !are_whole && !are_zeros {
                return Ok(());
            }
            first_changed = first_changed.or((!is_same).then_some(index));
        }
        start += before.len();
    }
    let Some(index) = first_changed else {
        return Ok(());
    };
    let found = stored.show_element(index);
    if are_whole {
        bail!(
            DType,
            "expected whole numbers that {dtype} holds exactly, found {found} at element {index}"
        );
    }
    bail!(
        DType,
        "expected elements that are not all zero in {dtype}, found {found} and the like"
    )
}
