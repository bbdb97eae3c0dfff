//! The traits that name each other: a [`Field`] has a [`TypeSpec`], and is built from a [`Source`].

use std::any::{Any, TypeId};
use std::fmt::{Debug, Display};
use std::hash::Hash;

use super::check::{Bindings, Fit, checked};
use super::doubts::Reach;
use super::specs::{Handle, SpecInput, SpecOutput, conform};
use super::walk::{Derived, Describe, Node, Read, RecordInfo, TypeInfo, TypedLeaf, dim_map_under};
use crate::base::error::Result;
use crate::base::path::{OwnedSegment, Path};
use crate::base::scalar::{KeyRef, StaticRef, StaticType};
use crate::spec::{AnySpec, DimCursor, DimMap, Join, LeafSpec, TensorShape, TensorSpec};
use crate::tensor::reserve;

/// A type that can be a field of an extension type.
///
/// It is implemented for:
///
/// - leaves: [`Tensor`](crate::Tensor), [`DynTensor`](crate::DynTensor) and any other [`Leaf`](crate::Leaf);
/// - static values: integers, floats, `bool`, `char`, `String`, `()`, [`DType`](crate::DType) and
///   `PhantomData`;
/// - [`TensorShape`](crate::TensorShape), which is related and batched like a tensor's shape;
/// - `Option`, `Box`, `Arc`, tuples up to 12, arrays, `Vec`, and `BTreeMap` and `HashMap` with string
///   or integer keys;
/// - types that derive [`ExtensionType`](macro@crate::ExtensionType).
///
/// Do not implement it by hand: derive it, or use [`impl_leaf!`](crate::impl_leaf).
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of an extension type",
    label = "not a tensor, a static value, a container of fields or an extension type",
    note = "derive `ExtensionType` on it, or mark the field `#[extype(opaque)]` to keep it as a static value",
    note = "files cannot hold an opaque value; to store one, keep a number or a `String` instead, as for a `Duration` or a `PathBuf`",
    note = "`Cell`, `RefCell`, `Mutex` and references are not fields: a value could change after its checks"
)]
pub trait Field: Clone + 'static {
    /// The spec of this type: a [`TensorSpec`](crate::TensorSpec) for a leaf, `FooSpec` for a derived
    /// `Foo`, and a [`SpecOf`](crate::SpecOf) for the others.
    type Spec: TypeSpec;

    /// What a spec's constructor takes for this field: the value of a static, else its spec.
    type SpecInput: SpecInput;

    /// What a spec's getter returns for this field: an `Option` of a static (`None` is any value),
    /// else its spec.
    type SpecOutput: SpecOutput;

    #[doc(hidden)]
    const __REACH_0: Reach = Reach::Nothing;
    #[doc(hidden)]
    const __REACH_1: Reach = Self::__REACH_0;
    #[doc(hidden)]
    const __REACH_2: Reach = Self::__REACH_1;
    #[doc(hidden)]
    const __REACH_3: Reach = Self::__REACH_2;

    /// The value with its type erased. A pointer gives what it holds.
    #[doc(hidden)]
    fn __erased(&self) -> &dyn Read;

    #[doc(hidden)]
    #[inline]
    fn __node(&self) -> Node<'_> {
        self.__erased().__node()
    }

    #[doc(hidden)]
    fn __describe() -> TypeInfo;

    #[doc(hidden)]
    fn __build<S: Source>(source: &mut S, at: &S::Place) -> Result<Self>;
}

#[inline]
pub(crate) fn dim_map<T: Field>() -> &'static DimMap {
    dim_map_under(TypeId::of::<T>(), T::__describe)
}

/// A cursor that a type pulls its parts from. An operation that makes values is an implementation of this.
///
/// A type asks the one question for its kind of node about a *place*, then enters each child in order,
/// which gives the child's place. To leave a child is to drop its place. Every child uses the same source,
/// so the compiler sees one instance of each type's `__build`, even for a recursive type.
///
/// The type puts the child's path on errors.
#[doc(hidden)]
pub trait Source: Sized {
    /// What the source must know of one node.
    type Place;

    fn leaf<L: TypedLeaf>(&mut self, at: &Self::Place) -> Result<L>;

    fn scalar<'a>(&'a mut self, at: &'a Self::Place, ty: StaticType) -> Result<StaticRef<'a>>;

    fn shape(&mut self, at: &Self::Place) -> Result<TensorShape>;

    fn record(&mut self, at: &Self::Place, info: &'static RecordInfo) -> Result<RecordStart>;

    /// `None` says that the field is absent, and the type uses its default.
    fn enter_field(
        &mut self,
        at: &Self::Place,
        info: &'static RecordInfo,
        variant: usize,
        index: usize,
    ) -> Result<Option<Self::Place>>;

    /// Takes a record whose fields are built. Only a source of drafts, which no user sees, may leave its checks out.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn finish<T: Derived>(&mut self, _at: &Self::Place, value: T) -> Result<T> {
        checked(value)
    }

