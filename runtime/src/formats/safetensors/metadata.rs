//! What we keep under our metadata key: the value's exact spec, and the tensors that are encoded.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::encoding::{FileDType, can_carry};
use super::header::{Entry, Header, METADATA, Pairs, Shape, parse_json};
use super::in_tensor;
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::path::{Path, Segment};
use crate::spec::{AnySpec, Layout, SpecNode, StoredSpec, TensorSpec};
use crate::tensor::show_dims;
use crate::text::{Name, brief};

pub(super) const KEY: &str = "extype";

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Metadata<E> {
    version: u64,
    spec: StoredSpec,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoded: Option<E>,
}

/// The true dtype and dims of a tensor that is stored as another.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Encoded<S> {
    pub(super) dtype: DType,
    pub(super) shape: S,
}

pub(super) fn to_json(spec: &AnySpec, encoded: BTreeMap<&str, Encoded<&[usize]>>) -> Result<String> {
    let encoded = Some(encoded).filter(|encoded| !encoded.is_empty());
    let metadata = Metadata { version: VERSION, spec: StoredSpec::from_spec(spec)?, encoded };
    serde_json::to_string(&metadata).map_err(|error| Error::new(ErrorKind::Format, error))
}

/// The stored spec of a file of ours. Its encoded entries get their true dtypes and dims.
pub(super) fn read(header: &mut Header) -> Result<Option<AnySpec>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }

    let Some((_, json)) = header.metadata.iter().find(|(key, _)| key == KEY) else { return Ok(None) };
    let Versioned { version } = parse_json("extype metadata", json.as_bytes())?;
    if version != VERSION {
        bail!(
            Format,
            "expected checkpoint format version {VERSION}, found {version}; a newer extype may read it"
        );
    }
    let metadata: Metadata<Pairs<Encoded<Shape>>> = parse_json("extype metadata", json.as_bytes())?;
    let mut entries: HashMap<_, _> =
        header.entries.iter_mut().map(|entry| (entry.key.clone(), entry)).collect();
    for (key, Encoded { dtype, shape: Shape(dims) }) in metadata.encoded.into_iter().flat_map(|pairs| pairs.0)
    {
        let entry = entries.get_mut(key.as_str()).ok_or_else(|| no_tensor(&key))?;
        if entry.file_dtype.ours != FileDType::carrying(dtype)?.ours || !can_carry(&entry.dims, dtype, &dims)
        {
            let expected = format!("the encoding of {dtype}{}", brief(show_dims(&dims)));
            return Err(in_tensor(&key)(Error::mismatch(ErrorKind::Format, expected, describe(entry))));
        }
        (entry.dtype, entry.dims) = (Some(dtype), dims);
    }
    let check = |spec: AnySpec| {
        match_entries(&spec, &mut Path::default(), &mut entries)?;
        match entries.keys().min() {
            Some(key) => bail!(Format, "expected a leaf for the tensor `{}`, found none", brief(key)),
            None => Ok(Some(spec)),
        }
    };
    metadata
        .spec
        .into_spec()
        .and_then(check)
        .map_err(|error| error.with_kind(ErrorKind::Format).context("stored spec"))
}

fn no_tensor(key: &str) -> Error {
    Error::mismatch(ErrorKind::Format, format_args!("a tensor `{}`", brief(key)), "none")
}

fn describe(entry: &Entry) -> String {
    let dtype = entry.dtype.map_or(entry.file_dtype.name, DType::name);
    brief(format_args!("{dtype}{}", show_dims(&entry.dims)))
}

