//! Which form a type takes. That of a record is worked out once, and kept for the whole program.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{OnceLock, PoisonError, RwLock};

use extype::reflect::{Member, Record, StaticType, Type, TypeView, Variant};
use extype::{Error, ErrorKind, LeafSpec, Result};

use super::trail::{TrailStep, mismatch, quoted};

pub struct TypeForm {
    pub ty: Type,
    pub kind: FormKind,
}

pub enum FormKind {
    Leaf(LeafSpec),
    Static(StaticType),
    Shape,
    Sequence(Box<TypeForm>),
    Map(StaticType, Box<TypeForm>),
    Optional(Box<TypeForm>),
    Record(RecordForm),
    /// A kind of field that a later `reflect` has.
    Unknown,
}

pub struct RecordForm {
    pub record: Record<'static>,
    pub id: TypeId,
    ty: Type,
    /// Looked up on first use, since a recursive type holds itself.
    variants: OnceLock<&'static [Result<VariantForm>]>,
}

/// The fields of a struct, a tuple or one variant of an enum.
pub struct VariantForm {
    pub variant: Variant<'static>,
    pub style: FieldStyle,
    /// What is written: its own fields, and in place of a flattened struct, those of that struct.
    pub fields: Vec<FieldForm>,
    /// For each of its own fields, where that is among `fields`.
    pub places: Vec<FieldPlace>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FieldStyle {
    /// A variant without fields.
    Empty,
    /// The only field of a tuple variant, which stands for itself.
    Lone,
    /// A tuple, or a tuple variant.
    Array,
    Object,
}

pub struct FieldForm {
    /// Its key, and then its aliases. A flattened map has none, and takes all that no field has.
    pub keys: Vec<&'static str>,
    pub form: TypeForm,
    /// The field, and then the flattened fields that it lies in.
    pub members: Vec<Member<'static>>,
    /// How far below its record it lies in a draft, which also has each flattened struct and `Option`.
    pub levels: usize,
}

pub enum FieldPlace {
    At(usize),
    /// A struct, whose own fields have these places, all in this range.
    Flattened(Vec<FieldPlace>, Range<usize>, WithoutKeys),
}

/// What a flattened struct is if the object has none of its keys.
#[derive(Clone, Copy, PartialEq)]
pub enum WithoutKeys {
    /// The struct, as from an empty object.
    Empty,
    Default,
    /// The field is an `Option`.
    None,
}

impl TypeForm {
    pub fn of(ty: Type) -> Self {
        let boxed = |inner| Box::new(Self::of(inner));
        let kind = match ty.view() {
            TypeView::Leaf(spec) => FormKind::Leaf(spec),
            TypeView::Static(ty) => FormKind::Static(ty),
            TypeView::Shape => FormKind::Shape,
            TypeView::Sequence { item, .. } => FormKind::Sequence(boxed(item)),
            TypeView::Map { key, value } => FormKind::Map(key, boxed(value)),
            TypeView::Optional(inner) => FormKind::Optional(boxed(inner)),
            TypeView::Record { record, id } => FormKind::Record(RecordForm {
                record,
                id,
                ty,
                variants: OnceLock::new(),
            }),
            #[allow(unreachable_patterns, reason = "not exhaustive outside this crate")]
            _ => FormKind::Unknown,
        };
        Self { ty, kind }
    }

    /// Whether a value can be written as null. A `Some` of such a value is an array of one item.
    pub fn is_nullable(&self) -> bool {
        matches!(
            self.kind,
            FormKind::Optional(_) | FormKind::Static(StaticType::Unit)
        )
    }
}

impl RecordForm {
    /// # Errors
    ///
    /// If `flatten` gives two of its fields one key.
    #[inline]
    pub fn variant(&self, index: usize) -> Result<&'static VariantForm> {
        let variants = *self.variants.get_or_init(|| self.shared_variants());
        variants[index].as_ref().map_err(Error::clone)
    }

    fn shared_variants(&self) -> &'static [Result<VariantForm>] {
        static KNOWN: RwLock<BTreeMap<TypeId, &[Result<VariantForm>]>> =
            RwLock::new(BTreeMap::new());
        if let Some(variants) = KNOWN
            .read()
            .ok()
            .and_then(|known| known.get(&self.id).copied())
        {
            return variants;
        }
        let variants = self
            .record
            .variants()
            .map(|variant| VariantForm::of(self, variant));
        let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
        known
            .entry(self.id)
            .or_insert_with(|| Vec::from_iter(variants).leak())
    }
}

