//! A value to its tensors by dotted name, and back from the names alone.
//!
//! The way back has two steps. A [`Binder`] matches names, dtypes and shapes to a type, and reports all
//! that does not fit. The [`Matched`] that it gives then builds values, with no more name lookups.
//!
//! | step | files |
//! |---|---|
//! | the options make a list of keys | `loader`, `listing`, `saved` |
//! | a walk over the type claims them | `bind`, `branches`, `leaves`, `statics`, `aliases`, `fill` |
//! | it consults | `scope` for the keys, `spelling` for the type, `guide` for stored specs and templates |
//! | what does not fit becomes one error | `verdict`, `report`, `hints`, `advice` |
//! | the plan builds a value | `binding`, `plan`, `short_template` |

mod advice;
mod aliases;
mod bind;
mod binding;
mod branches;
mod entry;
mod fill;
mod guide;
mod hints;
mod leaves;
mod listing;
mod loader;
mod pattern;
mod plan;
mod report;
mod saved;
mod scope;
mod short_template;
mod spelling;
mod stack_use;
mod statics;
#[cfg(any(feature = "ort", feature = "safetensors"))]
mod survey;
mod verdict;

use std::collections::HashMap;

pub(crate) use bind::Binder;
pub(crate) use binding::Matched;
pub use entry::{Content, Entry};
pub use hints::near_miss;
pub use loader::Loader;
pub(crate) use plan::{Plan, build_plan};

use crate::base::error::{Result, bail};
use crate::base::path::Path;
use crate::base::text::brief;
use crate::field::{Field, Node, Order, check_again};
use crate::spec::{Layout, TensorShape, TensorSpec};
use crate::tensor::DynTensor;

/// The tensors of a value under their dotted paths, in the order of [`flatten`](crate::tree::flatten).
///
/// Names honour `rename` and `flatten`. Our own tensors are shared, not copied. A ragged or sparse
/// tensor gives each of its parts.
///
/// ```
/// use extype::{ExtensionType, Tensor, tree};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Model {
///     #[extype(rename = "h")]
///     layers: Vec<Tensor<f32>>,
///     bias: Option<Tensor<f32>>,
/// }
///
/// let model = Model::new(vec![Tensor::from([1.0]), Tensor::from([2.0])], None)?;
/// let named = tree::to_named(&model)?;
/// assert_eq!(named[1].0, "h.1");
/// assert_eq!(tree::from_named::<Model>(named)?, model);
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If the value fails its type's checks, two tensors would get one name, or a foreign leaf cannot be copied to the host.
pub fn to_named<T: Field>(value: &T) -> Result<Vec<(String, DynTensor)>> {
    check_again(value.__erased())?;
    let mut named = Vec::new();
    visit_tensors(value.__node(), &mut Path::default(), &mut |path, tensor| {
        named.push((path.to_dotted(), tensor));
        Ok(())
    })?;
    let mut seen = HashMap::with_capacity(named.len());
    for (second, (name, _)) in named.iter().enumerate() {
        if let Some(first) = seen.insert(name, second) {
            refuse_clash(value.__node(), name, first, second)?;
        }
    }
    Ok(named)
}

/// Fails with the paths of the tensors at two positions, which both have this name.
///
/// It walks the value again, so that a call that succeeds need not keep every path.
fn refuse_clash(value: Node<'_>, name: &str, first: usize, second: usize) -> Result<()> {
    let mut position = 0;
    let mut other = String::new();
    visit_tensors(value, &mut Path::default(), &mut |path, _| {
        if position == first {
            other = path.brief("").to_string();
        } else if position == second {
            let name = brief(name);
            bail!(
                Structure,
                "expected a name of its own, found `{name}`, which also names {other}"
            );
        }
        position += 1;
        Ok(())
    })
}

/// Builds a value from tensors under their dotted paths, in any order. It undoes [`to_named`].
///
/// The names give the structure: a `Vec` is as long as its numbered names, a map has the keys that
/// appear, an `Option` or a `default` field is there if any of its tensors is, and a union is the one
/// variant that the names fit. Names cannot give a static value, so each needs a `default`.
///
/// # Errors
///
/// One error lists the tensors that are missing, unused, or of the wrong dtype or shape. It also fails if
/// a name appears twice, the value would nest more than 128 levels deep, or the type's checks fail.
pub fn from_named<T: Field>(
    tensors: impl IntoIterator<Item = (impl AsRef<str>, DynTensor)>,
) -> Result<T> {
    let described = tensors.into_iter().map(|(name, tensor)| {
        let spec = TensorSpec::of(
            Some(tensor.dtype()),
            TensorShape::exact(tensor.dim_vec().clone()),
        );
        (spec.with_name(name.as_ref()), tensor)
    });
    let (slots, tensors): (Vec<_>, Vec<_>) = described.unzip();
    Binder::default()
        .bind(T::__describe(), &slots)?
        .build(&mut |slot| Ok(tensors[slot].clone()))
}

/// Visits each dense tensor with its path, in the order of leaves.
fn visit_tensors(
    node: Node<'_>,
    path: &mut Path,
    each: &mut dyn FnMut(&Path, DynTensor) -> Result<()>,
) -> Result<()> {
    let Node::Leaf(leaf) = node else {
        return node.try_children(Order::ByKey, |step, child| {
            path.with(step.segment(), |path| visit_tensors(child, path, each))
                .map_err(|error| step.locate(error))
        });
    };
    if let Some(host) = leaf.host {
        return each(path, host.clone());
    }
    let parts = Layout::parts(leaf.layout(), &TensorSpec::any());
    for ((segments, _), tensor) in parts.into_iter().zip(leaf.parts()?) {
        path.with(segments, |path| each(path, tensor))?;
    }
    Ok(())
}

/// Matches a type to a model's inputs. Its values are only taken apart, so its statics need no source.
#[cfg(feature = "ort")]
pub(crate) fn match_inputs(info: crate::field::TypeInfo, slots: &[TensorSpec]) -> Result<Matched> {
    Binder {
        never_built: true,
        ..Binder::default()
    }
    .bind(info, slots)
}

/// Matches a type to a model's outputs, of which it may take only some.
#[cfg(feature = "ort")]
pub(crate) fn match_outputs(info: crate::field::TypeInfo, slots: &[TensorSpec]) -> Result<Matched> {
    Binder {
        ignore_unused: true,
        allow_empty: true,
        ..Binder::default()
    }
    .bind(info, slots)
}