    /// The length of a sequence.
    fn sequence(&mut self, at: &Self::Place, element: Describe) -> Result<usize>;

    fn enter_item(&mut self, at: &Self::Place, index: usize) -> Result<Self::Place>;

    /// The items of a sequence. A source that can take them whole overrides it.
    #[inline]
    fn items<T: Field>(&mut self, at: &Self::Place) -> Result<Vec<T>> {
        build_items(self, at)
    }

    /// Calls `build` for each entry of a map, by ascending key. It is a loop of the source's own, as a map
    /// cannot be entered by position.
    fn entries(
        &mut self,
        at: &Self::Place,
        build: impl FnMut(&mut Self, &KeyRef<'_>, &Self::Place) -> Result<()>,
    ) -> Result<()>;

    /// The place of what an option holds, if it is a `Some`.
    fn enter_some(&mut self, at: &Self::Place) -> Result<Option<Self::Place>>;
}

/// How a record is to be built.
pub enum RecordStart {
    /// Field by field; 0 for a struct or a tuple.
    Variant(usize),
    /// The source has the finished value, which a `custom_batch` type made.
    Whole(Box<dyn Any>),
}

/// The items of a sequence, one place at a time.
pub(crate) fn build_items<T: Field, S: Source>(source: &mut S, at: &S::Place) -> Result<Vec<T>> {
    let count = source.sequence(at, T::__describe)?;
    let mut items = reserve(count)?;
    for index in 0..count {
        let item = source
            .enter_item(at, index)
            .and_then(|place| T::__build(source, &place));
        match item {
            Ok(item) => items.push(item),
            Err(error) => return Err(error.under(OwnedSegment::Index(index))),
        }
    }
    Ok(items)
}

/// A set of values, described by their structure, statics, dtypes and shapes.
///
/// [`TensorSpec`], [`SpecOf`](crate::SpecOf), [`AnySpec`] and each derived `FooSpec` implement it; the
/// trait is sealed. A spec displays on one line, and with `{:#}` as an indented tree.
///
/// ```
/// use extype::{ExtensionType, Tensor, TypeSpec};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Points {
///     #[extype(shape = [n, 2])]
///     xy: Tensor<f32>,
///     unit: String,
/// }
///
/// let one = Points::new(Tensor::zeros([1, 2])?, "m".into())?;
/// let two = Points::new(Tensor::zeros([2, 2])?, "m".into())?;
/// assert!(!one.spec().accepts(&two));
///
/// let both = one.spec().merge(&two.spec())?;
/// assert_eq!(both.to_string(), r#"Points { xy: f32[n, 2], unit: "m" }"#);
/// assert_eq!(both.check(&two)?.get("n"), Some(2));
/// assert!(both.is_subtype_of(&Points::declared_spec()));
/// # Ok::<(), extype::Error>(())
/// ```
///
/// Float statics compare by canonical bits in a spec: NaN matches NaN, and `0.0` matches `-0.0`.
///
/// Subtyping and compatibility solve no equations, know nothing of `validate`, and follow a size through
/// at most 16 names that are tied in a chain. `accepts` is exact.
pub trait TypeSpec: Handle + Clone + Eq + Hash + Debug + Display + Send + Sync + 'static {
    /// Whether one value could fit both this spec and `other`, a spec of the same type or a value.
    /// False is certain.
    fn is_compatible_with<Kind>(&self, other: &impl SpecOrValue<Self, Kind>) -> bool {
        other.__could_fit(&self.__as_any())
    }

    /// Whether every value that fits this spec fits `other`. True is certain.
    fn is_subtype_of(&self, other: &Self) -> bool {
        self.__as_any().is_subtype(&other.__as_any())
    }

    /// Whether `value` fits, dim names included.
    fn accepts(&self, value: &impl Field) -> bool {
        self.__as_any().admits(value.__node(), Fit::Certain)
    }

    /// Like [`accepts`](Self::accepts), and gives the size of each dim name.
    ///
    /// # Errors
    ///
    /// The first mismatch, with its path.
    fn check(&self, value: &impl Field) -> Result<Bindings> {
        self.__as_any().check_node(value.__node())
    }

    /// Widens shapes until both specs fit, as TensorFlow does. A rank clash gives unknown rank.
    ///
    /// # Errors
    ///
    /// If structure, statics or dtypes differ.
    fn most_specific_compatible_type(&self, other: &Self) -> Result<Self> {
        self.__as_any()
            .join(&other.__as_any(), Join::Shapes)
            .map(Self::__from_any)
    }

