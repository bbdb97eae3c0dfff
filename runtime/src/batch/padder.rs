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
    in_front: Setting<bool>,
    length: Setting<Option<usize>>,
    multiple: Setting<Option<usize>>,
    names: Vec<String>,
}

/// An option whose one value holds for all the names given to `along`.
#[derive(Clone, Copy, Debug, Default)]
struct Setting<T> {
    value: T,
    /// How many names had been given when the value was set, if it was.
    names_before: Option<usize>,
    /// Whether it was changed after a further `along`, as if each name could have its own value.
    differs_by_name: bool,
}

impl<T: PartialEq> Setting<T> {
    fn set(&mut self, value: T, names: &[String]) {
        let follows_a_name = self.names_before.is_some_and(|count| count != names.len());
        self.differs_by_name |= follows_a_name && value != self.value;
        self.names_before = Some(names.len());
        self.value = value;
    }
}

/// The order of the calls does not count.
impl<T: PartialEq> PartialEq for Setting<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value && self.differs_by_name == other.differs_by_name
    }
}

impl<T: Eq> Eq for Setting<T> {}

impl Padder {
    /// Pads on the right, to the largest item.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts the padding before the elements.
    pub fn left(mut self) -> Self {
        self.in_front.set(true, &self.names);
        self
    }

    /// Puts the padding after the elements, which is the default.
    pub fn right(mut self) -> Self {
        self.in_front.set(false, &self.names);
        self
    }

    /// Pads to this length. A longer item is an error: nothing is cut off.
    pub fn length(mut self, length: usize) -> Self {
        self.length.set(Some(length), &self.names);
        self
    }

    /// Rounds the padded length up to a multiple of this, also one that `length` gives.
    pub fn multiple_of(mut self, multiple: usize) -> Self {
        self.multiple.set(Some(multiple), &self.names);
        self
    }

    /// Applies `length` and `multiple_of` to the axes with this dim name; call it again for more names.
    ///
    /// Without it they apply to each tensor's first axis that its pattern does not fix, and items that
    /// differ on another named axis are refused. Other axes are padded to the largest item.
    pub fn along(mut self, name: impl Into<String>) -> Self {
        self.names.push(name.into());
        self
    }

    /// Pads and stacks the items.
    ///
    /// # Errors
    ///
    /// As for [`pad_stack`]; and if an item is longer than `length`, the multiple is 0, the type does
    /// not declare a name given to `along`, or two names were given different sides, lengths or
    /// multiples.
    pub fn stack<'a, T: Field>(&self, items: impl IntoIterator<Item = &'a T>) -> Result<(T, Padding)> {
        if self.multiple.value == Some(0) {
            bail!(Invalid, "expected a multiple of at least 1 to pad to, found 0");
        }
        if self.names.len() > 1 && (self.length.differs_by_name || self.multiple.differs_by_name) {
            bail!(
                Invalid,
                "expected one length and one multiple for all the names given to `along`, found two"
            );
        }
        if self.names.len() > 1 && self.in_front.differs_by_name {
            bail!(Invalid, "expected one side for all the names given to `along`, found left and right");
        }
        let lengths =
            Lengths { length: self.length.value, multiple: self.multiple.value, names: &self.names };
        pad_and_stack(items.into_iter().collect(), &lengths, self.in_front.value)
    }
}
