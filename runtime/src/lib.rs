//! Structs of tensors whose shapes are checked whenever one is made.
//!
//! [`#[derive(ExtensionType)]`](macro@ExtensionType) declares how the shapes of your type's tensors relate.
//! Batching, files and requests then work on the type, and each of them ends in its checks.
//!
//! ```
//! use extype::{ExtensionType, Pad, Padder, Tensor};
//!
//! #[derive(Clone, Debug, ExtensionType)]
//! #[extype(rows = batch)]
//! pub struct Tokens {
//!     #[extype(shape = [batch @ .., seq @ 1..=512])]
//!     ids: Tensor<i64>,
//!     #[extype(shape = [batch @ .., seq])]
//!     mask: Tensor<bool>,
//! }
//!
//! let long = Tokens::new(Tensor::from([7, 8, 9]), Tensor::from([true; 3]))?;
//! let short = Tokens::new(Tensor::from([5]), Tensor::from([true]))?;
//! assert!(long.with_mask(Tensor::from([true; 2])).is_err());
//!
//! let (both, _padding) = Padder::new().pad("seq", Pad::right()).stack([&long, &short])?;
//! assert_eq!(both.ids(), &Tensor::from([[7, 8, 9], [5, 0, 0]]));
//! # Ok::<(), extype::Error>(())
//! ```
//!
//! The manual is the `docs` folder of the repository, and `docs/guide.md` teaches the ideas in order.
//! These pages use three of its words: a *leaf* is a tensor in a value, a *static* is a plain value beside
//! the tensors, and a *spec* describes values without their elements.
//!
//! | to | start at |
//! |---|---|
//! | declare a type, or check a function | [`ExtensionType`](macro@ExtensionType), [`Field`], [`checked`] |
//! | stack, slice and pad values | [`batch`], [`Padder`] |
//! | keep a replay buffer or a cache | [`RingBuffer`], [`GrowingBuffer`] |
//! | map or compare all tensors of a value | [`tree`] |
//! | describe values, and hold others to that | [`TypeSpec`] |
//! | load a checkpoint | [`Loader`], with the feature `safetensors`, `npz` or `torch` |
//! | read requests, data sets or ONNX models | the features `json`, `oip`, `arrow`, `parquet` and `ort` |
//! | pass values to and from Python | the feature `pyo3` |
//! | make test data, or check that a model keeps its rows apart | the feature `testing` |
//! | add a format | [`reflect`] |

#![deny(missing_docs)]

// The derive names this crate `extype`, here as everywhere.
extern crate self as extype;

mod base;

mod spec;
mod tensor;

mod field;

pub mod batch;
mod load;
pub mod tree;

mod composite;
mod flow;
pub mod reflect;
#[cfg(feature = "testing")]
pub mod testing;

mod backend;
mod formats;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use half::{bf16, f16};
pub use num_complex::Complex;

pub use crate::base::dtype::{DType, Element, F8E4M3, F8E5M2};
pub use crate::base::error::{Error, ErrorKind, Result};
pub use crate::base::path::Path;
pub use crate::batch::buffer::{GrowingBuffer, RingBuffer};
pub use crate::batch::join::Stacker;
pub use crate::batch::pad::{GroupKey, Padder, Padding};
pub use crate::composite::{
    DenseTensor, DynRaggedTensor, DynSparseTensor, Ragged, RaggedTensor, Sparse, SparseTensor,
};
pub use crate::field::{
    Bindings, CustomBatch, Dims, ExtensionType, Field, Leaf, SpecOf, SpecOrValue, TypeSpec,
    infer_spec, spec_of,
};
pub use crate::flow::control::{self, loops::Loop, scan::Scan};
pub use crate::flow::function::{CacheStats, Function, FunctionBuilder, Specialization};
pub use crate::flow::layer::{Chain, Layer, LayerSummary, Model};
pub use crate::flow::tensor_array::{TensorArray, TensorArrayBuilder};
#[cfg(feature = "arrow")]
pub use crate::formats::arrow;
#[cfg(feature = "safetensors")]
pub use crate::formats::checkpoint::Checkpoint;
#[cfg(feature = "npz")]
pub use crate::formats::checkpoint::public::npz;
#[cfg(feature = "safetensors")]
pub use crate::formats::checkpoint::public::safetensors;
#[cfg(feature = "ort")]
pub use crate::formats::onnx;
#[cfg(feature = "pyo3")]
pub use crate::formats::python;
#[cfg(feature = "json")]
pub use crate::formats::serde::json;
#[cfg(feature = "oip")]
pub use crate::formats::serde::oip;
pub use crate::load::Loader;
pub use crate::spec::{
    AnySpec, DYNAMIC_DIM, LeafSpec, RaggedSpec, SparseSpec, TensorShape, TensorSpec,
};
pub use crate::tensor::{DynTensor, Lent, MAX_RANK, Pad, Tensor};
pub use crate::tree::diff::{Difference, DifferenceKind};
pub use crate::tree::summary::Summary;

