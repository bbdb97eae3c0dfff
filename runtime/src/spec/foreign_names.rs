//! The dim names of a model or a column. They are only labels: a type need not have them, but may not
//! have the same ones on other axes.

use super::shape::{TensorShape, axis_around};

impl TensorShape {
    /// Each name with its axis in a tensor of this rank. There are none if the shape admits no such tensor.
    pub(crate) fn named_axes(&self, rank: usize) -> Vec<(usize, &str)> {
        let spare = rank.checked_sub(self.len());
        let spare = spare.filter(|&spare| spare == 0 || self.rest().is_some());
        let named = |index| {
            let axis = axis_around(self.rest(), spare?, index);
            Some((axis, self.name(index)?.as_str()))
        };
        (0..self.len()).filter_map(named).collect()
    }
}

/// One of `ours` that `theirs`, a label for each axis, has only on other axes; and the first of those.
/// Case is ignored, since our names have no capitals.
pub(crate) fn misplaced_name<'a>(
    ours: &[(usize, &'a str)],
    theirs: &[&str],
) -> Option<((usize, &'a str), usize)> {
    ours.iter().find_map(|&(axis, name)| {
        let is_same = |label: &str| label.eq_ignore_ascii_case(name);
        let agrees = |&(axis, own): &(usize, &str)| is_same(own) && is_same(theirs[axis]);
        let other = theirs.iter().position(|label| is_same(label))?;
        (!ours.iter().any(agrees)).then_some(((axis, name), other))
    })
}
