//! Tensors that store a shape in each row, beside a flat list of elements.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;

use super::arrays::{Plain, ShapeLists};
use super::entries::{ColumnEntries, no_nulls};
use super::lists::{DimList, Lists, LocatedTensor, check_length};
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::formats::arrow::metadata::TensorType;
use crate::formats::arrow::nested::Offsets;
use crate::formats::arrow::plan::declared_size;
use crate::spec::TensorShape;
use crate::tensor::{DimVec, check_rank, show_dims};

pub(super) struct VariableTensors {
    pub(super) data: Lists,
    shapes: ShapeLists,
    pub(super) ty: TensorType,
}

impl VariableTensors {
    pub(super) fn bind(plain: &Plain, dtype: Option<DType>) -> Result<Self> {
        let data = Lists::bind(&plain.child("data")?, dtype)?;
        let shapes = ShapeLists::new(plain.child("shape")?)?;
        if data.levels.len() != 1 || data.block.shape.is_some() {
            return Err(
                plain.unexpected(ErrorKind::Structure, "a tensor whose data is a flat list")
            );
        }
        Ok(Self {
            data,
            shapes,
            ty: TensorType::of(&plain.field)?,
        })
    }

    pub(super) fn locate(
        &self,
        rows: &ColumnEntries<'_>,
        hint: &TensorShape,
    ) -> Result<LocatedTensor<'_>> {
        let mut runs = rows.runs.clone();
        no_nulls(&self.shapes.lists.nulls, &runs)?;
        self.data.descend(0, &mut runs)?;
        let Some(mut dims) = self.agreed_dims(rows)? else {
            let dims = DimList::from_slice(&self.dims_of_no_rows(hint)?);
            return Ok(self.data.located(runs, dims, None));
        };
        let permutation = self.ty.permutation.as_deref();
        if let Some(axes) = permutation.filter(|axes| axes.len() != dims.len()) {
            bail!(
                Format,
                "expected a permutation of {} axes, found one of {}",
                dims.len(),
                axes.len()
            );
        }
        if rows.batched {
            dims.insert(0, rows.count());
        }
        Ok(self.data.located(runs, dims, permutation))
    }

    /// The stored dims that all the rows have, or `None` without rows.
    fn agreed_dims(&self, rows: &ColumnEntries<'_>) -> Result<Option<DimList>> {
        let length = |index| self.data.levels[0].0.at(index).len();
        let stored = |index| {
            let dims: Option<DimList> = self.shapes.sizes(index)?.into_iter().collect();
            let dims = dims.ok_or_else(|| Error::mismatch(ErrorKind::Shape, "a size", "null"))?;
            check_length(&dims, length(index)).map(|()| dims)
        };
        // Rows that are stored alike need only the first one decoded.
        if let Some(first) = rows.indices().next()
            && let Some(sizes) = self.shapes.sizes.array.as_primitive_opt::<Int32Type>()
            && sizes.null_count() == 0
        {
            let shape = |index| &sizes.values()[self.shapes.offsets.at(index)];
            let (first_shape, first_length) = (shape(first), length(first));
            if rows
                .indices()
                .all(|at| length(at) == first_length && shape(at).iter().eq(first_shape))
            {
                return stored(first).map(Some);
            }
        }
        rows.agreed(ErrorKind::Shape, stored, |dims| {
            format!("shape {}", show_dims(dims))
        })
    }

    /// Only the column's type and the declaration know any sizes then.
    fn dims_of_no_rows(&self, hint: &TensorShape) -> Result<DimVec> {
        let rank = match self.shapes.offsets {
            Offsets::Fixed(rank) => rank,
            _ => hint.len(),
        };
        check_rank(rank)?;
        let uniform = |axis: usize| {
            let stored = self
                .ty
                .permutation
                .as_ref()
                .map_or(Some(&axis), |axes| axes.get(axis))?;
            *self.ty.uniform.as_ref()?.get(*stored)?
        };
        let size = |axis| {
            uniform(axis)
                .or(declared_size(hint, axis, rank))
                .unwrap_or(0)
        };
        Ok(DimVec::prepend(0, &DimVec::from_fn(rank, size)))
    }
}
