//! The size of one dim name in a value, or in several.

use super::patterns::DeclarationCheck;
use super::sizes::DimSizes;
use crate::base::error::{Error, ErrorKind, Result, bail};
#[cfg(feature = "ort")]
use crate::base::text::Name;
use crate::field::{Below, Node, Scope};
#[cfg(feature = "ort")]
use crate::spec::DimCursor;
use crate::spec::{RAGGED, TensorShape};

/// The size in the outermost types that declare the name; `None` if nothing that is present carries it.
pub(crate) fn find_dim_size(node: Node<'_>, name: &str) -> Result<Option<usize>> {
    let mut size = None;
    for_each_declarer(node, name, &(), &mut |sizes, slot, ()| {
        let found = match sizes.get(slot) {
            None => return Ok(()),
            Some([RAGGED]) => bail!(
                Shape,
                "expected `{name}` to have one size, found a ragged axis"
            ),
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
    pub(crate) name: Name,
    /// Whether it is tied only where it is the rows, and so not in a `shared` field.
    pub(crate) only_as_rows: bool,
}

#[cfg(feature = "ort")]
impl TiedDim {
    pub(crate) fn check(&self, input: TiedSide<'_>, output: TiedSide<'_>) -> Result<()> {
        let mut held = DimSizes::new();
        self.bind(&mut held, input, "elsewhere in the input")
            .map_err(|error| error.context("the inputs of this run"))?;
        let origin = match held.get(0) {
            Some(_) => "in the input",
            None => "elsewhere in the output",
        };
        self.bind(&mut held, output, origin)
            .map_err(|error| error.context("the outputs of this run"))
    }

    /// `held` has one slot.
    fn bind(&self, held: &mut DimSizes, (value, root): TiedSide<'_>, origin: &str) -> Result<()> {
        let show = |sizes: &DimSizes, slot| match sizes.get(slot).unwrap_or_default() {
            [RAGGED] => "these ragged rows".into(),
            [size] => size.to_string(),
            axes => TensorShape::of_dims(axes).to_string(),
        };
        let Self { name, only_as_rows } = self;
        for_each_declarer(value, name, &root, &mut |sizes, slot, at| {
            if (*only_as_rows && !at.has_rows_named(name)) || held.bind_like(0, sizes, slot) {
                return Ok(());
            }
            let expected = format!("the tied dim `{name}` to be {}, as {origin}", show(held, 0));
            let error = Error::mismatch(ErrorKind::Shape, expected, show(sizes, slot));
            Err(match only_as_rows {
                true => error.hint("rows of one name are tied; if the model changes their number, give the output's another name"),
                false => error,
            })
        })
    }
}

/// A value, and the dims of its type.
#[cfg(feature = "ort")]
type TiedSide<'a> = (Node<'a>, DimCursor<'static>);

/// Gives the sizes of each outermost value that declares the name, and the name's slot among them.
fn for_each_declarer<S: Scope>(
    node: Node<'_>,
    name: &str,
    root: &S,
    each: &mut impl FnMut(&DimSizes, usize, &S) -> Result<()>,
) -> Result<()> {
    node.try_walk(root, &mut |node, at| {
        let Some(record) = node.as_record() else {
            return Ok(Below::Visit);
        };
        let Some(slot) = record.declaration().slot_of(name) else {
            return Ok(Below::Visit);
        };
        each(&DeclarationCheck::sizes_of(record)?, slot, at).map(|()| Below::Skip)
    })
}