/// Checks that `spec` describes one value, and removes the entries that are its tensors.
fn match_entries(spec: &AnySpec, path: &mut Path, entries: &mut HashMap<Name, &mut Entry>) -> Result<()> {
    let is_exact = match &spec.0 {
        SpecNode::Leaf(Layout::Ragged(None), _) | SpecNode::Repeated(_) | SpecNode::Recursive(_) => false,
        SpecNode::Leaf(layout, whole) => {
            let is_known = whole.dtype.is_some() && whole.shape.rank().is_some();
            for (key, part) in part_keys(*layout, whole, path) {
                let entry = entries.remove(key.as_str()).ok_or_else(|| no_tensor(&key))?;
                if part.dtype != entry.dtype || !part.shape.admits(&entry.dims) {
                    return Err(Error::mismatch(
                        ErrorKind::Format,
                        brief(part.with_name("")),
                        describe(entry),
                    ));
                }
            }
            is_known && (*layout != Layout::Dense || whole.shape.is_fully_defined())
        }
        SpecNode::Static(_, value) => value.is_some(),
        SpecNode::Record(record) => record.variants.len() == 1,
        SpecNode::Map(map) => map.has_fixed_keys(),
        SpecNode::Option { none, some } => *none == some.is_none(),
        SpecNode::Shape(_) | SpecNode::Items(_) => true,
    };
    if !is_exact {
        bail!(Format, "expected the spec of one value, found {}", spec.title());
    }
    spec.try_children(|step, child| path.with(step.segment(), |path| match_entries(child, path, entries)))
}

/// The key and the spec of each tensor of a leaf: under the leaf's name if it has one, else its path.
fn part_keys(layout: Layout, whole: &TensorSpec, path: &mut Path) -> Vec<(String, TensorSpec)> {
    let mut named = Path::default();
    let base = if whole.name.is_empty() {
        path
    } else {
        named.push(Segment::field(whole.name.clone()));
        &mut named
    };
    let keyed = |(segments, part)| (base.with(segments, |path| path.to_dotted()), part);
    layout.parts(whole).into_iter().map(keyed).collect()
}

/// The key of each tensor in the order of leaves, and `spec` with a name on each leaf whose dotted path
/// is taken: by an earlier leaf, or by the format.
pub(super) fn assign_keys(spec: &AnySpec) -> Result<(AnySpec, Vec<String>)> {
    let mut keys = Vec::new();
    spec.visit_ends(&mut Path::default(), true, &mut |path, end, _| {
        if let SpecNode::Leaf(layout, whole) = &end.0 {
            keys.extend(part_keys(*layout, whole, path).into_iter().map(|(key, _)| key));
        }
    });
    let natural: HashSet<&str> = keys.iter().map(String::as_str).collect();
    if natural.len() == keys.len() && !natural.contains(METADATA) {
        return Ok((spec.clone(), keys));
    }
    let (mut taken, mut given) = (HashSet::from([METADATA.to_owned()]), Vec::new());
    let mut copies = HashMap::<String, usize>::new();
    let spec = map_leaves(spec, &mut Path::default(), &mut |path, layout, whole| {
        let mut whole = whole.clone();
        loop {
            let parts = part_keys(layout, &whole, path);
            // A made-up name must not take the natural one of a later leaf.
            let is_free =
                |key: &str| !taken.contains(key) && (whole.name.is_empty() || !natural.contains(key));
            if parts.iter().all(|(key, _)| is_free(key)) {
                taken.extend(parts.iter().map(|(key, _)| key.clone()));
                given.extend(parts.into_iter().map(|(key, _)| key));
                return whole;
            }
            let dotted = path.to_dotted();
            let copy = copies.entry(dotted.clone()).and_modify(|copy| *copy += 1).or_insert(2);
            whole = whole.with_name(format!("{dotted}#{copy}"));
        }
    })?;
    Ok((spec, given))
}

/// Undoes [`assign_keys`].
pub(super) fn without_keys(spec: &AnySpec) -> Result<AnySpec> {
    map_leaves(spec, &mut Path::default(), &mut |_, _, whole| whole.clone().with_name(""))
}

fn map_leaves(
    spec: &AnySpec,
    path: &mut Path,
    replace: &mut dyn FnMut(&mut Path, Layout, &TensorSpec) -> TensorSpec,
) -> Result<AnySpec> {
    match &spec.0 {
        SpecNode::Leaf(layout, whole) => Ok(AnySpec(SpecNode::Leaf(*layout, replace(path, *layout, whole)))),
        _ => spec
            .map_children(|step, child| path.with(step.segment(), |path| map_leaves(child, path, replace))),
    }
}
