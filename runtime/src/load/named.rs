//! A value to its tensors by dotted name, and back from the names alone.

use super::entry::{Content, Entry};
use super::list::KeyList;
use super::loader::Loader;
use super::report::MatchPurpose;
use crate::base::error::Result;
use crate::field::{Field, check_again, exact_spec};
use crate::spec::TensorSpec;
use crate::tensor::DynTensor;

/// The tensors of a value under their dotted paths, in the order of
/// [`flatten`](crate::tree::flatten).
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
/// If the value fails its type's checks, two tensors would get one name, or a foreign leaf cannot
/// be copied to the host.
pub fn to_named<T: Field>(value: &T) -> Result<Vec<(String, DynTensor)>> {
    check_again(value.__erased())?;
    let spec = exact_spec(value.__node());
    let list = KeyList::of_value(&spec);
    list.check_distinct()?;
    let keys = list.tensor_keys().map(String::from);
    Ok(keys.zip(value.__erased().tensors()?).collect())
}

/// Everything in a value under its dotted name: tensors, statics, `None`s, empty containers and
/// variants. With the entries come the tensors, one for each [`Content::Tensor`], in their order.
///
/// ```
/// use extype::{Tensor, reflect};
///
/// let (entries, tensors) = reflect::entries(&(Tensor::from([1, 2]), vec![0.5]))?;
/// assert_eq!((&*entries[1].key, entries[1].content.to_string()), ("1.0", "0.5".into()));
/// assert_eq!(tensors[0].dims(), [2]);
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// As for [`to_named`].
pub fn entries<T: Field>(value: &T) -> Result<(Vec<Entry>, Vec<DynTensor>)> {
    check_again(value.__erased())?;
    let spec = exact_spec(value.__node());
    let list = KeyList::of_value(&spec);
    list.check_distinct()?;
    let entries = list.entries().map(|(_, entry)| entry);
    Ok((entries.collect(), value.__erased().tensors()?))
}

/// Builds a value from tensors under their dotted paths, in any order. It undoes [`to_named`].
///
/// The names give the structure: a `Vec` is as long as its numbered names, a map has the keys that
/// appear, an `Option` or a `default` field is there if any of its tensors is, and a union is the
/// one variant that the names fit. Names cannot give a static value, so each needs a `default`.
///
/// | field | is read as |
/// |---|---|
/// | `Vec` | as long as its highest number says. A missing number is an item without tensors, such as a `None` or an empty `Vec`; it is an error unless the item type has exactly one such value. |
/// | map with integer keys | the numbers that appear, with any gaps |
/// | map with string keys | for each name, the shortest start whose rest fits the map's value type. So a map of tensors takes whole names, dots and all. |
/// | flattened map | the names that the other fields leave |
/// | enum | the variant that takes the most names; an error if several fit alike |
///
/// At most 65,536 items of one value fill gaps in numbered names. Past that, a gap is reported as
/// missing. A one-field tuple variant adds nothing to a name.
///
/// # Errors
///
/// One error lists the tensors that are missing, unused, or of the wrong dtype or shape. It also
/// fails if a name appears twice, the value would nest more than 128 levels deep, or the type's
/// checks fail.
pub fn from_named<T: Field>(
    tensors: impl IntoIterator<Item = (impl AsRef<str>, DynTensor)>,
) -> Result<T> {
    let listed = tensors.into_iter().map(|(key, tensor)| {
        let content = Content::Tensor(TensorSpec::from_tensor(&tensor));
        (Entry::new(key.as_ref(), content), tensor)
    });
    let (entries, tensors): (Vec<_>, Vec<_>) = listed.unzip();
    let list = KeyList::of_file(&entries, None)?;
    Loader::new()
        .match_type(T::__describe(), list, MatchPurpose::Named)?
        .build(&mut |position| Ok(tensors[position].clone()))
}
