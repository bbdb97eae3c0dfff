//! Matching what is no tensor: the values of [`Loader::set`](super::Loader::set), and a file's numbers,
//! `None`s and unreadable objects.

use super::bind::{Place, Walk};
use super::entry::Content;
use super::guide::{self, Guides};
use super::listing::Origin;
use super::pattern;
use super::plan::Plan;
use super::report::{Note, full_name};
use super::scope::Scope;
use crate::base::error::ErrorKind;
use crate::base::path::Path;
use crate::base::scalar::{OwnedStatic, Static, StaticType};
use crate::field::{TypeInfo, declared_spec};
use crate::spec::AnySpec;
use crate::tensor::DynTensor;

impl<'a> Walk<'a> {
    /// If a setting matches the place, it becomes the place's only guide.
    pub(super) fn apply_settings(&mut self, place: &mut Place<'a>) {
        if self.options.settings.is_empty() {
            return;
        }
        let prefix = self.options.prefix;
        let key = full_name(prefix, &self.path);
        let declared_key =
            (!self.aliased.is_empty()).then(|| full_name(prefix, &self.declared_path()));
        let mut last = None;
        for (index, setting) in self.options.settings.iter().enumerate() {
            let matches = |key: &String| pattern::matches(&setting.pattern, key);
            if (matches(&key) || declared_key.as_ref().is_some_and(matches))
                && suits(&setting.value, place.info)
            {
                self.report.note(Note::Set(index, self.path.to_dotted()));
                last = Some(&setting.value);
            }
        }
        let Some(value) = last else { return };
        self.note_given();
        // What the file has here is replaced, and so is not unused.
        if let Some(stored) = place.guides.stored {
            stored.visit_ends(&mut Path::default(), true, &mut |_, end, _| {
                self.taken.insert(end);
            });
        }
        if let Some(slot) = place.scope.own.filter(|&slot| !self.is_tensor(slot)) {
            self.names.claim(slot);
        }
        let guides = Guides {
            stored: Some(value),
            ..Guides::default()
        };
        *place = Place {
            guides,
            scope: Scope::default(),
            is_set: true,
            ..*place
        };
    }

    pub(super) fn is_tensor(&self, slot: usize) -> bool {
        match self.options.origins.get(slot) {
            Some(Origin::Entry { content, .. }) => {
                matches!(content, Content::Tensor(_) | Content::Packed { .. })
            }
            Some(Origin::Saved(_)) => false,
            None => true,
        }
    }

    /// The scalar that has the scope's own name.
    pub(super) fn own_scalar(&self, scope: Scope) -> Option<(usize, &'a DynTensor)> {
        let slot = scope.own.filter(|&slot| !self.names.is_claimed(slot))?;
        match self.options.origins.get(slot)? {
            Origin::Entry {
                content: Content::Scalar(value),
                ..
            } => Some((slot, value)),
            _ => None,
        }
    }

    /// Takes what has the place's own name, unless that is a tensor. Gives a plan if it settles the place.
    pub(super) fn take_own_entry(&mut self, place: &mut Place<'a>) -> Option<Plan> {
        let slot = place
            .scope
            .own
            .filter(|&slot| !self.names.is_claimed(slot))?;
        let content = match *self.options.origins.get(slot)? {
            Origin::Entry { content, .. } => content,
            Origin::Saved(spec) => {
                // An enum may have had another name when it was saved.
                let is_enum =
                    matches!(place.info, TypeInfo::Record(record) if record.declaration.is_enum);
                if suits(spec, place.info) || (is_enum && guide::variant(spec).is_some()) {
                    self.take(slot);
                    place.guides.stored = Some(spec);
                }
                return None;
            }
        };
        let kind = match (content, place.info) {
            (Content::None, TypeInfo::Option(_)) => {
                self.take(slot);
                return Some(Plan::None);
            }
            (_, TypeInfo::Option(_)) => return None,
            (
                Content::Empty,
                TypeInfo::Sequence { .. } | TypeInfo::Map { .. } | TypeInfo::Record(_),
            ) => {
                self.take(slot);
                place.guides.template = None;
                return None;
            }
            (Content::Scalar(value), TypeInfo::Static(ty)) => {
                if let Some(value) = Static::from_tensor(value).and_then(|value| convert(value, ty))
                {
                    self.take(slot);
                    return Some(Plan::Static(value));
                }
                ErrorKind::Static
            }
            (Content::None | Content::Empty, _) => ErrorKind::Structure,
            (Content::Unreadable(_), _) => ErrorKind::Unsupported,
            (Content::Tensor(_) | Content::Packed { .. } | Content::Scalar(_), _) => return None,
        };
        self.names.claim(slot);
        self.mismatch(kind, wanted(place.info), content.title());
        Some(Plan::Absent)
    }

    /// Claims a slot that decides its place, whatever a template has there.
    pub(super) fn take(&mut self, slot: usize) {
        self.names.claim(slot);
        self.note_given();
    }

    fn note_given(&mut self) {
        if self.options.template.is_some() || self.options.fill.is_some() {
            self.report
                .note(Note::Given(self.declared_path().to_dotted()));
        }
    }
}

/// Whether `spec` is meant for a place of this type.
///
/// Any spec suits a static, so that a wrong type there is reported. Elsewhere a spec of another
/// type is passed over, since a place further down may have the same key.
fn suits(spec: &AnySpec, info: TypeInfo) -> bool {
    guide::could_guide(spec, info) || matches!(info, TypeInfo::Static(_) | TypeInfo::Shape)
}

fn wanted(info: TypeInfo) -> String {
    match info {
        TypeInfo::Leaf(_) => "a tensor".into(),
        TypeInfo::Static(ty) => format!("a value of {}", ty.name()),
        TypeInfo::Record(record) => record.declaration.brief_title(),
        _ => declared_spec(info).title(),
    }
}

/// A value whose type was not written down, such as a literal or a Python number, as one of `ty`.
pub(super) fn convert(value: Static<'_>, ty: StaticType) -> Option<OwnedStatic> {
    value.convert(ty).ok()?.to_owned_static()
}