impl VariantForm {
    fn of(owner: &RecordForm, variant: Variant<'static>) -> Result<Self> {
        let fields = owner.ty.fields(variant.index());
        let style = match fields[..] {
            _ if is_struct(owner.record) => FieldStyle::Object,
            [] => FieldStyle::Empty,
            [(member, _)] if member.name().is_empty() => FieldStyle::Lone,
            _ if variant.members().all(is_positional) => FieldStyle::Array,
            _ => FieldStyle::Object,
        };
        let mut form = Self {
            variant,
            style,
            fields: Vec::new(),
            places: Vec::new(),
        };
        form.places = form.place(fields, &[], &[owner.id], 1);
        for (position, field) in form.fields.iter().enumerate() {
            if let Some(key) = field
                .keys
                .iter()
                .find(|key| form.find(key) != Some(position))
            {
                let locate = |error, member: &Member<'_>| member.locate(error);
                return Err(field.members.iter().fold(shared_key(key), locate));
            }
        }
        Ok(form)
    }

    /// The position of the field that takes a key: its own, or else the flattened map.
    #[inline]
    pub fn find(&self, key: &str) -> Option<usize> {
        let own = self
            .fields
            .iter()
            .position(|field| field.keys.contains(&key));
        own.or_else(|| self.flattened_map())
    }

    fn flattened_map(&self) -> Option<usize> {
        self.fields.iter().position(|field| field.keys.is_empty())
    }

    /// 1 if the fields are in an array or an object of their own, within the one that has the tag.
    #[inline]
    pub fn levels_under_tag(&self) -> usize {
        let is_nested = matches!(self.style, FieldStyle::Array | FieldStyle::Object);
        usize::from(is_nested && self.variant.record().is_enum())
    }

    /// Adds the fields of a struct that lies in the flattened fields `outer`, of the `enclosing` types.
    fn place(
        &mut self,
        fields: Vec<(Member<'static>, Type)>,
        outer: &[Member<'static>],
        enclosing: &[TypeId],
        levels: usize,
    ) -> Vec<FieldPlace> {
        let mut places = Vec::new();
        for (member, ty) in fields {
            let members = [&[member], outer].concat();
            let start = self.fields.len();
            let is_flattened = member.key().is_none() && self.style == FieldStyle::Object;
            if is_flattened
                && let Some((inner, id, without_keys)) = lent_struct(member, ty)
                && !enclosing.contains(&id)
            {
                let enclosing = [enclosing, &[id]].concat();
                let levels = levels + 1 + usize::from(without_keys == WithoutKeys::None);
                let inner = self.place(inner.fields(0), &members, &enclosing, levels);
                places.push(FieldPlace::Flattened(
                    inner,
                    start..self.fields.len(),
                    without_keys,
                ));
                continue;
            }
            let form = TypeForm::of(ty);
            let is_map = matches!(form.kind, FormKind::Map(..));
            let keys = if is_flattened && is_map && self.flattened_map().is_none() {
                Vec::new()
            } else {
                // A field that cannot be flattened stands under its name in Rust.
                [&[member.key().unwrap_or(member.name())], ty.aliases()].concat()
            };
            self.fields.push(FieldForm {
                keys,
                form,
                members,
                levels,
            });
            places.push(FieldPlace::At(start));
        }
        places
    }
}

fn is_struct(record: Record<'_>) -> bool {
    !record.is_enum() && !record.name().is_empty()
}

fn is_positional(member: Member<'_>) -> bool {
    let name = member.name();
    member.key() == Some(name) && name.starts_with(|first: char| first.is_ascii_digit())
}

/// The struct whose keys a flattened field lends to its parent. It is `None` if the field is no
/// struct, or two of its values would then be written alike.
fn lent_struct(member: Member<'_>, ty: Type) -> Option<(Type, TypeId, WithoutKeys)> {
    let (inner, without_keys) = match ty.view() {
        TypeView::Optional(_) if member.has_default() => return None,
        TypeView::Optional(inner) => (inner, WithoutKeys::None),
        _ if member.has_default() => (ty, WithoutKeys::Default),
        _ => (ty, WithoutKeys::Empty),
    };
    let TypeView::Record { record, id } = inner.view() else {
        return None;
    };
    let always_has_a_key = inner
        .fields(0)
        .iter()
        .any(|(member, _)| member.key().is_some());
    let is_distinct = without_keys == WithoutKeys::Empty || always_has_a_key;
    (is_struct(record) && is_distinct).then_some((inner, id, without_keys))
}

impl FieldForm {
    pub fn step(&'static self) -> TrailStep {
        TrailStep::Field(&self.members)
    }
}

pub fn shared_key(key: &str) -> Error {
    let found = quoted(key) + ", which `flatten` gives another field too";
    mismatch(ErrorKind::Structure, "a key of its own", found)
}
