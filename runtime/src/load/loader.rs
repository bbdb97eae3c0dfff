//! The options of a load. The formats add the methods that read.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

#[cfg(feature = "candle")]
use super::device::LoadDevice;
use super::fill::FillValue;
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::path::Path;
use crate::base::text::brief;
use crate::field::{Field, exact_spec};
use crate::spec::AnySpec;

/// Loads a checkpoint with options.
///
/// Its options serve every format, and [`reflect::Binding`](crate::reflect::Binding) for one of
/// your own.
///
/// A file of ours gives the structure and the statics itself. In any other, the keys give the
/// structure, as in [`tree::from_named`](crate::tree::from_named), and statics come from `default`
/// or a template.
///
/// Keys go through [`rename_keys`](Self::rename_keys), then [`split`](Self::split),
/// [`join`](Self::join) and [`transpose`](Self::transpose) in the order of their calls, then
/// [`ignore`](Self::ignore), then [`tie`](Self::tie). Every option names whole keys, prefix and
/// all. In a pattern, `*` is one segment and `**` any number. It is an error if one of those, or
/// [`set`](Self::set) or [`fill_from`](Self::fill_from), matches nothing.
///
/// ```
/// # #[cfg(feature = "safetensors")] {
/// use std::collections::BTreeMap;
///
/// use extype::{ExtensionType, Loader, Tensor, f16, safetensors};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Norm {
///     weight: Tensor<f32>,
/// }
///
/// let half = Tensor::from([f16::ONE; 2]);
/// let keys = ["model.norm.weight", "model.norm.steps", "head.weight"];
/// let bytes = safetensors::to_bytes(&BTreeMap::from(keys.map(|key| (key.to_string(), half.clone()))))?;
///
/// let loader = Loader::new().prefix("model.norm").ignore("**.steps").cast_floats();
/// let norm: Norm = loader.from_bytes(&bytes)?;
/// assert_eq!(norm.weight().as_slice(), [1.0, 1.0]);
/// # }
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Names
///
/// A file that has a field under two of its names is an error, until you `ignore` one. `set` takes the
/// field's own name as well as the file's. The other options take the file's.
///
/// A `Vec`, map or `Option` that no key reaches is empty. If you misnamed it, the file's keys for it are
/// reported as unused.
///
/// # The order of checks
///
/// One report lists up to six keys of each kind that are missing, unused or mismatched. It includes the
/// mistakes of `split`, `join` and `transpose`, and never suggests ignoring a key that looks like a
/// missing one.
///
/// The remaining checks stop at the first fault. Dim names, each `len`, and each range with a bound such
/// as `{self.max}` come next, still from the header if their sizes are known by then. `values` and
/// `validate` are checked as the value is built. So are the dim names of a file in which no tensor has
/// more than 65,536 elements.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Loader {
    pub(super) prefix: String,
    pub(super) ignore_unused: bool,
    pub(super) cast_floats: bool,
    pub(super) template: Option<AnySpec>,
    pub(super) ignored: Vec<String>,
    pub(super) settings: Vec<Setting>,
    pub(super) ties: Vec<KeyTie>,
    pub(super) renames: Vec<KeyMapping>,
    pub(super) reshapes: Vec<KeyReshape>,
    pub(super) floats: Option<DType>,
    #[cfg(feature = "candle")]
    pub(super) device: Option<LoadDevice>,
    /// An option returns no `Result`, so its error waits for the load.
    fill: Option<Arc<AssertUnwindSafe<Result<FillValue>>>>,
}

#[derive(Clone, Debug)]
pub(super) struct Setting {
    pub(super) pattern: String,
    /// The exact spec of the value.
    pub(super) value: AnySpec,
}

#[derive(Clone, Debug)]
pub(super) struct KeyTie {
    pub(super) key: String,
    pub(super) source: String,
}

/// One call of `split`, `join` or `transpose`. Its keys are patterns.
#[derive(Clone, Debug)]
pub(super) struct KeyReshape {
    pub(super) from: Vec<String>,
    pub(super) to: Vec<String>,
    pub(super) kind: ReshapeKind,
}

#[derive(Clone, Debug)]
pub(super) enum ReshapeKind {
    Split { axis: usize, sizes: Vec<usize> },
    Join { axis: usize },
    Transpose,
}

type RenameKey = dyn Fn(&str) -> Result<String> + Send + Sync;

/// The loader only ever calls the closure, so a panic in it leaves nothing of the loader's half
/// done.
#[derive(Clone)]
pub(super) struct KeyMapping(Arc<AssertUnwindSafe<Box<RenameKey>>>);

