//! The size of a dim name in a value.

use crate::base::error::{Result, bail};
use crate::base::text::brief;
use crate::field::{Field, dim_map, find_dim_size};

/// The size of the dim `name`. It allocates nothing.
///
/// The name belongs to the outermost type that declares it.
///
/// ```
/// use extype::{ExtensionType, Tensor, tree};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Tokens(#[extype(shape = [batch @ .., seq])] Tensor<i64>);
///
/// assert_eq!(tree::dim_size(&Tokens::new([7, 8, 9].into())?, "seq")?, 3);
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If the type declares no such name, nothing that is present carries it, it is a `..` that does not cover one
/// axis, or two values that each declare it disagree.
pub fn dim_size<T: Field>(value: &T, name: &str) -> Result<usize> {
    if let Some(size) = find_dim_size(value.__node(), name)? {
        return Ok(size);
    }
    dim_map::<T>().check_declared(name)?;
    bail!(
        UnknownShape,
        "expected a tensor that gives `{}` a size, found none",
        brief(name)
    )
}
