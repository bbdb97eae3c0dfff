//! Stacking items of uneven shapes, and its options.

use super::pad::{Lengths, pad_and_stack};
use super::padding::Padding;
use crate::error::{Result, bail};
use crate::field::Field;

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
    lengths: Lengths,
    /// How many names there were when each of `length` and `multiple_of` was last called.
    names_before: [usize; 2],
    /// One of those two got another value after a further name, as if each name had its own.
    has_two_values: bool,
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
    pub fn length(mut self, length: usize) -> Self {
        let old = self.lengths.length.replace(length);
        self.noting(0, old.is_some_and(|old| old != length))
    }

    /// Rounds the padded length up to a multiple of this, also one that `length` gives.
    pub fn multiple_of(mut self, multiple: usize) -> Self {
        let old = self.lengths.multiple.replace(multiple);
        self.noting(1, old.is_some_and(|old| old != multiple))
    }

    fn noting(mut self, option: usize, is_changed: bool) -> Self {
        let names = self.lengths.names.len();
        let before = std::mem::replace(&mut self.names_before[option], names);
        self.has_two_values |= is_changed && before != names;
        self
    }

    /// Applies `length` and `multiple_of` to the axes with this dim name; call it again for more names.
    ///
    /// Without it they apply to each tensor's first axis that its pattern does not fix, and items that
    /// differ on another named axis are refused. Other axes are padded to the largest item.
    pub fn along(mut self, name: impl Into<String>) -> Self {
        self.lengths.names.push(name.into());
        self
    }

    /// Pads and stacks the items.
    ///
    /// # Errors
    ///
    /// As for [`pad_stack`]; and if an item is longer than `length`, the multiple is 0, the type does
    /// not declare a name given to `along`, or two names were given different lengths or multiples.
    pub fn stack<'a, T: Field>(&self, items: impl IntoIterator<Item = &'a T>) -> Result<(T, Padding)> {
        if self.lengths.multiple == Some(0) {
            bail!(Invalid, "expected a multiple of at least 1 to pad to, found 0");
        }
        if self.has_two_values && self.lengths.names.len() > 1 {
            bail!(
                Invalid,
                "expected one length and one multiple for all the names given to `along`, found two"
            );
        }
        pad_and_stack(items.into_iter().collect(), &self.lengths, self.in_front)
    }
}
