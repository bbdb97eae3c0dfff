//! The tensors and statics of a build.

use std::collections::BTreeSet;

use super::elements::{draw, word};
use super::names::AxisPlan;
use super::place::{SamplePlace, SampleSource};
use super::sizes::Formula;
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::base::scalar::{Integer, OwnedStatic, Static, StaticRef, StaticType};
use crate::field::{OwnedLeaf, lost_step};
use crate::spec::Layout;
use crate::tensor::{DimVec, DynTensor, Output, Tensor, element_count, reserve, unravel};

impl SampleSource<'_, '_> {
    pub(super) fn axes(
        &mut self,
        at: &SamplePlace,
        fixed_rank: Option<usize>,
        is_ragged: bool,
    ) -> Result<Vec<AxisPlan>> {
        let pattern = at
            .reach
            .as_ref()
            .and_then(|reach| Some((&*reach.owner, reach.declared.pattern.as_ref()?)));
        let axes = match pattern {
            Some(pattern) => self.axes_under(at, pattern, fixed_rank, is_ragged)?,
            None => {
                let ranks = if self.attempt.is_unusual {
                    0..=3
                } else {
                    1..=2
                };
                let rank =
                    fixed_rank.unwrap_or_else(|| self.choice(at, "rank").within(ranks) as usize);
                Vec::from_iter((0..rank).map(|axis| match axis {
                    1.. if is_ragged => AxisPlan::Ragged(format!("{}@{axis}", at.path).into()),
                    _ => AxisPlan::Uniform(self.unnamed_size(at, axis)),
                }))
            }
        };
        self.set_axes_apart(&axes);
        let cannot_stack = fixed_rank.is_some() || at.dims.stack_axis().is_err();
        if self.attempt.padder.is_some() && cannot_stack {
            for axis in at.dims.row_axes(axes.len())? {
                if let AxisPlan::Uniform(rows) = &axes[axis] {
                    self.require_equal(rows, 1, &"one row in each item".into());
                }
            }
        }
        Ok(axes)
    }

    fn elements(&mut self, at: &SamplePlace, dtype: DType, dims: &[usize]) -> Result<DynTensor> {
        let (interval, wished) = (self.interval(at, None)?, self.wished_value(at));
        match wished {
            _ if self.is_draft => DynTensor::zeros(dtype, dims),
            Some(value) => {
                let mut output = Output::new(dtype, DimVec::new(dims))?;
                output.fill(
                    &DynTensor::padding(dtype, Some(value.as_ref()))?,
                    element_count(dims)?,
                );
                output.finish()
            }
            None => draw(
                dtype,
                dims,
                &interval,
                &mut self.contents(at, !at.is_shared),
            ),
        }
    }

    /// The tensors of a leaf, in the order of `Layout::parts`.
    pub(super) fn tensors(
        &mut self,
        at: &SamplePlace,
        layout: Layout,
        dtype: DType,
        axes: &[AxisPlan],
    ) -> Result<OwnedLeaf> {
        let (mut dims, mut row_splits): (Vec<usize>, Vec<DynTensor>) = (Vec::new(), Vec::new());
        for axis in axes {
            match axis {
                AxisPlan::Uniform(size) => dims.push(self.attempt.variables.size(size)),
                AxisPlan::Ragged(key) => {
                    let mut random = if at.is_shared {
                        self.attempt.random
                    } else {
                        self.attempt.own_random
                    }
                    .at(key);
                    let mut splits = reserve(dims[0].saturating_add(1))?;
                    splits.push(0);
                    (0..dims[0]).for_each(|row| splits.push(splits[row] + random.below(5) as i64));
                    dims[0] = splits[dims[0]] as usize;
                    row_splits.push(Tensor::from(splits).into());
                }
            }
        }
        Ok(match layout {
            Layout::Dense => OwnedLeaf::Host(self.elements(at, dtype, &dims)?),
            Layout::Ragged(_) => OwnedLeaf::Parts(
                [self.elements(at, dtype, &dims)?]
                    .into_iter()
                    .chain(row_splits)
                    .collect(),
            ),
            Layout::Sparse => {
                let (all, mut random) = (
                    element_count(&dims)?,
                    self.contents(at, !at.is_shared).at("entries"),
                );
                let positions = BTreeSet::from_iter((0..all.min(5)).map(|_| random.below(all)));
                let indices = positions
                    .iter()
                    .flat_map(|&position| unravel(position, &dims));
                let indices = Tensor::from_vec(
                    indices.map(|at| at as i64).collect(),
                    [positions.len(), dims.len()],
                )?;
                let dense_shape = Tensor::from_iter(dims.iter().map(|&size| size as i64));
                OwnedLeaf::Parts(vec![
                    indices.into(),
                    self.elements(at, dtype, &[positions.len()])?,
                    dense_shape.into(),
                ])
            }
        })
    }

    /// It is a variable, since a size or a bound may read it.
    fn integer(
        &mut self,
        at: &SamplePlace,
        ty: StaticType,
        wished: Option<i128>,
    ) -> Result<OwnedStatic> {
        let start = wished.unwrap_or_else(|| self.contents(at, false).within(2..=5));
        self.has_learned |= self.attempt.variables.find(&at.path).is_none();
        let variable = self.attempt.variables.find_or_add(&at.path, start);
        if let Some(wished) = wished {
            self.require_equal(
                &variable,
                wished,
                &format!("`set({:?}, {wished})`", at.path).into(),
            );
        }
        let (least, greatest) = ty.integer_range().ok_or_else(lost_step)?;
        let origin = format!("the type `{}` of `{}`", ty.name(), at.path).into();
        self.require(&Formula::Number(least), &variable, &origin);
        self.require(
            &variable,
            &Formula::Number(greatest.try_into().unwrap_or(i128::MAX)),
            &origin,
        );
        self.interval(at, Some(&variable))?;
        Ok(StaticRef::Int(Integer::signed(
            self.attempt.variables.value(&variable).unwrap_or(0),
        ))
        .into_owned())
    }

    pub(super) fn static_value(&mut self, at: &SamplePlace, ty: StaticType) -> Result<OwnedStatic> {
        let wished = self
            .wished_value(at)
            .map(|value| Static::of(value.as_ref()).convert(ty))
            .transpose()?;
        let mut random = self.contents(at, at.is_entry && !at.is_shared);
        let mut float = |dtype| {
            let drawn = draw(dtype, &[], &self.interval(at, None)?, &mut random)?;
            Static::from_tensor(&drawn)
                .and_then(Static::to_owned_static)
                .ok_or_else(lost_step)
        };
        Ok(match (wished, ty) {
            (Some(Static::Int(wished)), _) => return self.integer(at, ty, Some(wished)),
            (Some(wished), _) => return wished.to_owned_static().ok_or_else(lost_step),
            (_, StaticType::F32) => return float(DType::F32),
            (_, StaticType::F64) => return float(DType::F64),
            (_, StaticType::String) => return Ok(StaticRef::Str(&word(&mut random)).into_owned()),
            (_, StaticType::Unit) => StaticRef::Unit,
            (_, StaticType::Bool) => StaticRef::Bool(random.coin()),
            (_, StaticType::Char) => StaticRef::Char(char::from(b'a' + random.below(26) as u8)),
            (_, StaticType::DType) => StaticRef::DType(DType::F32),
            (_, StaticType::Opaque) => bail!(
                Unsupported,
                "an opaque field can be sampled only as its `default`, and it has none"
            ),
            _ => return self.integer(at, ty, None),
        }
        .into_owned())
    }
}
