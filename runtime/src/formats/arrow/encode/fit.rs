//! Whether columns can hold a value. It is asked first, so that a refusal writes nothing.

use super::style::{Style, check_dims_are_kept};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::scalar::StaticRef;
use crate::field::{LeafRef, Node, Order, Step, wrong_shape};
use crate::formats::arrow::elements::small;
use crate::formats::arrow::plan::{Column, TensorColumn};
use crate::spec::{Layout, TensorShape};
use crate::tensor::{DimVec, wrong_dtype};

/// Roughly the bytes that the value takes in its columns. A `batched` value has an axis of rows.
pub(crate) fn fit(column: &Column, node: Node<'_>, batched: bool, style: Style) -> Result<usize> {
    let mut bytes = size_of::<u64>();
    match (column, node) {
        (Column::Wrapped(member), _) => return fit(&member.column, node, batched, style),
        (Column::Tensor(column), Node::Leaf(leaf)) => {
            return fit_tensor(column, leaf, batched, style);
        }
        (_, Node::Static(_, StaticRef::Str(text))) => bytes += text.len(),
        (_, Node::Static(_, value @ StaticRef::Opaque(..))) if value != StaticRef::Default => {
            bail!(
                Unsupported,
                "expected an opaque field to equal its default, found {}",
                node.title()
            )
        }
        (Column::Shape(axis), Node::Shape(shape)) => {
            drop(stored_dims(shape, batched && !axis.is_whole())?)
        }
        _ => {}
    }
    node.try_children(Order::ByKey, |step, child| {
        let inner = match (column, step) {
            (Column::Struct(group), Step::Field(_, index)) => &group.members[index].column,
            (Column::Union(variants), Step::Field(record, index)) => {
                &variants[record.variant].column.members()[index].column
            }
            (
                Column::List { item: inner, .. } | Column::Map(_, inner) | Column::Option(inner),
                _,
            ) => inner,
            _ => bail!(
                Structure,
                "expected a value of the columns' type, found {}",
                node.title()
            ),
        };
        bytes = bytes
            .saturating_add(fit(inner, child, batched, style).map_err(|error| step.locate(error))?);
        Ok(())
    })?;
    Ok(bytes)
}

fn fit_tensor(
    column: &TensorColumn,
    leaf: LeafRef<'_>,
    batched: bool,
    style: Style,
) -> Result<usize> {
    if let Some(dtype) = column.dtype.filter(|&dtype| dtype != leaf.dtype()) {
        return Err(wrong_dtype(dtype, leaf.dtype()));
    }
    let all_dims = leaf.dims();
    let row_axis = if batched {
        column.axis.in_rank(all_dims.len())?
    } else {
        None
    };
    let dims = row_axis.map_or_else(
        || DimVec::new(&all_dims),
        |axis| DimVec::remove(&all_dims, axis),
    );
    let dims = &*dims;
    let fits = match leaf.layout() {
        Layout::Dense => column.row_shape.admits(dims),
        Layout::Sparse => column.shape.admits(dims),
        Layout::Ragged(found) => {
            let rank = column.ragged_rank();
            let (expected, found) = (
                rank + usize::from(row_axis.is_some()),
                found.unwrap_or_default(),
            );
            if found != expected {
                return Err(Error::mismatch(
                    ErrorKind::Shape,
                    format_args!("ragged rank {expected}"),
                    found,
                ));
            }
            dims.len() == column.row_shape.len()
                && (rank + 1..dims.len())
                    .all(|axis| column.row_shape.size(axis) == Some(dims[axis]))
        }
    };
    if !fits {
        return Err(wrong_shape(&column.row_shape, &TensorShape::of_dims(dims)));
    }
    if leaf.layout() == Layout::Dense {
        dims.iter().try_for_each(|&size| small(size).map(drop))?;
        // A batch of no rows stores nothing.
        let has_rows = row_axis.is_none_or(|axis| all_dims[axis] > 0);
        if style == Style::Portable && has_rows {
            check_dims_are_kept(column, dims)?;
        }
    }
    let dense = leaf.dense_part();
    let count = dense.with_dims(|dims| dims.iter().product::<usize>());
    let texts = dense.host.and_then(|host| host.elements::<String>());
    let text: usize = texts.unwrap_or_default().iter().map(String::len).sum();
    Ok(count
        .saturating_mul(style.stored(leaf.dtype()).stride())
        .saturating_add(text))
}

/// The sizes that a row stores for a shape field; `None` for unknown rank.
pub(super) fn stored_dims(shape: &TensorShape, batched: bool) -> Result<Option<Vec<Option<i64>>>> {
    let shape = &if batched {
        shape.unbatched()?
    } else {
        shape.clone()
    };
    let sizes = shape.dims().map(|dims| {
        dims.into_iter()
            .map(|size| size.map(i64::try_from).transpose())
            .collect::<Result<Vec<_>, _>>()
    });
    match sizes.transpose() {
        Ok(sizes) if !shape.has_names() && (sizes.is_some() || shape.len() == 0) => Ok(sizes),
        _ => bail!(
            Unsupported,
            "expected `[..]`, or a shape of 63-bit sizes and `_`, found {shape}"
        ),
    }
}
