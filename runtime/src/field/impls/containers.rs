//! Options, pointers and sequences as fields.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use crate::base::error::Result;

use crate::field::{
    Field, Node, Read, Sequence, Source, SpecInput, SpecOf, TypeInfo, lost_step, wrong_length,
};
use crate::spec::SpecNode;

/// What the `Field` impls of all containers have in common.
macro_rules! container_items {
    ($($inner:ty),+) => {
        $crate::field::reaches!($($inner),+);

        type Spec = SpecOf<Self>;
        type SpecInput = SpecOf<Self>;
        type SpecOutput = SpecOf<Self>;

        #[inline]
        fn __erased(&self) -> &dyn Read {
            self
        }
    };
}
pub(super) use container_items;

impl<T: Field> Read for Option<T> {
    #[inline]
    fn __node(&self) -> Node<'_> {
        Node::Option(self.as_ref().map(T::__erased))
    }
}

impl<T: Field> Field for Option<T> {
    container_items!(T);

    fn __describe() -> TypeInfo {
        TypeInfo::Option(T::__describe)
    }

    fn __build<S: Source>(source: &mut S, at: &S::Place) -> Result<Self> {
        source
            .enter_some(at)?
            .map(|inner| T::__build(source, &inner))
            .transpose()
    }
}

impl<T: Field> From<Option<T::SpecInput>> for SpecOf<Option<T>> {
    fn from(inner: Option<T::SpecInput>) -> Self {
        Self::from_node(SpecNode::Option {
            none: inner.is_none(),
            some: inner.map(|spec| spec.into_spec().into()),
        })
    }
}

macro_rules! pointer_fields {
    ($($pointer:ident),*) => {$(
        impl<T: Field> Field for $pointer<T> {
            type Spec = T::Spec;
            type SpecInput = T::SpecInput;
            type SpecOutput = T::SpecOutput;

            crate::field::reaches!(T);

            #[inline]
            fn __erased(&self) -> &dyn Read {
                T::__erased(self)
            }

            fn __describe() -> TypeInfo {
                T::__describe()
            }

            fn __build<S: Source>(source: &mut S, at: &S::Place) -> Result<Self> {
                T::__build(source, at).map(Self::new)
            }
        }
    )*};
}
pointer_fields!(Box, Arc);

macro_rules! sequence_field {
    ([$($generics:tt)*] $sequence:ty, $specs:ty, $len:expr) => {
        impl<T: Field, $($generics)*> Read for $sequence {
            #[inline]
            fn __node(&self) -> Node<'_> {
                Node::Sequence(self)
            }

            #[inline]
            fn __child(&self, index: usize) -> &dyn Read {
                self[index].__erased()
            }
        }

        impl<T: Field, $($generics)*> Field for $sequence {
            container_items!(T);

            fn __describe() -> TypeInfo {
                TypeInfo::Sequence { element: T::__describe, len: $len }
            }

            fn __build<S: Source>(source: &mut S, at: &S::Place) -> Result<Self> {
                let items = source.items::<T>(at)?;
                let found = items.len();
                items.try_into().map_err(|_| wrong_length($len.unwrap_or(found), found))
            }
        }

        impl<T: Field, $($generics)*> Sequence for $sequence {
            fn count(&self) -> usize {
                self.len()
            }

            fn item_type(&self) -> TypeInfo {
                T::__describe()
            }

            fn new_buffer(&self) -> Box<dyn Sequence> {
                Box::new(Vec::<T>::new())
            }

            fn write_to(&self, buffer: &mut dyn Any, start: usize, taken: Range<usize>) -> Result<()> {
                let buffer: &mut Vec<T> = buffer.downcast_mut().ok_or_else(lost_step)?;
                let new = &self[taken];
                let (over_old, at_end) = new.split_at(new.len().min(buffer.len() - start));
                buffer[start..][..over_old.len()].clone_from_slice(over_old);
                buffer.extend_from_slice(at_end);
                Ok(())
            }
        }

        impl<T: Field, $($generics)*> From<$specs> for SpecOf<$sequence> {
            fn from(specs: $specs) -> Self {
                Self::from_node(SpecNode::Items(specs.into_iter().map(SpecInput::into_spec).collect()))
            }
        }
    };
}
sequence_field!([] Vec<T>, Vec<T::SpecInput>, None::<usize>);
sequence_field!([const N: usize] [T; N], [T::SpecInput; N], Some(N));