/// Makes a struct or an enum an immutable, checked value with a derived spec.
///
/// For `struct Foo` it implements [`Field`], [`trait@ExtensionType`] and `PartialEq`, and generates:
///
/// | item | what |
/// |---|---|
/// | `Foo::new(a, b)` | the fields in order, checked |
/// | `foo.a()`, `foo.with_a(a)` | a field; a checked copy with that field replaced |
/// | `FooFields { a, b }.build()`, `foo.into_fields()` | every field by name |
/// | `FooSpec`, with `new` and getters | the type's [`TypeSpec`] |
///
/// An enum is a union: it has no `new` or getters, and its spec has a constructor for each variant.
///
/// | `#[extype(..)]` | on | meaning |
/// |---|---|---|
/// | `shape = [batch @ .., 3, seq]` | field | a pattern for each tensor in the field; `seq @ 1..=512` limits a size |
/// | `dtype = f32`, `dtype = float`, `dtype = int` | field | the dtype of a leaf that knows it only at run time |
/// | `len = layers` | field | the length of a `Vec` or a map |
/// | `values = 0..vocabulary` | field | a range for every element |
/// | `rows = batch` | struct | the dim that batching cuts and joins, unless the patterns make it plain |
/// | `shared` | field | it has no rows: a batch and each of its parts hold it whole |
/// | `dims(input = hidden, batch)` | field | ties a nested type's dim names to this type's |
/// | `rename = "LayerNorm"`, `flatten` | field | its name in files and models; no name of its own |
/// | `alias = "gamma"` | field | a further name that files and models may use |
/// | `getter = name` | field | another name for its getter |
/// | `default`, `default = expr` | field | left out of `new`; used when a file lacks it |
/// | `pad = -100` | field | the fill in padded batches |
/// | `opaque` | field | any `Clone + Eq + Hash + Debug + Send + Sync` type, as a static value |
/// | `validate = path` | struct | `fn(&Self) -> Result<(), E>`, run after the shape checks |
/// | `constructor = name` | struct | renames `new`, and makes it, `with_*` and `FooFields` private |
/// | `custom_batch` | struct | batches through [`CustomBatch`] |
/// | `serde` | type | serde's `Serialize`, and a `Deserialize` that runs the checks; needs the feature `serde` |
/// | `no_eq`, `vis = pub(crate)`, `bound = ".."` | type | no `PartialEq`; visibility; generic bounds |
/// | `name = "pkg.Foo"`, `spec = Name`, `fields = Name`, `crate = path` | type | names |
///
/// ```
/// use extype::{ExtensionType, Tensor};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Linear {
///     #[extype(shape = [output, input])]
///     weight: Tensor<f32>,
///     #[extype(shape = [output])]
///     bias: Option<Tensor<f32>>,
/// }
///
/// let layer = Linear::new(Tensor::zeros([4, 2])?, None)?;
/// assert_eq!(
///     layer.with_bias(Some(Tensor::zeros([2])?)).unwrap_err().to_string(),
///     "Linear.bias: axis 0 is 2, but `output` is 4 (from Linear.weight, axis 0); declared [output]"
/// );
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Generated names
///
/// The getters and `new` have the field's doc comment, and say what its attributes require. With `vis`,
/// `FooSpec` is a type alias. A getter of `FooSpec` gives a static as an `Option`, where `None` is any
/// value.
///
/// The fields of a tuple struct are named `0`, `1` and so on, with getters `_0()` and setters
/// `with_0()`.
///
/// An enum has no constructor, getters or `FooFields`. Its spec has one constructor for each variant, in
/// snake case: `RgbImage` gives `FooSpec::rgb_image(..)`, and `Type` gives `r#type`. A name gains a `_`
/// if it cannot be raw (`crate`, `super`), or if an earlier variant took it.
///
/// The only field of a tuple variant has no name, so it takes no `rename` or `flatten`.
///
/// A field needs `getter` if its name would clash with a generated method: `new`, `spec`,
/// `declared_spec`, `into_fields`, `clone`, `with_a` beside a field `a`, or a method of `TypeSpec` such
/// as `merge`, `check` or `batched`.
///
/// # Shapes, lengths and values
///
/// - `shape` applies to each tensor in an `Option`, a `Box`, an `Arc`, a `Vec`, an array or a map.
/// - A ragged axis fails every range.
/// - If all tensors that have `n` are absent, `2 * n` allows any size. If any size would solve a
///   product, as in `0 * size`, the name has no size.
/// - `len` also reaches inside an `Option`. If it names several axes, as `batch @ ..` does, the length
///   is their product.
/// - `dtype = f32` is also spelled `F32` or `float32`. `dtype = int` is signed or unsigned, and not
///   `bool`.
/// - A bound of `values` such as `0.1` is first rounded to the tensor's dtype. A dim name is no bound
///   while all tensors that have it are absent, as in a `None`. Of a sparse tensor, only the stored
///   values count.
///
/// # Declarations that are in doubt
///
/// These do not compile:
///
/// | the declaration | settle it with |
/// |---|---|
/// | has a dim name that a nested type has too, other than by its own recursion | `dims(seq)`, or `dims(seq = _)` |
/// | has two fields whose types both have `batch`, or the same `rows` | the same, on each |
/// | has a dim `heads` beside an integer field `heads` | `{self.heads}`, or another name |
/// | has a pattern that its field's fixed rank cannot meet, or a `pad` that its dtype cannot hold | the right one |
///
/// The compiler sees a nested type through containers, tuples and up to three enums, but not the types
/// inside a nested struct. A generic field is checked where its type is known, by `cargo build` and not
/// by `cargo check`. A `pad` that is computed by a call is checked when it is used.
///
/// # Equality
///
/// A hand-written `PartialEq` (`no_eq`) applies to that type alone: a derived type that holds it still
/// compares it field by field.
///
/// # Generics
///
/// Type and const parameters, defaults, where clauses and recursive types all work, and a pattern can
/// name a const parameter as `{WIDTH}`. The derive infers its bounds from how each field's type is
/// spelled:
///
/// | field type | bound |
/// |---|---|
/// | `T`, also inside `Vec`, `Option`, `Box`, `Arc`, an array, a tuple or a map's values | `T: Field` |
/// | `T::Item`, a map with a generic key or hasher | that type `: Field` |
/// | `Other<T>` | `Other<T>: Field`; none if `T` already has `Field` from the first row, or you bound it by `Field`, `Element`, `Leaf` or `ExtensionType` |
/// | the type itself, `PhantomData<T>` | none |
/// | a generic field with `opaque` or a bare `default` | the traits that the attribute needs |
///
/// Write `bound = ".."` where that is wrong: if two types hold each other and neither holds its
/// parameter directly (the compiler reports an overflow), or if `Other<T>` asks more of `T` than it
/// gets.
///
/// # What cannot derive
///
/// | input | why |
/// |---|---|
/// | a `pub` or `pub(..)` field in a struct | it could change after its checks |
/// | `#[derive(PartialEq)]` as well, without `no_eq` | the derive already gives one (E0119) |
/// | a lifetime parameter | a value owns its fields |
/// | `#[repr(packed)]` | getters lend references |
/// | a struct with `Drop` and a field that is not `Copy` | `into_fields` moves the fields out (E0509) |
/// | a C-style `union` | it does not know which field it holds; use an enum |
///
/// # Changing a struct
///
/// If other crates use your type, some edits break them.
///
/// | edit | code that uses the generated items |
/// |---|---|
/// | add a field with a `default` | `new`, getters and setters stay; `FooSpec::new` and `FooFields` literals without `..` break |
/// | add a field without one, or add or remove a `default` | `new` breaks too |
/// | reorder fields | `FooFields` stays; the arguments of `new` and `FooSpec::new`, and the order of leaves, change |
/// | rename a field, with `getter` and `rename` set to the old name | only `FooFields` breaks |
/// | add or tighten `shape`, `dtype`, `dims`, `len`, `values` or `validate` | compiles, and refuses more values |
///
/// With `constructor`, only the getters and `FooSpec` are public, which leaves a library the most room.
pub use extype_macros::ExtensionType;

