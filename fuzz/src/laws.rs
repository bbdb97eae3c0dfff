//! What must hold of whatever was read.

use std::collections::BTreeMap;
use std::path::Path;

use extype::reflect::{Content, Entry};
use extype::{AnySpec, Checkpoint, DynTensor, Field, Result, TypeSpec, batch, spec_of, tree};
use extype::{Loader, safetensors};

use crate::{State, each_sample};

/// The value, if there is one. An error must be short.
pub fn outcome<T>(result: Result<T>) -> Option<T> {
    result
        .map_err(|error| assert!(error.to_string().chars().count() < 4000, "{error}"))
        .ok()
}

pub fn spec(spec: &AnySpec) {
    std::hint::black_box((
        format!("{spec} {spec:#} {spec:?}"),
        spec.leaf_specs(),
        spec.tensor_specs(),
    ));
    let json = serde_json::to_string(spec).unwrap();
    assert_eq!(
        &serde_json::from_str::<AnySpec>(&json).unwrap(),
        spec,
        "{json}"
    );
    assert!(spec.is_subtype_of(spec), "{spec}");
    let merged = spec.merge(spec).unwrap();
    assert!(
        spec.is_subtype_of(&merged) && merged.is_subtype_of(spec),
        "{spec} became {merged}"
    );
    for changed in [spec.batched(None), spec.batched(Some(2)), spec.unbatched()] {
        std::hint::black_box(outcome(changed).map(|changed| changed.to_string()));
    }
}

/// A loaded value is as good as any other.
pub fn value<T: Field>(value: &T) {
    let exact = spec_of(value);
    assert!(exact.accepts(value), "{exact}");
    spec(&exact.erase());
    let bytes = safetensors::to_bytes(value).unwrap();
    assert!(
        safetensors::to_bytes(&safetensors::from_bytes::<T>(&bytes).unwrap()).unwrap() == bytes
    );
    outcome(batch::stack([value, value]));
    outcome(batch::index(value, 0));
    std::hint::black_box(tree::summary(value).to_string());
}

/// Loads a file as one type, strictly and leniently.
pub fn load<T: Field>(bytes: &[u8]) {
    for loader in [Loader::new(), Loader::new().ignore_unused().cast_floats()] {
        outcome(loader.from_bytes::<T>(bytes)).inspect(value);
    }
}

pub fn with_file<R>(bytes: &[u8], read: impl FnOnce(&Path) -> R) -> R {
    let path = std::env::temp_dir().join(format!("extype-fuzz-{}.safetensors", std::process::id()));
    std::fs::write(&path, bytes).unwrap();
    let result = read(&path);
    std::fs::remove_file(path).unwrap();
    result
}

/// Reads a file in every way.
pub fn checkpoint(bytes: &[u8]) {
    type Flat = BTreeMap<String, DynTensor>;
    let loader = Loader::new().ignore_unused();
    let (stored, ways) = with_file(bytes, |path| {
        // SAFETY: only this process knows the file, and it is removed before another is written.
        let mapped = unsafe { loader.load_mapped::<Flat>(path) };
        (
            outcome(safetensors::read_spec(path)),
            [loader.load(path), mapped, loader.from_bytes(bytes)],
        )
    });
    let ways = ways.map(|loaded| outcome(loaded).map(|flat| safetensors::to_bytes(&flat).unwrap()));
    assert!(ways[0] == ways[1] && ways[1] == ways[2]);
    let Some(stored) = stored else {
        return assert!(ways[0].is_none());
    };
    spec(&stored);
    each_sample!(load(bytes));
    load::<State>(bytes);
    load::<Flat>(bytes);
}

/// Reads a file of NumPy or PyTorch, whole and one tensor at a time.
pub fn arrays(bytes: &[u8]) {
    /// Compression and strides of 0 make sound files whose tensors would only slow the search.
    const MOST_ELEMENTS: usize = 1 << 18;

    let Some(checkpoint) = with_file(bytes, |path| outcome(Checkpoint::open(path))) else {
        return assert!(outcome(Loader::new().ignore_unused().from_bytes::<()>(bytes)).is_none());
    };
    let count = |entry: &Entry| match &entry.content {
        Content::Tensor(spec) => spec.shape().num_elements().unwrap().unwrap(),
        Content::Packed { dims, .. } => dims.iter().product(),
        _ => 0,
    };
    if checkpoint
        .entries()
        .iter()
        .map(count)
        .fold(0, usize::saturating_add)
        > MOST_ELEMENTS
    {
        return;
    }
    let whole = outcome(Loader::new().from_bytes::<BTreeMap<String, DynTensor>>(bytes));
    for Entry { key, content, .. } in checkpoint.entries() {
        let alone = outcome(checkpoint.read(key));
        if let (Content::Tensor(spec), Some(tensor)) = (content, &alone) {
            assert!(spec.accepts(tensor), "{key}");
        }
        if let Some(together) = whole.as_ref().and_then(|whole| whole.get(key)) {
            assert!(
                safetensors::to_bytes(together).unwrap()
                    == safetensors::to_bytes(&alone.unwrap()).unwrap()
            );
        }
    }
    each_sample!(load(bytes));
}
