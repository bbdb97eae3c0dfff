//! Tuples as fields: records without a name.

use std::any::TypeId;

use super::containers::container_items;
use crate::base::error::Result;
use crate::base::text::Name;
use crate::field::{
    Derived, Field, FieldInfo, FieldPuller, Node, Read, RecordInfo, RecordRef, Source,
};
use crate::field::{SpecInput, SpecOf, TypeInfo, no_such_child};
use crate::spec::{
    Declaration, FieldDeclaration, RecordSpec, Shared, SpecNode, VariantDeclaration,
};

const fn tuple_field(position: &'static str) -> FieldDeclaration {
    FieldDeclaration {
        name: Name::new_static(position),
        stored: Some(Name::new_static(position)),
        has_default: false,
        is_shared: false,
        dtype: None,
        pattern: None,
        len: None,
        ties: Shared::Static(&[]),
    }
}

macro_rules! tuple_fields {
    ($(($($T:ident $index:tt)+))*) => {$(
        impl<$($T: Field),+> Field for ($($T,)+) {
            container_items!($($T),+);

            fn __describe() -> TypeInfo {
                TypeInfo::Record(Self::__info())
            }

            fn __build<S: Source>(source: &mut S, at: &S::Place) -> Result<Self> {
                let mut fields = FieldPuller::new(source, at, Self::__info());
                let mut build = || Some(($(fields.get($index, None, $T::__build)?,)+));
                build().ok_or_else(|| fields.take_error())
            }
        }

        impl<$($T: Field),+> Read for ($($T,)+) {
            #[inline]
            fn __node(&self) -> Node<'_> {
                Node::Record(RecordRef { value: self, info: Self::__info(), variant: 0 })
            }

            fn __child(&self, index: usize) -> &dyn Read {
                match index {
                    $($index => self.$index.__erased(),)+
                    _ => no_such_child(),
                }
            }
        }

        impl<$($T: Field),+> Derived for ($($T,)+) {
            const __DECLARATION: Declaration = Declaration {
                name: Name::new_static(""),
                is_enum: false,
                variants: Shared::Static(&[VariantDeclaration {
                    name: Name::new_static(""),
                    fields: Shared::Static(&[$(tuple_field(stringify!($index))),+]),
                }]),
                dim_names: Shared::Static(&[]),
                own_sizes: Shared::Static(&[]),
                custom_batch: false,
                rows: None,
                has_rules: false,
            };

            #[inline(never)]
            fn __info() -> &'static RecordInfo {
                const {
                    &RecordInfo {
                        declaration: Self::__DECLARATION,
                        id: TypeId::of::<Self>,
                        fields: &[&[$(FieldInfo { describe: $T::__describe, pad: None, aliases: &[] }),+]],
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
