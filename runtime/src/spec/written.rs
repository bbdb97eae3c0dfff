//! Attributes as their owner writes them. They hold slots, and only the declaration has the names.

use std::fmt::Display;

use super::{Declaration, Length, Pattern, Rest, SizeRange, TensorShape, Term};
use crate::base::text::{display, list};

impl Term {
    pub(crate) fn show<'a>(&'a self, owner: &'a Declaration) -> impl Display + 'a {
        display(move |f| {
            self.write(f, 0, &|term| match *term {
                Self::Slot(slot) => owner.dim_names[slot].to_string(),
                Self::Own(index) => format!("{{{}}}", owner.own_sizes[index]),
                _ => String::new(),
            })
        })
    }
}

impl SizeRange {
    pub(crate) fn show<'a>(&'a self, owner: &'a Declaration) -> impl Display + 'a {
        self.show_with(move |bound| bound.show(owner).to_string())
    }
}

impl Pattern {
    /// The [`outline`](Self::outline), with each name or piece of arithmetic as a label.
    pub(crate) fn labelled(&self, owner: &Declaration) -> TensorShape {
        let mut axes = self.outline().axes();
        for (dim, term) in axes.dims.iter_mut().zip(self.axes.iter()) {
            if dim.size.is_none() && *term != Term::Any {
                dim.name = Some(term.show(owner).to_string().into());
            }
        }
        axes.rest_name = self
            .rest
            .and_then(|rest| Some(owner.dim_names[rest.slot?].clone()));
        axes.finish()
    }

    pub(crate) fn show<'a>(&'a self, owner: &'a Declaration) -> impl Display + 'a {
        display(move |f| {
            let show_axis = |index| show_ranged(&self.axes[index], self.range_of(index), owner);
            let mut axes: Vec<String> = (0..self.axes.len()).map(show_axis).collect();
            if let Some(Rest { position, slot }) = self.rest {
                let group = match slot {
                    Some(slot) => format!("{} @ ..", owner.dim_names[slot]),
                    None => "..".into(),
                };
                axes.insert(position, group);
            }
            write!(f, "[{}]", list(&axes))
        })
    }
}

impl Length {
    pub(crate) fn show(&self, owner: &Declaration) -> String {
        show_ranged(&self.size, self.range.as_ref(), owner)
    }
}

/// A term with its range, as it is written: `seq`, `seq @ 1..=512` or `1..`.
fn show_ranged(term: &Term, range: Option<&SizeRange>, owner: &Declaration) -> String {
    match (term, range) {
        (_, None) => term.show(owner).to_string(),
        (Term::Any, Some(range)) => range.show(owner).to_string(),
        (_, Some(range)) => format!("{} @ {}", term.show(owner), range.show(owner)),
    }
}
