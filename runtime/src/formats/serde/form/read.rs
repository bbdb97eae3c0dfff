//! serde's tokens as a draft of a value, led by its type.

use std::fmt;

use extype::ErrorKind;
use extype::reflect::{Draft, Static, StaticType, Type, TypeView};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::expect::{Expect, Hint, Seed, has_more, next_key};
use super::object::is_nullable;
use super::read_record::ReadRecord;
use super::statics::ReadStatic;
use super::tensor::read::read_leaf;
use super::trail::{Step, Trail, quoted};
use super::{check_levels, shape, unsupported};

/// One node of a type.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub(super) ty: Type,
    pub(super) level: usize,
    pub(super) trail: &'a Trail,
}

impl<'a> Reading<'a> {
    pub fn new(ty: Type, trail: &'a Trail) -> Self {
        Self {
            ty,
            level: 1,
            trail,
        }
    }

    pub(super) fn child(self, ty: Type) -> Self {
        Self {
            ty,
            level: self.level + 1,
            ..self
        }
    }
}

impl<'de> DeserializeSeed<'de> for Reading<'_> {
    type Value = Draft;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Draft, D::Error> {
        let trail = self.trail;
        check_levels(self.level).map_err(|error| trail.refuse(error))?;
        match self.ty.view() {
            TypeView::Leaf(declared) => read_leaf(from, &declared, trail).map(Draft::leaf),
            TypeView::Static(ty) => Seed(ReadStatic { ty, trail }).deserialize(from),
            TypeView::Shape => shape::read(from, trail).map(Draft::shape),
            TypeView::Record { record, .. } => ReadRecord { node: self, record }.deserialize(from),
            TypeView::Sequence { item, .. } => {
                Seed(ReadSequence(self.child(item))).deserialize(from)
            }
            TypeView::Map { key, value } => {
                Seed(ReadMap::new(key, self.child(value))).deserialize(from)
            }
            TypeView::Optional(inner) => from.deserialize_option(ReadOption(self.child(inner))),
            #[allow(
                unreachable_patterns,
                reason = "outside this crate, the enum is not exhaustive"
            )]
            _ => Err(trail.refuse(unsupported(self.ty))),
        }
    }
}

/// It holds the node of an item.
struct ReadSequence<'a>(Reading<'a>);

impl<'de> Expect<'de> for ReadSequence<'_> {
    type Output = Draft;

    fn hint(&self) -> Hint {
        Hint::Array
    }

    fn refuse<E: de::Error>(self, found: &str) -> E {
        self.0
            .trail
            .mismatch(ErrorKind::Structure, "an array", found)
    }

    fn array<A: SeqAccess<'de>>(self, mut array: A) -> Result<Draft, A::Error> {
        let mut items = Vec::new();
        loop {
            match array.next_element_seed(self.0) {
                Ok(Some(item)) => items.push(item),
                Ok(None) => return Ok(Draft::sequence(items)),
                Err(signal) => return Err(self.0.trail.leave(Step::Index(items.len()), signal)),
            }
        }
    }
}

/// The entries of a map, as they come.
pub(super) struct ReadMap<'a> {
    key: StaticType,
    value: Reading<'a>,
    keys: Vec<String>,
    values: Vec<Draft>,
}

impl<'a> ReadMap<'a> {
    /// `value` is the node of each entry's value.
    pub(super) fn new(key: StaticType, value: Reading<'a>) -> Self {
        Self {
            key,
            value,
            keys: Vec::new(),
            values: Vec::new(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Reads the value under a key.
    pub(super) fn entry<'de, A: MapAccess<'de>>(
        &mut self,
        key: String,
        object: &mut A,
    ) -> Result<(), A::Error> {
        let trail = self.value.trail;
        // An integer has one spelling, so `01` and `+1` are refused.
        if !Static::parse(&key, self.key).is_ok_and(|parsed| parsed.to_string() == key) {
            let expected = format!("a key of type {}", self.key.name());
            return Err(trail.mismatch(ErrorKind::Structure, expected, quoted(&key)));
        }
        match object.next_value_seed(self.value) {
            Ok(value) => self.values.push(value),
            Err(signal) => return Err(trail.leave(Step::Key(key, self.key), signal)),
        }
        self.keys.push(key);
        Ok(())
    }

    pub(super) fn finish(self) -> extype::Result<Draft> {
        let keys = self.keys.iter().map(|key| Static::parse(key, self.key));
        Draft::map(
            keys.collect::<extype::Result<Vec<_>>>()?
                .into_iter()
                .zip(self.values),
        )
    }
}

impl<'de> Expect<'de> for ReadMap<'_> {
    type Output = Draft;

    fn hint(&self) -> Hint {
        Hint::Object
    }

    fn refuse<E: de::Error>(self, found: &str) -> E {
        self.value
            .trail
            .mismatch(ErrorKind::Structure, "an object", found)
    }

    fn object<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Draft, A::Error> {
        let trail = self.value.trail;
        while let Some(key) = next_key(&mut object, trail)? {
            self.entry(key, &mut object)?;
        }
        self.finish().map_err(|error| trail.refuse(error))
    }
}

/// It holds the node of what a `Some` holds.
struct ReadOption<'a>(Reading<'a>);

impl<'de> Visitor<'de> for ReadOption<'_> {
    type Value = Draft;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or null")
    }

    fn visit_none<E: de::Error>(self) -> Result<Draft, E> {
        Ok(Draft::option(None))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Draft, E> {
        self.visit_none()
    }

    fn visit_some<D: Deserializer<'de>>(self, from: D) -> Result<Draft, D::Error> {
        let inner = if is_nullable(self.0.ty) {
            Seed(ReadWrapped(self.0)).deserialize(from)?
        } else {
            self.0.deserialize(from)?
        };
        Ok(Draft::option(Some(inner)))
    }
}

/// The array of one item that tells `Some(None)` from `None`.
struct ReadWrapped<'a>(Reading<'a>);

impl<'de> Expect<'de> for ReadWrapped<'_> {
    type Output = Draft;

    fn hint(&self) -> Hint {
        Hint::Array
    }

    fn refuse<E: de::Error>(self, found: &str) -> E {
        self.0.trail.mismatch(
            ErrorKind::Structure,
            "null, or an array of one item for a `Some`",
            found,
        )
    }

    fn array<A: SeqAccess<'de>>(self, mut array: A) -> Result<Draft, A::Error> {
        let Some(inner) = array.next_element_seed(self.0)? else {
            return Err(self.refuse("an empty array"));
        };
        if has_more(&mut array)? {
            Err(self.refuse("a longer array"))
        } else {
            Ok(inner)
        }
    }
}