    /// [`most_specific_compatible_type`](Self::most_specific_compatible_type) over many specs, or `None`
    /// where that fails.
    fn most_specific_common_supertype<'a>(
        &self,
        others: impl IntoIterator<Item = &'a Self>,
    ) -> Option<Self> {
        others.into_iter().try_fold(self.clone(), |spec, other| {
            spec.most_specific_compatible_type(other).ok()
        })
    }

    /// A spec that accepts whatever either side accepts. Beyond shapes, it widens lengths, keys, `None`
    /// and `Some`, variants and statics. It is commutative, associative and idempotent.
    ///
    /// | one side | the other | merged |
    /// |---|---|---|
    /// | `f32[n, n]` | `f32[n, _]` | `f32[n, _]` |
    /// | `[f32[2]]` | `[f32[2], i64[2]]` | `[any[2]; _]` |
    /// | `{"a": f32[]}` | `{}` | `{"a"?: f32[]}` |
    /// | `Side::Left` | `Side::Right` | `Side::Left \| Side::Right` |
    ///
    /// # Errors
    ///
    /// If one path has two dtypes.
    fn merge(&self, other: &Self) -> Result<Self> {
        self.__as_any()
            .join(&other.__as_any(), Join::Structure)
            .map(Self::__from_any)
    }

    /// The spec of a batch: each tensor gains a leading axis of this size, or of any size.
    ///
    /// # Errors
    ///
    /// If the type has no rows, or its patterns have no room for the axis.
    fn batched(&self, size: Option<usize>) -> Result<Self> {
        change_rows(self, |spec, dims| spec.with_batch_axis(size, dims))
    }

    /// The spec of one row of a batch: each tensor loses its leading axis.
    ///
    /// # Errors
    ///
    /// If a tensor is a scalar, or the type's patterns need the axis.
    fn unbatched(&self) -> Result<Self> {
        change_rows(self, AnySpec::without_batch_axis)
    }

    /// Each tensor and shape field, in the order of leaves. A nested type's dim names follow its path,
    /// as in `layers.0.seq`.
    fn leaf_specs(&self) -> Vec<(Path, LeafSpec)> {
        self.__as_any().list_leaves()
    }

    /// The tensors that [`tree::flatten`](crate::tree::flatten) gives, each named by its dotted path.
    ///
    /// One that a value may lack is optional, and `*` in a name stands for any index or key.
    fn tensor_specs(&self) -> Vec<TensorSpec> {
        self.__as_any().list_tensors()
    }

    /// The name of the type that the spec describes.
    fn value_type(&self) -> String {
        self.__as_any().type_name().into()
    }

    /// The same spec without its Rust type.
    fn erase(&self) -> AnySpec {
        self.__as_any().into_owned()
    }

    /// The type whose values the spec describes, where it is one type.
    #[doc(hidden)]
    fn __value_type() -> Option<TypeInfo>;

    /// Wraps a spec if some value of the right type could fit it.
    #[doc(hidden)]
    fn __from_checked(spec: AnySpec) -> Result<Self> {
        match Self::__value_type() {
            Some(info) => conform(&spec, info).map(Self::__from_any),
            None => spec.check_feasible().map(|()| Self::__from_any(spec)),
        }
    }
}

/// The type says where the rows are. A spec that has lost it still holds the declarations of its parts.
fn change_rows<S: TypeSpec>(
    spec: &S,
    change: impl Fn(&AnySpec, DimCursor<'_>) -> Result<AnySpec>,
) -> Result<S> {
    let spec = spec.__as_any();
    S::__from_checked(match S::__value_type() {
        Some(info) => change(&spec, dim_map_under(TypeId::of::<S>(), || info).root())?,
        None => change(&spec, DimMap::new(&vec![&*spec]).root())?,
    })
}

/// What [`TypeSpec::is_compatible_with`] takes: a spec of type `S`, or a value. The trait is sealed, and
/// `Kind` is inferred.
#[diagnostic::on_unimplemented(
    message = "`{S}` cannot be related to `{Self}`",
    label = "expected another `{S}`, or a value",
    note = "to relate the specs of two types at run time, call `.erase()` on both"
)]
pub trait SpecOrValue<S, Kind>: Operand<S, Kind> {}

pub trait Operand<S, Kind> {
    fn __could_fit(&self, spec: &AnySpec) -> bool;
}

pub enum IsSpec {}
pub enum IsValue {}

#[diagnostic::do_not_recommend]
impl<S: TypeSpec> SpecOrValue<S, IsSpec> for S {}

impl<S: TypeSpec> Operand<S, IsSpec> for S {
    fn __could_fit(&self, spec: &AnySpec) -> bool {
        spec.is_compatible(&self.__as_any())
    }
}

#[diagnostic::do_not_recommend]
impl<S, V: Field> SpecOrValue<S, IsValue> for V {}

impl<S, V: Field> Operand<S, IsValue> for V {
    fn __could_fit(&self, spec: &AnySpec) -> bool {
        spec.admits(self.__node(), Fit::Possible)
    }
}
