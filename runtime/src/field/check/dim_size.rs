//! The size of one dim name in a value, or in several.

use super::patterns::DeclarationCheck;
use super::sizes::DimSizes;
use crate::base::error::{Error, ErrorKind, Result, bail};
#[cfg(feature = "ort")]
use crate::base::text::Name;
use crate::field::{Below, Node, Order};
use crate::spec::TensorShape;

/// The size in the outermost types that declare the name; `None` if nothing that is present carries it.
pub(crate) fn find_dim_size(node: Node<'_>, name: &str) -> Result<Option<usize>> {
    let mut size = None;
    for_each_declarer(node, name, &mut |sizes, slot| {
        let found = match sizes.get(slot) {
            None => return Ok(()),
            Some(&[found]) => found,
            Some(axes) => {
                let expected = format!("`{name}` to cover one axis");
                return Err(Error::mismatch(
                    ErrorKind::Shape,
                    expected,
                    TensorShape::of_dims(axes),
                ));
            }
        };
        match size.replace(found) {
            Some(earlier) if earlier != found => {
                bail!(
                    Shape,
                    "expected `{name}` to have one size, found {found} here and {earlier} elsewhere"
                )
            }
            _ => Ok(()),
        }
    })?;
    Ok(size)
}

/// A name that has one size, or one group of sizes, in a model's input and its output.
#[cfg(feature = "ort")]
pub(crate) struct TiedDim {
    name: Name,
    /// It has one slot.
    held: DimSizes,
}

#[cfg(feature = "ort")]
impl TiedDim {
    pub(crate) fn of_input(name: Name, input: Node<'_>) -> Result<Self> {
        let mut tied = Self {
            name,
            held: DimSizes::new(),
        };
        tied.bind(input, "elsewhere in the input").map(|()| tied)
    }

    pub(crate) fn check_output(mut self, output: Node<'_>) -> Result<()> {
        let origin = if self.held.get(0).is_some() {
            "in the input"
        } else {
            "elsewhere in the output"
        };
        self.bind(output, origin)
    }

    fn bind(&mut self, value: Node<'_>, origin: &str) -> Result<()> {
        let show = |sizes: &DimSizes, slot| match sizes.get(slot).unwrap_or_default() {
            [size] => size.to_string(),
            axes => TensorShape::of_dims(axes).to_string(),
        };
        let Self { name, held } = self;
        for_each_declarer(value, name, &mut |sizes, slot| {
            if held.bind_like(0, sizes, slot) {
                return Ok(());
            }
            let expected = format!("the tied dim `{name}` to be {}, as {origin}", show(held, 0));
            Err(Error::mismatch(
                ErrorKind::Shape,
                expected,
                show(sizes, slot),
            ))
        })
    }
}

/// Gives the sizes of each outermost value that declares the name, and the name's slot among them.
fn for_each_declarer(
    node: Node<'_>,
    name: &str,
    each: &mut impl FnMut(&DimSizes, usize) -> Result<()>,
) -> Result<()> {
    node.try_walk(&(), &mut |node, ()| {
        let Some(record) = node.as_record() else {
            return Ok(Below::Visit);
        };
        let Some(slot) = record.declaration().slot_of(name) else {
            return Ok(Below::Visit);
        };
        each(&DeclarationCheck::bound(record, Order::Any)?.sizes, slot).map(|()| Below::Skip)
    })
}
