//! Maps with string or integer keys as fields.

use std::any::Any;
use std::borrow::Borrow;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};
use std::ops::ControlFlow;

use super::containers::container_items;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::OwnedSegment;
use crate::base::scalar::{Integer, KeyRef, StaticType};
use crate::base::text::brief;
use crate::field::{Field, Mapping, Node, Order, Read, Source, SpecInput, SpecOf, TypeInfo};
use crate::spec::{MapSpec, SpecEntry, SpecNode};

/// A string or an integer. Its own order is that of [`KeyRef`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the key of a map field",
    note = "keys become names in files and messages, so use `String` or an integer type"
)]
pub trait MapKey: Clone + Ord + Hash + Borrow<Self::Borrowed> + 'static {
    const TYPE: StaticType;
    type Borrowed: ?Sized + Ord + Hash + ToOwned<Owned = Self>;

    fn as_key(&self) -> KeyRef<'_>;

    /// Calls `then` with `key` as this type, if it is one.
    fn with_key<R>(key: KeyRef<'_>, then: impl FnOnce(&Self::Borrowed) -> R) -> Option<R>;
}

#[diagnostic::do_not_recommend]
impl MapKey for String {
    const TYPE: StaticType = StaticType::String;
    type Borrowed = str;

    #[inline]
    fn as_key(&self) -> KeyRef<'_> {
        KeyRef::Str(self)
    }

    fn with_key<R>(key: KeyRef<'_>, then: impl FnOnce(&str) -> R) -> Option<R> {
        if let KeyRef::Str(text) = key {
            Some(then(text))
        } else {
            None
        }
    }
}

macro_rules! integer_keys {
    ($widen:ident as $wide:ty: $($variant:ident $ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl MapKey for $ty {
            const TYPE: StaticType = StaticType::$variant;
            type Borrowed = Self;

            #[inline]
            fn as_key(&self) -> KeyRef<'_> {
                KeyRef::Int(Integer::$widen(*self as $wide))
            }

            fn with_key<R>(key: KeyRef<'_>, then: impl FnOnce(&Self) -> R) -> Option<R> {
                if let KeyRef::Int(number) = key { Some(then(&number.to()?)) } else { None }
            }
        }
    )*};
}
integer_keys!(signed as i128: I8 i8, I16 i16, I32 i32, I64 i64, I128 i128, Isize isize);
integer_keys!(unsigned as u128: U8 u8, U16 u16, U32 u32, U64 u64, U128 u128, Usize usize);

/// A map of up to this many entries is quickest to build by inserting. A larger one is
/// collected, which needs no search because the entries come in order.
const FEW_ENTRIES: usize = 8;

macro_rules! map_field {
    ([$($generics:tt)*] $map:ty, $specs:ty, sorted: $sorted:literal) => {
        impl<K: MapKey, T: Field, $($generics)*> Read for $map {
            #[inline]
            fn __node(&self) -> Node<'_> {
                Node::Map(self)
            }
        }

        impl<K: MapKey, T: Field, $($generics)*> Field for $map {
            container_items!(T);

            fn __describe() -> TypeInfo {
                TypeInfo::Map { key: K::TYPE, value: T::__describe }
            }

            fn __build<Src: Source>(source: &mut Src, at: &Src::Place) -> Result<Self> {
                let mut map = Self::default();
                let mut entries = Vec::new();
                source.entries(at, |source, key, place| {
                    let owned = K::with_key(*key, ToOwned::to_owned).ok_or_else(|| wrong_key(K::TYPE, key))?;
                    let locate = |error: Error| error.under(OwnedSegment::Key(key.to_key()));
                    let value = T::__build(source, place).map_err(locate)?;
                    if map.len() < FEW_ENTRIES {
                        map.insert(owned, value);
                    } else {
                        entries.push((owned, value));
                    }
                    Ok(())
                })?;
                Ok(if entries.is_empty() { map } else { map.into_iter().chain(entries).collect() })
            }
        }

        impl<K: MapKey, T: Field, $($generics)*> Mapping for $map {
            fn key_type(&self) -> StaticType {
                K::TYPE
            }

            fn count(&self) -> usize {
                self.len()
            }

            fn value_at(&self, key: KeyRef<'_>) -> Option<&dyn Read> {
                K::with_key(key, |key| self.get::<K::Borrowed>(key))?.map(T::__erased)
            }

            fn visit<'a>(
                &'a self,
                order: Order,
                each: &mut dyn FnMut(&KeyRef<'a>, &'a dyn Read) -> ControlFlow<()>,
            ) -> ControlFlow<()> {
                let each = |(key, value): (&'a K, &'a T)| each(&key.as_key(), value.__erased());
                if $sorted || order == Order::Any {
                    return self.iter().try_for_each(each);
                }
                let mut entries: Vec<_> = self.iter().collect();
                entries.sort_unstable_by_key(|&(key, _)| key);
                entries.into_iter().try_for_each(each)
            }

            fn is_tensors_of(&self, entries: &[SpecEntry]) -> bool {
                let mut pairs = self.iter().zip(entries);
                self.len() == entries.len()
                    && pairs.all(|((key, value), entry)| {
                        entry.admits_tensor(&key.as_key(), value.__erased())
                    })
            }

            fn all_pairs(&self, other: &dyn Mapping, test: fn(&dyn Read, &dyn Read) -> bool) -> bool {
                let Some(other) = (other as &dyn Any).downcast_ref::<Self>() else { return false };
                // Two maps usually list their keys in one order. So the entry at the same
                // position is tried before a search.
                let mut upcoming = other.iter();
                self.len() == other.len()
                    && self.iter().all(|(key, ours)| {
                        let beside = upcoming.next().filter(|(found, _)| found.as_key().is(&key.as_key()));
                        let theirs = beside.map(|(_, value)| value).or_else(|| other.get::<K>(key));
                        theirs.is_some_and(|theirs| test(ours.__erased(), theirs.__erased()))
                    })
            }
        }

        impl<K: MapKey, T: Field, $($generics)*> From<$specs> for SpecOf<$map> {
            fn from(specs: $specs) -> Self {
                let entry = |(key, spec): (K, T::SpecInput)| {
                    SpecEntry { key: key.as_key().to_key(), spec: spec.into_spec(), optional: false }
                };
                let mut entries: Vec<_> = specs.into_iter().map(entry).collect();
                entries.sort_unstable_by(|a, b| a.key.cmp(&b.key));
                Self::from_node(SpecNode::Map(MapSpec::new(K::TYPE, entries.into(), None)))
            }
        }
    };
}
map_field!([] BTreeMap<K, T>, BTreeMap<K, T::SpecInput>, sorted: true);
map_field!([S: BuildHasher + Clone + Default + 'static] HashMap<K, T, S>, HashMap<K, T::SpecInput, S>, sorted: false);

#[cold]
fn wrong_key(expected: StaticType, found: &KeyRef<'_>) -> Error {
    Error::mismatch(
        ErrorKind::Structure,
        format_args!("a key of type {}", expected.name()),
        brief(found),
    )
}
