use std::fmt;

use smallvec::SmallVec;

use crate::base::text::Name;
use crate::tensor::DimVec;

/// The size that each dim name had in a value that [`check`](crate::TypeSpec::check) accepted.
///
/// It holds the names written in the spec, and those that the outermost type declares. A name whose
/// tensors are all absent has no size.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Bindings(pub(in crate::field) SmallVec<[(Name, DimVec); 4]>);

impl Bindings {
    /// The size of the axis with this name. A `name @ ..` has one if it covers exactly one axis.
    pub fn get(&self, name: &str) -> Option<usize> {
        if let &[size] = self.axes(name)? {
            Some(size)
        } else {
            None
        }
    }

    /// The sizes of all the axes with this name: any number for a `name @ ..`, else one.
    pub fn axes(&self, name: &str) -> Option<&[usize]> {
        self.iter()
            .find(|&(own, _)| own == name)
            .map(|(_, sizes)| sizes)
    }

    /// Each name with its [`axes`](Self::axes).
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[usize])> {
        self.0.iter().map(|(name, sizes)| (name.as_str(), &**sizes))
    }
}

impl fmt::Debug for Bindings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