/// Checks the arguments and the result of a function, as the derive checks fields.
///
/// An argument takes `shape`, `dtype`, `dims`, `len` and `values`, and those of the result go in the parentheses.
/// A name means one size throughout the call, and `{n}` may name another argument. The function returns any
/// `Result` whose error is `From<extype::Error>`. A check that passes allocates nothing.
///
/// ```
/// use extype::Tensor;
///
/// #[extype::checked(shape = [rows])]
/// fn project(
///     #[extype(shape = [rows, width])] matrix: &Tensor<f32>,
///     #[extype(shape = [width])] vector: &Tensor<f32>,
/// ) -> extype::Result<Tensor<f32>> {
///     let dot = |row: &[f32]| row.iter().zip(vector.as_slice()).map(|(a, b)| a * b).sum::<f32>();
///     Ok(matrix.as_slice().chunks(width).map(dot).collect())
/// }
///
/// let matrix = Tensor::from([[1.0, 2.0], [3.0, 4.0]]);
/// assert_eq!(project(&matrix, &[1.0, 1.0].into())?, Tensor::from([3.0, 7.0]));
/// assert_eq!(
///     project(&matrix, &[1.0].into()).unwrap_err().to_string(),
///     "project: `vector`: axis 0 is 1, but `width` is 2 (from `matrix`, axis 1); declared [width]"
/// );
/// # Ok::<(), extype::Error>(())
/// ```
///
/// A name that the body uses is a `usize` there, if it is one axis of an argument that is always present. A tuple
/// takes one group for each part, as in `checked((shape = [b, n]), ())`. `crate = path` names a renamed crate.
///
/// `self` takes the attributes too. A checked argument is of any type that can be a field, or is a
/// reference, a slice or an `Option` of one. The checks allocate only past 16 names.
///
/// The body cannot use `batch @ ..`, or a name that appears only in an `Option` or in the items of a
/// `Vec`. A dim cannot have the name of an argument. The result is held to the sizes that the arguments
/// had when the call began, even if the body changed or consumed them.
///
/// If the type of an argument has a dim name of the function, or two have `batch`, say `dims(batch)` or
/// `dims(batch = _)`. `cargo build` reports these errors, and `cargo check` does not. A name that is
/// written only once, in the result and without a range, is an error too: write `_` for any size.
pub use extype_macros::checked;

#[doc(hidden)]
pub use extype_macros::shape as __shape;

/// Builds a [`TensorShape`] from sizes, names, `_` and `..`.
///
/// `{expr}` is any `usize` expression, and a string is a name that need not be an identifier.
///
/// ```
/// use extype::shape;
///
/// let width = 8;
/// assert_eq!(shape![batch, {width * 2}, _].to_string(), "[batch, 16, _]");
/// assert_eq!(shape![.., 3].rank(), None);
/// ```
#[macro_export]
macro_rules! shape {
    ($($axes:tt)*) => {
        $crate::__shape!($crate; $($axes)*)
    };
}
