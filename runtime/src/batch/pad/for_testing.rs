//! What `extype::testing` asks of padders and paddings.

use std::collections::BTreeSet;

use super::padder::Padder;
use super::padding::{PaddedDim, Padding};
use super::unpad::cut_back;
use crate::base::error::Result;
use crate::batch;
use crate::field::{Field, dim_map};
use crate::tensor::{Pad, no_items};

impl Padder {
    /// How a dim is padded, if it is. `None` stands for an axis without a name.
    pub(crate) fn pad_of(&self, name: Option<&str>) -> Option<Pad> {
        let named = self
            .rules
            .by_name
            .iter()
            .find(|(own, _)| Some(own.as_str()) == name);
        named.map(|&(_, pad)| pad).or(self.rules.others)
    }

    /// Stacks the values, or joins them as batches if they have rows and no room for more.
    pub(crate) fn stack_or_concat<'a, T: Field>(
        &self,
        values: impl IntoIterator<Item = &'a T>,
    ) -> Result<(T, Padding)> {
        let values = Vec::from_iter(values);
        let first = *values.first().ok_or_else(no_items)?;
        if batch::stack([first]).is_err() && batch::len(first).is_ok() {
            self.concat(values)
        } else {
            self.stack(values)
        }
    }

    /// A padder that makes each named dim `more` longer than it is in `padding`. It is `None` if no dim can be.
    pub(crate) fn widened(&self, padding: &Padding, more: usize) -> Option<Self> {
        let mut wider = self.clone();
        for (name, dim) in padding.named_dims() {
            let is_named = self.rules.by_name.iter().any(|(own, _)| own == name);
            // `pad_all` also covers dims such as a width, on which the items agree and a model may rely.
            let is_uneven = dim.lengths.iter().any(|&length| length != dim.lengths[0]);
            if let Some(pad) = self
                .pad_of(Some(name))
                .filter(|pad| pad.length.is_none() && (is_named || is_uneven))
            {
                wider.rules.by_name.retain(|(own, _)| own != name);
                wider = wider.pad(name, pad.length(dim.size.saturating_add(more)));
            }
        }
        (wider != *self).then_some(wider)
    }
}

impl Padding {
    fn named_dims(&self) -> Vec<(&'static str, PaddedDim)> {
        let names = self
            .parts
            .iter()
            .flat_map(|part| &part.names)
            .map(|&(name, ..)| name);
        let names = BTreeSet::from_iter(names).into_iter();
        names
            .filter_map(|name| Some((name, self.along(name).ok()?)))
            .collect()
    }

    /// The named dims on which this item has padding.
    pub(crate) fn padded_names(&self, item: usize) -> Vec<(&'static str, PaddedDim)> {
        let mut dims = self.named_dims();
        dims.retain(|(_, dim)| dim.lengths[item] != dim.size);
        dims
    }

    pub(crate) fn has_padded(&self, item: usize) -> bool {
        self.parts
            .iter()
            .any(|part| part.items[item] != self.padded_dims(part, item))
    }
}

/// One item's rows of any type, cut back on each padded dim whose name the type has.
pub(crate) fn own_part<T: Field>(rows: T, padding: &Padding, item: usize) -> Result<T> {
    let dims = padding.padded_names(item).into_iter();
    dims.filter(|(name, _)| dim_map::<T>().check_name(name).is_ok())
        .try_fold(rows, |rows, (name, dim)| cut_back(name, &rows, &dim, item))
}
