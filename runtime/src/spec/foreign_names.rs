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
pub(crate) fn misplaced_name<'a>(
    ours: &[(usize, &'a str)],
    theirs: &[&str],
) -> Option<((usize, &'a str), usize)> {
    ours.iter().find_map(|&(axis, name)| {
        let is_same = |label: &str| stem(label) == stem(name);
        let agrees = |&(axis, own): &(usize, &str)| is_same(own) && is_same(theirs[axis]);
        let other = theirs.iter().position(|label| is_same(label))?;
        (!ours.iter().any(agrees)).then_some(((axis, name), other))
    })
}

/// What a name is for, however it is spelled: exports write `Batch_size` and `sequence_length` for `batch` and `seq`.
fn stem(name: &str) -> String {
    let name = name.to_ascii_lowercase().replace("sequence", "seq");
    let mut endings = ["_size", "_length", "_len"].into_iter();
    let stem = endings.find_map(|ending| name.strip_suffix(ending));
    stem.unwrap_or(&name).into()
}