impl KeyMapping {
    pub(super) fn apply(&self, key: &str) -> Result<String> {
        (self.0.0)(key).map_err(|error| error.context(format_args!("renaming `{}`", brief(key))))
    }
}

impl fmt::Debug for KeyMapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyMapping").finish_non_exhaustive()
    }
}

impl Loader {
    /// A loader that takes the whole file, leaves nothing unused and converts nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Loads the part under a dotted path, with or without its last dot. The rest of the file is
    /// not read, and does not count as unused. A shard that holds none of the part may be absent.
    pub fn prefix(mut self, prefix: impl AsRef<str>) -> Self {
        let prefix = prefix.as_ref();
        self.prefix = prefix.strip_suffix('.').unwrap_or(prefix).to_owned();
        self
    }

    /// Passes over the tensors and stored statics that the type has no place for.
    ///
    /// A `Vec` or a map of tensors that gets none, beside keys that are passed over, is taken to be
    /// misnamed and is an error. Give it a `default` if it may be empty. So is an `Option` or a
    /// `default` field that the file lacks, beside a key that looks like a misspelling of its name.
    pub fn ignore_unused(mut self) -> Self {
        self.ignore_unused = true;
        self
    }

    /// Converts a float tensor to the float dtype that its field declares, to the nearest value. It
    /// is an error if that changes its meaning: an element overflows, one of its whole numbers
    /// changes, it becomes all zeros, or it is a quantised weight whose scale the type does not
    /// take.
    ///
    /// A scale has the weight's key followed by `_scale`, `_scale_inv`, `_scales`, `_global_scale`,
    /// `.scale`, `._scale` or `.scales`, or has `scale`, `scales`, `scale_inv`, `scale_weight` or
    /// `w_scale` in place of `weight`.
    ///
    /// Of the two `F4`s in a byte, the first is in the low bits. A field of `u8` gets the bytes instead,
    /// so `F4[n, 32]` is `u8[n, 16]`. If a row does not fill whole bytes, that tensor is flat.
    pub fn cast_floats(mut self) -> Self {
        self.cast_floats = true;
        self
    }

    /// Converts to `dtype` each float tensor whose field leaves its dtype open, as a field of
    /// candle's tensor may. The rules are those of [`cast_floats`](Self::cast_floats), which is for
    /// the fields that declare one.
    ///
    /// It is an error if there is no such tensor. While one of candle's is cast between `f16` and
    /// `bf16`, it is held as `f32` too.
    pub fn floats(mut self, dtype: DType) -> Self {
        self.floats = Some(dtype);
        self
    }

    /// Moves each of candle's tensors to `device` as it is read, so that the model is never whole
    /// on the host. It is an error if the type has none.
    #[cfg(feature = "candle")]
    pub fn device(mut self, device: impl std::borrow::Borrow<candle_core::Device>) -> Self {
        self.device = Some(LoadDevice(Arc::new(AssertUnwindSafe(
            device.borrow().clone(),
        ))));
        self
    }

    /// Cuts each tensor that matches `key` along `axis`, into parts with these keys and sizes. A
    /// `*` or `**` in a part's key repeats what it matched.
    ///
    /// The sizes must add up to the axis. The fused tensor is read once, and held until its last part is
    /// made. Packed and quantised tensors cannot be split, joined or transposed.
    pub fn split(
        mut self,
        key: impl Into<String>,
        axis: usize,
        parts: impl IntoIterator<Item = (impl Into<String>, usize)>,
    ) -> Self {
        let parts = parts.into_iter().map(|(key, size)| (key.into(), size));
        let (to, sizes) = parts.unzip();
        self.reshapes.push(KeyReshape {
            from: vec![key.into()],
            to,
            kind: ReshapeKind::Split { axis, sizes },
        });
        self
    }

    /// Joins the tensors `parts` along `axis`, into the tensor `key`. A `*` or `**` repeats what it
    /// matched in the first part's key.
    pub fn join(
        mut self,
        parts: impl IntoIterator<Item = impl Into<String>>,
        axis: usize,
        key: impl Into<String>,
    ) -> Self {
        self.reshapes.push(KeyReshape {
            from: parts.into_iter().map(Into::into).collect(),
            to: vec![key.into()],
            kind: ReshapeKind::Join { axis },
        });
        self
    }

    /// Exchanges the two axes of each matrix that matches `key`.
    pub fn transpose(mut self, key: impl Into<String>) -> Self {
        let keys = vec![key.into()];
        self.reshapes.push(KeyReshape {
            from: keys.clone(),
            to: keys,
            kind: ReshapeKind::Transpose,
        });
        self
    }

