//! Which axis of a batch's tensor a column's rows are cut from, as the type's [`DimCursor`] says.
//!
//! Rows cut from axis 1 of `[time, batch, d]` look just like rows cut from its axis 0. So a column
//! of ours says in its metadata where they came from, unless that is axis 0, and a reader's type
//! must agree.

use std::ops::Range;

use arrow_schema::Field;

use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::brief;
use crate::spec::{DimCursor, TensorShape};
use crate::tensor::DynTensor;

const KEY: &str = "extype.row_axis";
const NO_AXIS: &str = "none";

/// What the specs that columns are planned from describe.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Described {
    /// A value, which is stored as one row.
    Row,
    Batch,
    /// One row of a batch. Where the rows have a plain name, that is a batch too.
    RowOfBatch,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowAxis {
    At(usize),
    /// After a `..`; the last axis is 1.
    FromEnd(usize),
    /// It is `shared`, or lies in an entry of a `Vec` that is the rows. A row holds all of it.
    Nowhere {
        is_in_entry: bool,
    },
    /// Each value is stored whole, as one row, though it is a batch: its rows have a plain name, as
    /// in `[batch, 3]`.
    Uncut,
}

impl RowAxis {
    pub(super) const FIRST: Self = Self::At(0);

    pub(super) fn of(at: DimCursor<'_>, is_in_entry: bool, subject: Described) -> Result<Self> {
        let nowhere = Self::Nowhere { is_in_entry };
        let pattern = match (at.stack_axis(), at.pattern()) {
            (Ok(axis), _) => return Ok(axis.map_or(nowhere, Self::At)),
            (Err(_), Some((pattern, _))) if subject != Described::Row => pattern,
            (Err(_), _) => return Ok(Self::Uncut),
        };
        let rank = pattern.axes.len();
        Ok(match at.row_axis(rank)? {
            Some(axis) if pattern.rest.is_some_and(|rest| rest.position <= axis) => {
                Self::FromEnd(rank - axis)
            }
            axis => axis.map_or(nowhere, Self::At),
        })
    }

    pub(super) fn is_whole(self) -> bool {
        matches!(self, Self::Nowhere { .. })
    }

    /// The axis in a batch's tensor of this rank.
    pub(super) fn in_rank(self, rank: usize) -> Result<Option<usize>> {
        match self {
            Self::Nowhere { .. } => Ok(None),
            Self::At(axis) if axis < rank => Ok(Some(axis)),
            Self::FromEnd(count) if count <= rank => Ok(Some(rank - count)),
            Self::At(_) | Self::FromEnd(_) => {
                bail!(
                    Shape,
                    "expected the rows on {}, found rank {rank}",
                    describe(self.mark().as_deref())
                )
            }
            Self::Uncut => bail!(
                Shape,
                "these columns hold a whole value in each row, as its rows have a plain name; \
                 make them with `Columns::for_batches`"
            ),
        }
    }

    /// The shape of one row of a batch's tensor.
    pub(super) fn remove_from(self, shape: &TensorShape) -> Result<TensorShape> {
        match (self, shape.rank()) {
            (Self::FIRST, _) => shape.unbatched(),
            (Self::Nowhere { .. }, _) => Ok(shape.clone()),
            (_, None) => Ok(TensorShape::unknown()),
            (_, Some(rank)) => {
                let mut axes = shape.axes();
                if let Some(axis) = self.in_rank(rank)? {
                    axes.dims.remove(axis);
                }
                Ok(axes.finish())
            }
        }
    }

    /// A batch's tensor, from one that has its rows first.
    pub(super) fn put_in_place(self, rows_first: DynTensor) -> Result<DynTensor> {
        let axis = self.in_rank(rows_first.dims().len())?.unwrap_or(0);
        swap_groups(rows_first, 1, axis + 1)
    }

    fn mark(self) -> Option<String> {
        match self {
            Self::FIRST | Self::Uncut => None,
            Self::At(axis) => Some(axis.to_string()),
            Self::FromEnd(count) => Some(format!("-{count}")),
            Self::Nowhere { .. } => Some(NO_AXIS.into()),
        }
    }

    pub(super) fn write_on(self, field: &mut Field) {
        field
            .metadata_mut()
            .extend(self.mark().map(|mark| (KEY.to_owned(), mark)));
    }

    /// Fails if the column's rows were cut otherwise. Another tool's rows are simply rows.
    pub(super) fn check(self, field: &Field, is_ours: bool) -> Result<()> {
        let own = self.mark();
        let stored = field.metadata().get(KEY).map(String::as_str);
        match (own.as_deref(), stored) {
            (own, stored) if own == stored => Ok(()),
            (_, None) if !is_ours => Ok(()),
            // A copy in each row is a tensor of each row, too.
            (None, Some(NO_AXIS)) => Ok(()),
            // An entry belongs to its row however it was written, and the `len` is checked.
            (_, None) if self == (Self::Nowhere { is_in_entry: true }) => Ok(()),
            (own, stored) => {
                let expected = format!("rows that were cut from {}", describe(own));
                let found = format!(
                    "a column that was written with its rows on {}",
                    describe(stored)
                );
                let advice = match self {
                    Self::Uncut => "read it as batches of the type that wrote it",
                    _ => "read it with the `rows`, `shared` and `len` that the type had then",
                };
                Err(Error::mismatch(ErrorKind::Shape, expected, found).hint(advice))
            }
        }
    }
}

fn describe(mark: Option<&str>) -> String {
    match mark {
        Some(NO_AXIS) => "no axis".into(),
        axis => format!("axis {}", brief(axis.unwrap_or("0"))),
    }
}

/// The tensor with `axis` in front.
pub(super) fn rows_first(tensor: DynTensor, axis: usize) -> Result<DynTensor> {
    swap_groups(tensor, axis, axis + 1)
}

/// The axes `..middle` and `middle..end` change places.
fn swap_groups(tensor: DynTensor, middle: usize, end: usize) -> Result<DynTensor> {
    if middle == 0 || middle == end {
        return Ok(tensor);
    }
    let mut dims = tensor.dims().to_vec();
    dims[..end].rotate_left(middle);
    let count = |axes: Range<usize>| tensor.dims()[axes].iter().product();
    let groups = [count(0..middle), count(middle..end), count(end..dims.len())];
    tensor.with_dims(&groups)?.swap_axes(0, 1)?.with_dims(&dims)
}
