//! Options, pointers, sequences and tuples as fields.

use std::any::TypeId;
use std::sync::Arc;

use super::source::pull;
use super::{
    Derived, Field, FieldInfo, Node, Read, Record, RecordInfo, RecordRef, Sequence, Source, SpecInput,
    SpecOf, TypeInfo, build_record,
};
use crate::error::{Error, ErrorKind, Result};
use crate::path::Segment;
use crate::spec::{Declaration, FieldDeclaration, RecordSpec, Shared, SpecNode, Variant};
use crate::tensor::reserve;
use crate::text::Name;

macro_rules! spec_of_self {
    () => {
        type Spec = SpecOf<Self>;
        type SpecInput = SpecOf<Self>;
        type SpecOutput = SpecOf<Self>;
    };
}
pub(super) use spec_of_self;

impl<T: Field> Field for Option<T> {
    spec_of_self!();

    #[inline]
    fn __node(&self) -> Node<'_> {
        Node::Option(self.as_ref().map(|inner| inner as &dyn Read))
    }

    fn __describe() -> TypeInfo {
        TypeInfo::Option(T::__describe)
    }

    fn __build(source: &mut dyn Source) -> Result<Self> {
        pull(T::__build, |build| source.option(T::__describe, build))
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

            #[inline]
            fn __node(&self) -> Node<'_> {
                T::__node(self)
            }

            fn __describe() -> TypeInfo {
                T::__describe()
            }

            fn __build(source: &mut dyn Source) -> Result<Self> {
                T::__build(source).map(Self::new)
            }
        }
    )*};
}
pointer_fields!(Box, Arc);

macro_rules! sequence_field {
    ([$($generics:tt)*] $sequence:ty, $specs:ty, $len:expr) => {
        impl<T: Field, $($generics)*> Field for $sequence {
            spec_of_self!();

            #[inline]
            fn __node(&self) -> Node<'_> {
                Node::Sequence(self)
            }

            fn __describe() -> TypeInfo {
                TypeInfo::Sequence { element: T::__describe, len: $len }
            }

            fn __build(source: &mut dyn Source) -> Result<Self> {
                let items = build_items::<T>(source, $len)?;
                let found = items.len();
                items.try_into().map_err(|_| wrong_length($len, found))
            }
        }

        impl<T: Field, $($generics)*> Sequence for $sequence {
            fn count(&self) -> usize {
                self.len()
            }

            fn item(&self, index: usize) -> Node<'_> {
                self[index].__node()
            }
        }

        impl<T: Field, $($generics)*> From<$specs> for SpecOf<$sequence> {
            fn from(specs: $specs) -> Self {
                Self::from_node(SpecNode::Items(specs.into_iter().map(SpecInput::into_spec).collect()))
            }
        }
    };
}
sequence_field!([] Vec<T>, Vec<T::SpecInput>, None);
sequence_field!([const N: usize] [T; N], [T::SpecInput; N], Some(N));

fn build_items<T: Field>(source: &mut dyn Source, len: Option<usize>) -> Result<Vec<T>> {
    let count = source.sequence(T::__describe, len)?;
    let mut items = reserve(count)?;
    for index in 0..count {
        let mut push = |source: &mut dyn Source| T::__build(source).map(|item| items.push(item));
        source.item(index, &mut push).map_err(|error| error.under(Segment::Index(index)))?;
    }
    Ok(items)
}

#[cold]
pub(crate) fn wrong_length(expected: Option<usize>, found: usize) -> Error {
    let expected = expected.unwrap_or_default();
    Error::mismatch(
        ErrorKind::Structure,
        format_args!("a sequence of {expected}"),
        format_args!("one of {found}"),
    )
}

const fn tuple_field(position: &'static str) -> FieldDeclaration {
    FieldDeclaration {
        name: Name::new_static(position),
        stored: Some(Name::new_static(position)),
        has_default: false,
        dtype: None,
        pattern: None,
        ties: Shared::Static(&[]),
    }
}

macro_rules! tuple_fields {
    ($(($($T:ident $index:tt)+))*) => {$(
        impl<$($T: Field),+> Field for ($($T,)+) {
            spec_of_self!();

            #[inline]
            fn __node(&self) -> Node<'_> {
                Node::Record(RecordRef { value: self, info: Self::__info(), variant: 0 })
            }

            fn __describe() -> TypeInfo {
                TypeInfo::Record(Self::__info())
            }

            fn __build(source: &mut dyn Source) -> Result<Self> {
                build_record(source, |fields| Ok(($(fields.get::<$T>($index, None)?,)+)))
            }
        }

        impl<$($T: Field),+> Record for ($($T,)+) {
            fn __field(&self, index: usize) -> Node<'_> {
                match index {
                    $($index => self.$index.__node(),)+
                    _ => unreachable!("a walk stays within the declared fields"),
                }
            }
        }

        impl<$($T: Field),+> Derived for ($($T,)+) {
            #[inline(never)]
            fn __info() -> &'static RecordInfo {
                const {
                    &RecordInfo {
                        declaration: Declaration {
                            name: Name::new_static(""),
                            is_enum: false,
                            variants: Shared::Static(&[Variant {
                                name: Name::new_static(""),
                                fields: Shared::Static(&[$(tuple_field(stringify!($index))),+]),
                            }]),
                            dim_names: Shared::Static(&[]),
                            own_sizes: Shared::Static(&[]),
                            custom_batch: false,
                        },
                        id: TypeId::of::<Self>,
                        fields: &[&[$(FieldInfo { describe: $T::__describe, pad: None }),+]],
                        batcher: None,
                    }
                }
            }
        }

        impl<$($T: Field),+> From<($($T::SpecInput,)+)> for SpecOf<($($T,)+)> {
            fn from(specs: ($($T::SpecInput,)+)) -> Self {
                let declaration = Shared::Static(&<($($T,)+)>::__info().declaration);
                let fields = [$(specs.$index.into_spec()),+];
                Self::from_node(SpecNode::Record(RecordSpec::single(declaration, 0, fields.into())))
            }
        }
    )*};
}
tuple_fields! {
    (A 0)
    (A 0 B 1)
    (A 0 B 1 C 2)
    (A 0 B 1 C 2 D 3)
    (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11)
}
