//! Stacking items of uneven shapes.

use std::any::Any;

use smallvec::SmallVec;

use super::Scope;
use super::carriers::Carriers;
use super::join::{Declared, Stack, stack_leaves};
use super::many::{Combine, Leaves, combine, disagreement};
use super::padding::{Padded, Padding};
use crate::error::{ErrorKind, Result, bail};
use crate::field::{CustomBatcher, Field, OwnedLeaf, Record, Step, lost_step};
use crate::path::Path;
use crate::scalar::Static;
use crate::spec::{Layout, TensorShape, Term};
use crate::tensor::{self, DimVec, DynTensor, element_count, pad_widths, show_dims};

/// Pads each tensor on the right to the largest size on every axis, then stacks the items.
///
/// The fill is the field's `pad` attribute, else zero, `false` or `""`. [`Padder`] has the options, and
/// [`unpad`](super::unpad) gives the items back.
///
/// ```
/// use extype::{ExtensionType, Tensor, batch};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Labels {
///     #[extype(pad = -100)]
///     ids: Tensor<i64>,
/// }
///
/// let items = [Labels::new([7, 8].into())?, Labels::new([9].into())?];
/// let (both, padding) = batch::pad_stack(&items)?;
/// assert_eq!(both.ids(), &Tensor::from([[7, 8], [9, -100]]));
/// assert_eq!(padding.mask("ids")?, Tensor::from([[true, true], [true, false]]));
/// assert_eq!(batch::unpad(&both, &padding)?, items);
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// As for [`stack`](super::stack), except that sizes may differ; and if a `pad` value does not fit its
/// tensor's dtype.
pub fn pad_stack<'a, T: Field>(items: impl IntoIterator<Item = &'a T>) -> Result<(T, Padding)> {
    Padder::new().stack(items)
}

/// [`pad_stack`] with options.
///
/// ```
/// use extype::{Padder, Tensor};
///
/// let rows = [Tensor::from([1, 2, 3]), Tensor::from([4])];
/// let (batch, _) = Padder::new().left().multiple_of(4).stack(&rows)?;
/// assert_eq!(batch, Tensor::from([[0, 1, 2, 3], [0, 0, 0, 4]]));
/// # Ok::<(), extype::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Padder {
    in_front: bool,
    length: Option<usize>,
    multiple: Option<usize>,
    names: Vec<String>,
}

impl Padder {
    /// Pads on the right, to the largest item.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts the padding before the elements.
    pub fn left(self) -> Self {
        Self { in_front: true, ..self }
    }

    /// Puts the padding after the elements, which is the default.
    pub fn right(self) -> Self {
        Self { in_front: false, ..self }
    }

    /// Pads to this length. A longer item is an error: nothing is cut off.
    pub fn length(self, length: usize) -> Self {
        Self { length: Some(length), ..self }
    }

    /// Rounds the padded length up to a multiple of this.
    pub fn multiple_of(self, multiple: usize) -> Self {
        Self { multiple: Some(multiple), ..self }
    }

    /// Applies `length` and `multiple_of` to the axes with this dim name; call it again for more names.
    ///
    /// Without it they apply to each tensor's first axis that its pattern does not fix. Other axes are
    /// always padded to the largest item.
    pub fn along(mut self, name: impl Into<String>) -> Self {
        self.names.push(name.into());
        self
    }

    /// Pads and stacks the items.
    ///
    /// # Errors
    ///
    /// As for [`pad_stack`]; and if an item is longer than `length`, the multiple is 0, or the type
    /// does not declare a name given to `along`.
    pub fn stack<'a, T: Field>(&self, items: impl IntoIterator<Item = &'a T>) -> Result<(T, Padding)> {
        if self.multiple == Some(0) {
            bail!(Invalid, "expected a multiple of at least 1 to pad to, found 0");
        }
        let carriers =
            self.names.iter().map(|name| Carriers::new(name, T::__describe())).collect::<Result<_>>()?;
        let place = Place { path: Path::default(), declared: Declared::default(), pad: None, carriers };
        let items: Vec<&T> = items.into_iter().collect();
        let mut operation = PadStack {
            options: self,
            padding: Padding { items: items.len(), parts: Vec::new(), positions: Default::default() },
        };
        Ok((combine(items, &mut operation, &place)?, operation.padding))
    }
}

#[derive(Clone)]
struct Place<'n> {
    path: Path,
    declared: Declared,
    pad: Option<fn() -> Static>,
    carriers: Vec<Carriers<'n>>,
}

impl Scope for Place<'_> {
    fn enter(&self, step: Step<'_>) -> Self {
        Self {
            path: self.path.clone().with(step.segment(), |path| path.clone()),
            declared: self.declared.enter(step),
            pad: if let Step::Field(record, index) = step {
                record.info.fields[record.variant][index].pad
            } else {
                self.pad
            },
            carriers: self.carriers.iter().map(|carriers| carriers.enter(step)).collect(),
        }
    }
}

impl Place<'_> {
    /// The axes that `length` and `multiple_of` apply to.
    fn sequence_axes(&self, rank: usize) -> Result<SmallVec<[usize; 2]>> {
        if !self.carriers.is_empty() {
            let axes =
                self.carriers.iter().map(|carriers| carriers.axes(rank)).collect::<Result<Vec<_>>>()?;
            return Ok(axes.into_iter().flatten().collect());
        }
        let mut terms = vec![&Term::Any; rank];
        if let Some((pattern, _)) = self.declared.0
            && let Some(spare) = pattern.spare_axes(rank)
        {
            pattern
                .axes
                .iter()
                .enumerate()
                .for_each(|(index, term)| terms[pattern.axis_of(index, spare)] = term);
        }
        let first = terms.iter().position(|term| matches!(term, Term::Any | Term::Slot(_)));
        let applies = |&axis: &usize| {
            first.is_some_and(|first| {
                axis == first || (*terms[first] != Term::Any && terms[axis] == terms[first])
            })
        };
        Ok((0..rank).filter(applies).collect())
    }
}

