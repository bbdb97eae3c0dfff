use std::fmt;

use super::{DynTensor, show_dims};
use crate::base::dtype::with_element;
use crate::base::text::{brief, list};

const SHOWN: usize = 8;

/// The dtype, the dims and the first few elements: `f32[2, 3] [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]`.
impl fmt::Debug for DynTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = (0..self.len().min(SHOWN)).map(|index| self.show_element(index));
        write!(
            f,
            "{}{} [{}",
            self.dtype(),
            show_dims(self.dims()),
            list(shown)
        )?;
        if self.len() > SHOWN {
            write!(f, ", … {} more", self.len() - SHOWN)?;
        }
        f.write_str("]")
    }
}

impl DynTensor {
    /// One element, by its row-major position, for a message.
    pub(crate) fn show_element(&self, index: usize) -> String {
        with_element!(self.dtype(), T => {
            let element = self.elements::<T>().and_then(|elements| elements.get(index));
            element.map_or_else(String::new, |element| brief(format_args!("{element:?}")))
        })
    }
}
