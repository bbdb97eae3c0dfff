//! Stacking items of uneven shapes, and its options.

use super::group_key::GroupKey;
use super::join::PadAndJoin;
use super::padding::Padding;
use super::rules::{Pad, Rules};
use crate::error::{Result, bail};
use crate::field::{Field, PadValue};
use crate::scalar::Static;
use crate::text::brief;

/// Pads each tensor on the right to the largest size on every axis, then stacks the items.
///
/// The fill is the field's `pad` attribute, else zero, `false` or `""`. [`Padder`] has the options, and
/// [`unpad`](super::unpad()) gives the items back.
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
/// As for [`stack`](crate::batch::stack), except that sizes may differ; and if a `pad` value does not fit its
/// tensor's dtype.
pub fn pad_stack<'a, T: Field>(items: impl IntoIterator<Item = &'a T>) -> Result<(T, Padding)> {
    Padder::new().stack(items)
}

/// [`pad_stack`] with options.
///
/// ```
/// use extype::{ExtensionType, Pad, Padder, Tensor};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Prompt {
///     #[extype(shape = [batch @ .., seq])]
///     ids: Tensor<i64>,
/// }
///
/// let prompts = [Prompt::new([1, 2, 3].into())?, Prompt::new([4].into())?];
/// let padder = Padder::new().pad("seq", Pad::left().multiple_of(4)).fill("ids", 9);
/// let (both, _) = padder.stack(&prompts)?;
/// assert_eq!(both.ids(), &Tensor::from([[9, 1, 2, 3], [9, 9, 9, 4]]));
/// # Ok::<(), extype::Error>(())
/// ```
///
/// Without [`pad`](Self::pad), every axis is padded, and `left`, `length`, `multiple_of` and `along` say how.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Padder {
    in_front: Setting<bool>,
    length: Setting<Option<usize>>,
    multiple: Setting<Option<usize>>,
    names: Vec<String>,
    pads: Vec<(String, Pad)>,
    fills: Vec<(String, Static)>,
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
    fn is_set(&self) -> bool {
        self.names_before.is_some()
    }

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

    /// Pads the dim `name` as `how` says, in every tensor that has it. Call it again for more dims.
    ///
    /// Only the dims that are named so are padded, and the items must agree on all other axes.
    pub fn pad(mut self, name: impl Into<String>, how: Pad) -> Self {
        self.pads.push((name.into(), how));
        self
    }

    /// Pads the tensors at or below `path` with `value`, a number, a bool or a string, in place of the field's
    /// `pad`.
    ///
    /// The path is written as in messages or as in files, and `*` stands for any index or key. Where several
    /// lead to one tensor, the longest counts.
    pub fn fill(mut self, path: impl Into<String>, value: impl PadValue) -> Self {
        self.fills.push((path.into(), value.into_static()));
        self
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
    /// As for [`pad_stack`]; and if an item is longer than its `length`, or an option cannot apply: a multiple
    /// of 0, a name or a path that the type lacks, a `pad` on a ragged tensor, or options that contradict
    /// each other.
    pub fn stack<'a, T: Field>(&self, items: impl IntoIterator<Item = &'a T>) -> Result<(T, Padding)> {
        PadAndJoin::new(self.rules()?, &self.fills).stack(items.into_iter().collect())
    }

    /// Pads batches, which may have any number of rows each, and joins their rows.
    ///
    /// The items of the [`Padding`] are the batches, so [`unpad`](super::unpad()) and
    /// [`unpad_along`](super::unpad_along) give one batch for each.
    ///
    /// # Errors
    ///
    /// As for [`stack`](Self::stack) and [`batch::concat`](crate::batch::concat).
    pub fn concat<'a, T: Field>(&self, batches: impl IntoIterator<Item = &'a T>) -> Result<(T, Padding)> {
        PadAndJoin::new(self.rules()?, &self.fills).concat(batches.into_iter().collect())
    }

    /// A key that is equal for values that can be in one [`stack`](Self::stack) or [`concat`](Self::concat).
    ///
    /// It holds the structure, the statics, the dtypes, the `shared` tensors, and the sizes that are neither
    /// padded nor the rows.
    pub fn group_key<T: Field>(&self, value: &T) -> GroupKey {
        GroupKey::of(value.__node(), T::__describe(), &self.pads)
    }

    fn rules(&self) -> Result<Rules<'_>> {
        if self.pads.is_empty() {
            return self.rules_for_every_axis();
        }
        let has_general_option = self.in_front.is_set() || self.length.is_set() || self.multiple.is_set();
        if has_general_option || !self.names.is_empty() {
            bail!(
                Invalid,
                "`pad` does not mix with the padder's `along`, `left`, `right`, `length` and `multiple_of`; \
                 give them to each dim, as in `Pad::left().multiple_of(8)`"
            );
        }
        for (position, (name, pad)) in self.pads.iter().enumerate() {
            pad.check()?;
            if self.pads[..position].iter().any(|(earlier, _)| earlier == name) {
                bail!(Invalid, "expected one `pad` for `{}`, found two", brief(name));
            }
        }
        Ok(Rules::ByName(&self.pads))
    }

    fn rules_for_every_axis(&self) -> Result<Rules<'_>> {
        let pad =
            Pad { in_front: self.in_front.value, length: self.length.value, multiple: self.multiple.value };
        pad.check()?;
        if self.names.len() > 1 && (self.length.differs_by_name || self.multiple.differs_by_name) {
            bail!(
                Invalid,
                "expected one length and one multiple for all the names given to `along`, found two"
            );
        }
        if self.names.len() > 1 && self.in_front.differs_by_name {
            bail!(Invalid, "expected one side for all the names given to `along`, found left and right");
        }
        Ok(Rules::EveryAxis { pad, names: &self.names })
    }
}
