use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::TensorArray;
use super::state::ArrayState;
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::field::{Field, Leaf, TypeSpec, conform};
use crate::spec::{AnySpec, SpecNode, TensorShape, TensorSpec};

/// The options of a [`TensorArray`], from [`TensorArray::builder`].
#[derive(Clone)]
#[must_use]
pub struct TensorArrayBuilder<T: Field> {
    size: usize,
    element: Option<T::Spec>,
    /// What `dtype` and `element_shape` set, for a later `element_spec` that leaves it out.
    leaf: TensorSpec,
    dynamic_size: bool,
    clear_after_read: bool,
    identical_element_shapes: bool,
    name: Option<String>,
}

impl<T: Field> TensorArrayBuilder<T> {
    pub(super) fn new(size: usize) -> Self {
        Self {
            size,
            element: None,
            leaf: TensorSpec::any(),
            dynamic_size: false,
            clear_after_read: true,
            identical_element_shapes: false,
            name: None,
        }
    }

    /// The spec that every element must fit. By default any `T` will do.
    ///
    /// An earlier `dtype` still holds if `spec` has none, and an earlier `element_shape` if `spec`
    /// has no shape.
    pub fn element_spec(self, spec: T::Spec) -> Self {
        Self {
            element: Some(spec),
            ..self
        }
    }

    /// Whether a write past the end grows the array. The default is false.
    pub fn dynamic_size(self, dynamic_size: bool) -> Self {
        Self {
            dynamic_size,
            ..self
        }
    }

    /// Whether a read empties the slot and frees its value. The default is true.
    pub fn clear_after_read(self, clear_after_read: bool) -> Self {
        Self {
            clear_after_read,
            ..self
        }
    }

    /// Whether the first write fixes the element spec: its shapes, and its dtypes, structure and statics.
    /// Unwritten slots then read as zeros. The default is false.
    pub fn identical_element_shapes(self, identical_element_shapes: bool) -> Self {
        Self {
            identical_element_shapes,
            ..self
        }
    }

    /// The array's name in errors. By default it gets one that no other unnamed array has.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()),
            ..self
        }
    }

    /// The array, with every slot unwritten. Its memory does not depend on its size.
    ///
    /// # Errors
    ///
    /// If no `T` could fit the dtype, the shape or the spec.
    pub fn build(self) -> Result<TensorArray<T>> {
        static UNNAMED: AtomicU64 = AtomicU64::new(0);
        let element = self.element.map(|spec| completed(spec.erase(), self.leaf));
        let element = element.map(|spec| conform(&spec, T::__describe()));
        let element = element
            .transpose()
            .map_err(|error| error.context("element spec"))?;
        let unique = || format!("TensorArray_{}", UNNAMED.fetch_add(1, Ordering::Relaxed));
        Ok(TensorArray {
            name: self
                .name
                .filter(|name| !name.is_empty())
                .unwrap_or_else(unique),
            clear_after_read: self.clear_after_read,
            state: Mutex::new(Some(ArrayState {
                size: self.size,
                dynamic_size: self.dynamic_size,
                element,
                learns_element: self.identical_element_shapes,
                slots: Default::default(),
            })),
        })
    }
}

/// Gives the spec of a tensor the dtype and the shape of `earlier`, where it states none.
fn completed(mut element: AnySpec, earlier: TensorSpec) -> AnySpec {
    if let SpecNode::Leaf(_, leaf) = &mut element.0 {
        leaf.dtype = leaf.dtype.or(earlier.dtype);
        if leaf.shape == TensorShape::unknown() {
            leaf.shape = earlier.shape;
        }
    }
    element
}

impl<T: Leaf> TensorArrayBuilder<T> {
    /// The dtype of every element. Only a leaf that knows its dtype at run time needs it.
    pub fn dtype(self, dtype: DType) -> Self {
        let element = self
            .element
            .unwrap_or_else(TensorSpec::any)
            .with_dtype(dtype);
        Self {
            element: Some(element),
            leaf: self.leaf.with_dtype(dtype),
            ..self
        }
    }

    /// The shape that every element must fit. By default its rank is unknown.
    pub fn element_shape(self, shape: impl Into<TensorShape>) -> Self {
        let shape = shape.into();
        let element = self
            .element
            .unwrap_or_else(TensorSpec::any)
            .with_shape(shape.clone());
        Self {
            element: Some(element),
            leaf: self.leaf.with_shape(shape),
            ..self
        }
    }
}

impl<T: Field> fmt::Debug for TensorArrayBuilder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TensorArrayBuilder")
            .field("size", &self.size)
            .field("element_spec", &self.element)
            .field("dynamic_size", &self.dynamic_size)
            .field("clear_after_read", &self.clear_after_read)
            .field("identical_element_shapes", &self.identical_element_shapes)
            .field("name", &self.name)
            .finish()
    }
}
