//! The dims that the tensors at one place are padded to, and on which side.

use smallvec::SmallVec;

use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::brief;
use crate::batch::many::disagreement;
use crate::spec::{DimCursor, DimMap, Relation};
use crate::tensor::{DimVec, Pad, Sides, show_dims};

impl Pad {
    /// The padded size of `axis`, which follows from the padded dim by `relation`.
    fn size(self, items: &[DimVec], axis: usize, relation: Relation) -> Result<usize> {
        let lengths = items.iter().map(|dims| relation.dim_from(dims[axis]));
        if let Some(length) = self.length
            && let Some((index, size)) =
                lengths.clone().enumerate().find(|&(_, size)| size > length)
        {
            bail!(
                Shape,
                "item {index} has {size} on axis {axis}, but the length to pad to is {length}; \
                 `batch::slice_along` truncates"
            );
        }
        Ok(relation.size_from(self.size_from(lengths.max().unwrap_or(0))))
    }
}

/// Which dims a padder pads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct PadRules {
    pub(super) by_name: Vec<(String, Pad)>,
    /// For each other axis.
    pub(super) others: Option<Pad>,
}

/// For each axis of a tensor: how it is padded, and how it follows from the dim that is.
pub(super) type AxisPads = SmallVec<[Option<(Pad, Relation)>; 4]>;

impl PadRules {
    pub(super) fn check(&self, map: &DimMap) -> Result<()> {
        for (position, (name, pad)) in self.by_name.iter().enumerate() {
            pad.check()?;
            if self.by_name[..position]
                .iter()
                .any(|(earlier, _)| earlier == name)
            {
                bail!(
                    Invalid,
                    "expected one `pad` for `{}`, found two",
                    brief(name)
                );
            }
            map.check_name(name)?;
        }
        self.others.map_or(Ok(()), Pad::check)
    }

    /// How a tensor of this rank is padded. If it is a batch, its `row_axis` is not.
    pub(super) fn for_axes(
        &self,
        at: DimCursor<'_>,
        rank: usize,
        row_axis: Option<usize>,
    ) -> Result<AxisPads> {
        let mut pads: AxisPads = smallvec::smallvec![None; rank];
        for (name, pad) in &self.by_name {
            for (axis, relation) in at.axes_following(name, rank)? {
                if Some(axis) == row_axis {
                    bail!(
                        Invalid,
                        "`{}` cannot be padded, as it is the rows that are joined",
                        brief(name)
                    );
                }
                if pads[axis].replace((*pad, relation)).is_some() {
                    bail!(
                        Invalid,
                        "expected one `pad` for axis {axis}, found it under two names"
                    );
                }
            }
        }
        let Some(pad) = self.others else {
            return Ok(pads);
        };
        for (axis, own) in pads
            .iter_mut()
            .enumerate()
            .filter(|(axis, _)| Some(*axis) != row_axis)
        {
            let size = at.axis_sizes(rank).find(|&(declared, _)| declared == axis);
            let relation = size.map_or(Some(Relation::Same), |(_, size)| size.on_any_dim());
            *own = own.or(relation
                .filter(|relation| *relation != Relation::Other)
                .map(|relation| (pad, relation)));
        }
        Ok(pads)
    }

    /// Fails if a dim that `pad` names is on something that cannot be padded, which `what` describes.
    pub(super) fn refuse_names(&self, what: &str, at: DimCursor<'_>) -> Result<()> {
        match self.by_name.iter().find(|(name, _)| at.has_name(name)) {
            Some((name, _)) => bail!(
                Invalid,
                "`{}` cannot be padded, as {what} has it",
                brief(name)
            ),
            None => Ok(()),
        }
    }
}

/// The dims that each item is padded to, and on which sides. A `row_axis` is left at its largest.
pub(super) fn padded_dims(
    at: DimCursor<'_>,
    pads: &AxisPads,
    items: &[DimVec],
    row_axis: Option<usize>,
) -> Result<(DimVec, Sides)> {
    if let Some(index) = items.iter().position(|dims| dims.len() != pads.len()) {
        return Err(uneven(items, index).hint("padding needs one rank"));
    }
    let mut dims: SmallVec<[usize; 4]> = SmallVec::from_slice(&items[0]);
    if let Some(axis) = row_axis {
        dims[axis] = items.iter().map(|own| own[axis]).max().unwrap_or(0);
    }
    let mut sides = Sides::default();
    for (axis, how) in pads
        .iter()
        .enumerate()
        .filter(|(axis, _)| Some(*axis) != row_axis)
    {
        if let Some((pad, relation)) = *how {
            dims[axis] = pad.size(items, axis, relation)?;
            if pad.in_front {
                sides.put_in_front(axis);
            }
        } else if let Some(index) = items.iter().position(|own| own[axis] != dims[axis]) {
            return Err(uneven(items, index).hint(how_to_pad(at, axis, pads.len())));
        }
    }
    Ok((DimVec::new(&dims), sides))
}

#[cold]
fn uneven(items: &[DimVec], index: usize) -> Error {
    let found = format!("shape {}", show_dims(&items[index]));
    disagreement(ErrorKind::Shape, index, found, show_dims(&items[0]))
}

#[cold]
fn how_to_pad(at: DimCursor<'_>, axis: usize, rank: usize) -> String {
    let size = at
        .axis_sizes(rank)
        .find(|&(own, _)| own == axis)
        .map(|(_, size)| size);
    match size.and_then(|size| size.names().next()) {
        _ if size.is_some_and(|size| size.on_any_dim() == Some(Relation::Other)) => format!(
            "axis {axis} is computed from other dims, so nothing says where its padding goes; give each of them \
             an axis of its own"
        ),
        Some((name, _)) if at.row_axis(rank).is_ok_and(|rows| rows == Some(axis)) => {
            format!(
                "`{name}` is the rows, so these are batches; join them with the padder's `concat`"
            )
        }
        Some((name, _)) => format!("to pad axis {axis}, add `.pad({name:?}, Pad::right())`"),
        None => format!(
            "to pad axis {axis}, name it in the field's `shape` and give that name to `pad`, or add \
             `.pad_all(Pad::right())`"
        ),
    }
}