    /// Takes the statics and variants that the file lacks from `value`, ahead of any `default`. It
    /// is of the type that is loaded. Its tensors are neither kept nor compared, so they may be
    /// empty.
    ///
    /// A `Vec` or a map in it needs all its items or none, unless the missing ones would get the same
    /// values anyway.
    pub fn template<T: Field>(mut self, value: &T) -> Self {
        self.template = Some(exact_spec(value.__node()));
        self
    }

    /// Passes over the keys that match, as if the file did not have them.
    pub fn ignore(mut self, pattern: impl Into<String>) -> Self {
        self.ignored.push(pattern.into());
        self
    }

    /// Gives `value` to each place of its type whose key matches, ahead of the file, a template and
    /// any `default`. It is a static, or a struct, an enum or a container of statics.
    ///
    /// A number takes the type of its field, if that holds it. Of two calls that match one place
    /// the later counts, and one for a field counts before one for its struct.
    ///
    /// It creates no item of a `Vec` and no `Some`. To fill a `default` field that the file lacks, it
    /// must give every part of it.
    pub fn set(mut self, pattern: impl Into<String>, value: impl Field) -> Self {
        self.settings.push(Setting {
            pattern: pattern.into(),
            value: exact_spec(value.__node()),
        });
        self
    }

    /// If the file lacks `key`, it is the tensor `source`, in the same memory. That counts as a use
    /// of `source`, which may lie outside the prefix.
    pub fn tie(mut self, key: impl Into<String>, source: impl Into<String>) -> Self {
        self.ties.push(KeyTie {
            key: key.into(),
            source: source.into(),
        });
        self
    }

    /// Maps each key of the file to the one that the type and the other options see. Several calls
    /// apply in turn.
    ///
    /// The statics of a file of ours have keys too. A saved variant moves with the keys of its
    /// fields.
    pub fn rename_keys(
        mut self,
        rename: impl Fn(&str) -> Result<String> + Send + Sync + 'static,
    ) -> Self {
        self.renames
            .push(KeyMapping(Arc::new(AssertUnwindSafe(Box::new(rename)))));
        self
    }

    /// Takes the tensors that the file lacks from `value`. Without a [`template`](Self::template),
    /// it is that too.
    ///
    /// It is of the type that is loaded, or a struct with just some of its fields. Our own tensors
    /// are shared. So are candle's, which keep their device and their gradient. Any other backend's
    /// are copied to the host now.
    ///
    /// It could hide a misspelled name. So it is an error if the file gives nothing at all, or if an
    /// unused key has the shape of a filled tensor and nearly its name. `ignore` that key if it really
    /// is another.
    pub fn fill_from<T: Field>(mut self, value: &T) -> Self {
        let fill = FillValue::holding(value.__erased());
        self.fill = Some(Arc::new(AssertUnwindSafe(fill)));
        self
    }

    /// The options for an `update` of this value.
    #[cfg(feature = "safetensors")]
    pub(crate) fn updating<T: Field>(&self, value: &T) -> Result<Self> {
        if self.fill.is_some() {
            crate::base::error::bail!(
                Invalid,
                "expected `update` or `fill_from`, found both; `update` fills from its own value"
            );
        }
        let fill = FillValue::outline(value.__erased());
        Ok(Self {
            fill: Some(Arc::new(AssertUnwindSafe(Ok(fill)))),
            ..self.clone()
        })
    }

    /// Whether a load may take the tensor that has this key in the file.
    #[cfg(feature = "safetensors")]
    pub(crate) fn may_take(&self, key: &str) -> bool {
        let renamed = self
            .renames
            .iter()
            .try_fold(key.to_owned(), |key, rename| rename.apply(&key));
        let Ok(key) = renamed else { return true };
        let is_inside = crate::base::dotted::is_within(&key, &self.prefix);
        is_inside || self.ties.iter().any(|tie| tie.source == key)
    }

    #[cfg(feature = "safetensors")]
    pub(crate) fn has_prefix(&self) -> bool {
        !self.prefix.is_empty()
    }

    /// Whether an option may add keys that a saved value does not have.
    pub(super) fn adds_keys(&self) -> bool {
        !self.ties.is_empty() || !self.reshapes.is_empty()
    }

    pub(super) fn fill(&self) -> Result<Option<&FillValue>> {
        let fill = self.fill.as_ref().map(|outcome| outcome.0.as_ref());
        fill.transpose()
            .map_err(|error| error.clone().context("`fill_from`"))
    }

    /// The key that the file has for a path in the loaded type.
    pub(super) fn whole_key(&self, path: &Path) -> String {
        match (self.prefix.as_str(), path.to_dotted()) {
            ("", key) => key,
            (prefix, key) if key.is_empty() => prefix.into(),
            (prefix, key) => format!("{prefix}.{key}"),
        }
    }
}
