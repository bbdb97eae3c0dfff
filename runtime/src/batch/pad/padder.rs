//! Stacking items of uneven shapes, and its options.

use super::group_key::GroupKey;
use super::join::pad_and_join;
use super::padding::Padding;
use super::rules::PadRules;
use crate::base::error::Result;
use crate::base::scalar::OwnedStatic;
use crate::batch::rows::{check_item, rows_of_item};
use crate::field::{Field, PadValue, dim_map};
use crate::tensor::{Pad, no_items};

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
    Padder::new().pad_all(Pad::right()).stack(items)
}

/// Makes one batch from items of different lengths. It pads only the dims that it is told to.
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

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Padder {
    pub(super) rules: PadRules,
    fills: Vec<(String, OwnedStatic)>,
}

impl Padder {
    /// A padder that pads nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Pads the dim `name` as `how` says, in every tensor that has it. Call it again for more dims.
    ///
    /// An axis such as `name + 1` or `2 * name` is padded with it. The items must agree on all other axes.
    ///
    /// Such an axis is cut back with the name too, and any other arithmetic on a padded name is an
    /// error.
    ///
    /// Ragged tensors and `custom_batch` types are stacked as they are. A sparse tensor grows with no
    /// new entries. A dim cannot be padded if it is also in a ragged tensor, a `shared` field, a
    /// `custom_batch` type or a `len`.
    pub fn pad(mut self, name: impl Into<String>, how: Pad) -> Self {
        self.rules.by_name.push((name.into(), how));
        self
    }

    /// Pads every axis as `how` says, but for those that [`pad`](Self::pad) names and those whose size the type
    /// fixes. It serves tensors without dim names.
    pub fn pad_all(mut self, how: Pad) -> Self {
        self.rules.others = Some(how);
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

    /// Pads and stacks the items.
    ///
    /// # Errors
    ///
    /// As for [`pad_stack`]; and if an item is longer than its `length`, or an option cannot apply: a multiple
    /// of 0, a name that the type lacks, a `pad` on a ragged tensor, or a `fill` that leads to no padded tensor.
    pub fn stack<'a, T: Field>(
        &self,
        items: impl IntoIterator<Item = &'a T>,
    ) -> Result<(T, Padding)> {
        self.rules.check(dim_map::<T>())?;
        let items = Vec::from_iter(items);
        check_item(*items.first().ok_or_else(no_items)?)?;
        let padding = Padding::of_items(items.len());
        pad_and_join(&self.rules, &self.fills, items, None, padding)
    }

    /// [`stack`](Self::stack) for `count` items that differ from `first` only in their tensors. Those are
    /// dense, have their rows on axis 0, and are all in `columns`, in the order of leaves.
    #[cfg(feature = "arrow")]
    pub(crate) fn stack_columns<T: Field>(
        &self,
        first: &T,
        count: usize,
        columns: &[super::ItemColumn<'_>],
    ) -> Result<(T, Padding)> {
        self.rules.check(dim_map::<T>())?;
        check_item(first)?;
        let padding = Padding::of_items(count);
        pad_and_join(
            &self.rules,
            &self.fills,
            vec![first],
            Some(columns),
            padding,
        )
    }

    /// Pads batches, which may have any number of rows each, and joins their rows.
    ///
    /// The items of the [`Padding`] are the batches, so [`unpad`](super::unpad()) and
    /// [`unpad_along`](super::unpad_along) give one batch for each.
    ///
    /// # Errors
    ///
    /// As for [`stack`](Self::stack) and [`batch::concat`](crate::batch::concat).
    pub fn concat<'a, T: Field>(
        &self,
        batches: impl IntoIterator<Item = &'a T>,
    ) -> Result<(T, Padding)> {
        self.rules.check(dim_map::<T>())?;
        let batches = Vec::from_iter(batches);
        let rows = batches
            .iter()
            .enumerate()
            .map(|(item, batch)| rows_of_item(*batch, item));
        let padding = Padding::of_batches(rows.collect::<Result<_>>()?)?;
        pad_and_join(&self.rules, &self.fills, batches, None, padding)
    }

    /// A key that is equal for values that can be in one [`stack`](Self::stack) or [`concat`](Self::concat).
    ///
    /// It holds the structure, the statics, the dtypes, the `shared` tensors, and the sizes that are neither
    /// padded nor the rows.
    pub fn group_key<T: Field>(&self, value: &T) -> GroupKey {
        GroupKey::of(value.__node(), dim_map::<T>().root(), &self.rules)
    }
}