struct PadStack<'n> {
    options: &'n Padder,
    padding: Padding,
}

impl PadStack<'_> {
    /// The dims that every item is padded to.
    fn padded_dims(&self, place: &Place<'_>, items: &[DimVec]) -> Result<DimVec> {
        let mut padded = items[0].to_vec();
        for (index, dims) in items.iter().enumerate() {
            if dims.len() != padded.len() {
                let error = disagreement(
                    ErrorKind::Shape,
                    index,
                    format_args!("shape {}", show_dims(dims)),
                    show_dims(&items[0]),
                );
                return Err(error.hint("padding needs one rank"));
            }
            padded.iter_mut().zip(dims.iter()).for_each(|(largest, &size)| *largest = size.max(*largest));
        }
        let Padder { length, multiple, .. } = *self.options;
        for axis in
            if length.or(multiple).is_some() { place.sequence_axes(padded.len())? } else { SmallVec::new() }
        {
            if let Some(length) = length
                && let Some(index) = items.iter().position(|dims| dims[axis] > length)
            {
                let size = items[index][axis];
                bail!(
                    Shape,
                    "item {index} has {size} on axis {axis}, but the length to pad to is {length}; `batch::slice_along` truncates"
                );
            }
            let size = length.unwrap_or(padded[axis]);
            padded[axis] = size.checked_next_multiple_of(multiple.unwrap_or(1)).unwrap_or(usize::MAX);
        }
        element_count(&DimVec::prepend(items.len(), &padded))?;
        Ok(DimVec::new(&padded))
    }

    fn pad_foreign(&self, leaves: Leaves<'_, '_>, dims: &[usize], fill: &DynTensor) -> Result<OwnedLeaf> {
        let mut widths = Vec::new();
        let padded = leaves.iter().map(|leaf| {
            pad_widths(&leaf.dims(), dims, self.options.in_front, &mut widths)?;
            if *leaf.dims() == *dims {
                return Ok(None);
            }
            if let OwnedLeaf::Boxed(padded) = leaf.any.padded(&widths, fill)? {
                Ok(Some(padded))
            } else {
                Err(lost_step())
            }
        });
        let padded = padded.collect::<Result<Vec<_>>>()?;
        let items: Vec<_> = padded
            .iter()
            .zip(leaves.iter())
            .map(|(padded, leaf)| padded.as_deref().unwrap_or(leaf.any))
            .collect();
        items[0].stacked(&items)
    }
}

impl<'n> Combine for PadStack<'n> {
    type Scope = Place<'n>;

    fn leaves(&mut self, place: &Place<'n>, leaves: Leaves<'_, '_>) -> Result<OwnedLeaf> {
        place.declared.check_room()?;
        let (dtype, path) = (leaves.first.dtype(), place.path.clone());
        let items: Vec<_> = leaves.iter().map(|leaf| leaf.with_dims(DimVec::new)).collect();
        match leaves.first.layout() {
            Layout::Dense => {}
            Layout::Ragged(_) => return stack_leaves(leaves, None),
            // Stacking takes the largest dense shape, and moves no coordinate.
            Layout::Sparse => {
                let stacked = stack_leaves(leaves, None)?;
                let dims = DimVec::from_fn(items[0].len(), |axis| {
                    items.iter().map(|dims| dims[axis]).max().unwrap_or(0)
                });
                self.padding.parts.push(Padded { path, dims, items, in_front: false });
                return Ok(stacked);
            }
        }
        for (index, leaf) in leaves.iter().enumerate() {
            tensor::check_item_dtype(dtype, leaf.dtype(), index)?;
        }
        let dims = self.padded_dims(place, &items)?;
        let fill = DynTensor::padding(dtype, place.pad.map(|pad| pad()).as_ref().map(Static::as_ref))?;
        let stacked = match leaves.hosts() {
            Some(hosts) => OwnedLeaf::Host(tensor::pad_stack(hosts, &dims, self.options.in_front, &fill)?),
            None => self.pad_foreign(leaves, &dims, &fill)?,
        };
        self.padding.parts.push(Padded { path, dims, items, in_front: self.options.in_front });
        Ok(stacked)
    }

    fn shapes(&mut self, place: &Place<'n>, shapes: &[&TensorShape]) -> Result<TensorShape> {
        let dims =
            |shape: &&TensorShape| shape.as_fully_defined().filter(|_| !shape.has_names()).map(DimVec::new);
        let Some(items) = shapes.iter().map(dims).collect::<Option<Vec<_>>>() else {
            return Stack(None).shapes(&place.declared, shapes);
        };
        let dims = self.padded_dims(place, &items)?;
        let stacked = TensorShape::exact(DimVec::prepend(items.len(), &dims));
        self.padding.parts.push(Padded {
            path: place.path.clone(),
            dims,
            items,
            in_front: self.options.in_front,
        });
        Ok(stacked)
    }

    fn custom(&mut self, batcher: &CustomBatcher, items: &[&dyn Record]) -> Result<Option<Box<dyn Any>>> {
        Stack(None).custom(batcher, items)
    }
}
