//! The size of one dim name in a value.

use super::patterns::Check;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::field::{Node, Order, Step};
use crate::spec::TensorShape;

/// The size in the outermost types that declare the name; `None` if nothing that is present carries it.
pub(crate) fn find_dim_size(node: Node<'_>, name: &str) -> Result<Option<usize>> {
    let mut size = None;
    visit(node, name, &mut size)?;
    Ok(size)
}

fn visit(node: Node<'_>, name: &str, size: &mut Option<usize>) -> Result<()> {
    let Some(record) = node.as_record().filter(|record| record.declaration().slot_of(name).is_some()) else {
        let visit_child =
            |step: Step<'_>, child| visit(child, name, size).map_err(|error| step.locate(error));
        return node.try_children(Order::Any, visit_child);
    };
    let found = match Check::bound(record, Order::Any)?.size_of(name) {
        None => return Ok(()),
        Some(&[found]) => found,
        Some(axes) => {
            let expected = format!("`{name}` to cover one axis");
            return Err(Error::mismatch(ErrorKind::Shape, expected, TensorShape::of_dims(axes)));
        }
    };
    match size.replace(found) {
        Some(earlier) if earlier != found => {
            bail!(Shape, "expected `{name}` to have one size, found {found} here and {earlier} elsewhere")
        }
        _ => Ok(()),
    }
}
