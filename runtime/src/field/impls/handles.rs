//! Typed handles on an [`AnySpec`].

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use crate::base::error::{Error, ErrorKind, Result};
use crate::field::{Field, Handle, SpecInput, TypeInfo, TypeSpec, conform, declared_spec};
use crate::spec::{AnySpec, Layout, RaggedSpec, SparseSpec, SpecNode, TensorSpec};

impl TypeSpec for AnySpec {
    fn __value_type() -> Option<TypeInfo> {
        None
    }
}

impl Handle for AnySpec {
    #[inline]
    fn __as_any(&self) -> Cow<'_, AnySpec> {
        Cow::Borrowed(self)
    }

    fn __from_any(spec: AnySpec) -> Self {
        spec
    }
}

impl AnySpec {
    /// The typed handle on this spec, narrowed by what `T` declares.
    ///
    /// ```
    /// use extype::{AnySpec, Tensor, TypeSpec, spec_of};
    ///
    /// let spec: AnySpec = spec_of(&vec![Tensor::from([1, 2])]).erase();
    /// assert!(spec.downcast::<Vec<Tensor<i32>>>().is_ok());
    /// assert!(spec.downcast::<Vec<Tensor<f32>>>().is_err());
    /// ```
    ///
    /// # Errors
    ///
    /// If no value of `T` could fit the spec.
    pub fn downcast<T: Field>(&self) -> Result<T::Spec> {
        conform(self, T::__describe()).map(T::Spec::__from_any)
    }
}

/// Makes the spec of one kind of leaf a handle. The pattern takes that kind of node apart.
macro_rules! leaf_handle {
    ($spec:ident, $kind:literal, |$this:ident| $to_any:expr, $node:pat => $from_node:expr, else $fallback:expr) => {
        impl Handle for $spec {
            #[inline]
            fn __as_any(&self) -> Cow<'_, AnySpec> {
                let $this = self;
                Cow::Owned($to_any)
            }

            #[inline]
            fn __from_any(spec: AnySpec) -> Self {
                if let $node = spec.0 { $from_node } else { $fallback }
            }
        }

        impl TypeSpec for $spec {
            fn __value_type() -> Option<TypeInfo> {
                None
            }

            fn __from_checked(spec: AnySpec) -> Result<Self> {
                match spec.0 {
                    $node => Ok($from_node),
                    _ => Err(Error::mismatch(ErrorKind::Structure, $kind, spec.title())),
                }
            }
        }

        crate::__serde_for_spec!([] [$spec] []);
    };
}
leaf_handle! {
    TensorSpec, "a dense tensor", |spec| AnySpec::dense(spec.clone()),
    SpecNode::Leaf(Layout::Dense, spec) => spec, else Self::any()
}
leaf_handle! {
    RaggedSpec, "a ragged tensor", |spec| spec.to_any(),
    SpecNode::Leaf(Layout::Ragged(ragged_rank), whole) => Self { whole, ragged_rank },
    else Self { whole: TensorSpec::any(), ragged_rank: None }
}
leaf_handle! {
    SparseSpec, "a sparse tensor", |spec| spec.to_any(),
    SpecNode::Leaf(Layout::Sparse, whole) => Self { whole }, else Self { whole: TensorSpec::any() }
}

/// The spec of a container or a static value of type `T`.
///
/// Build one with `From`, from the same container of specs. A static takes its value.
///
/// ```
/// use extype::{DType, SpecOf, Tensor, TensorSpec, TypeSpec, shape};
///
/// let row = TensorSpec::new(DType::F32, shape![n]);
/// let spec = SpecOf::<(u8, Vec<Tensor<f32>>)>::from((7, vec![row.clone(), row].into()));
/// assert_eq!(spec.to_string(), "(7, [f32[n], f32[n]])");
/// assert!(spec.accepts(&(7u8, vec![Tensor::from([1f32]), Tensor::from([2f32])])));
/// ```
pub struct SpecOf<T>(AnySpec, PhantomData<fn() -> T>);

impl<T: Field> SpecOf<T> {
    /// The spec that every `T` fits: any length, any keys, any value.
    pub fn declared() -> Self {
        Self::__from_any(declared_spec(T::__describe()))
    }

    pub(in crate::field) fn from_node(node: SpecNode) -> Self {
        Self::__from_any(AnySpec(node))
    }
}

impl<T: Field> SpecOf<Vec<T>> {
    /// Any number of elements that each fit `element`.
    pub fn any_length(element: T::SpecInput) -> Self {
        Self::from_node(SpecNode::Repeated(element.into_spec().into()))
    }
}

impl<T: Field> SpecOf<Option<T>> {
    /// `None`, or a `Some` that fits `inner`.
    pub fn optional(inner: T::SpecInput) -> Self {
        Self::from_node(SpecNode::Option {
            none: true,
            some: Some(inner.into_spec().into()),
        })
    }
}

impl<T> Handle for SpecOf<T> {
    #[inline]
    fn __as_any(&self) -> Cow<'_, AnySpec> {
        Cow::Borrowed(&self.0)
    }

    #[inline]
    fn __from_any(spec: AnySpec) -> Self {
        Self(spec, PhantomData)
    }
}

impl<T: Field> TypeSpec for SpecOf<T> {
    fn __value_type() -> Option<TypeInfo> {
        Some(T::__describe())
    }
}

impl<T> Clone for SpecOf<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T> PartialEq for SpecOf<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for SpecOf<T> {}

impl<T> Hash for SpecOf<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

impl<T> fmt::Display for SpecOf<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl<T> fmt::Debug for SpecOf<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

crate::__serde_for_spec!([T: Field] [SpecOf<T>] []);
