//! Statics and shapes, and the values that `set` gives.

use super::findings::{Fact, Problem};
use super::kinds::is_meant_for;
use super::matcher::{FILE, FoundItems, MatchPlace, Matcher, TEMPLATE, wanted};
use super::table::KeyCursor;
use crate::base::dotted;
use crate::base::error::{Error, ErrorKind};
use crate::base::scalar::Static;
use crate::field::TypeInfo;
use crate::load::entry::Content;
use crate::load::plan::Plan;
use crate::spec::{AnySpec, SpecNode};

impl Matcher<'_> {
    /// If a setting matches the place, its value becomes the place's only source.
    pub(super) fn apply_settings(&mut self, place: &mut MatchPlace) {
        if self.settings.is_empty() {
            return;
        }
        let keys = [&self.path, &self.declared_path].map(|path| self.loader.whole_key(path));
        let mut last = None;
        for (position, setting) in self.loader.settings.iter().enumerate() {
            // A value of another type is passed over, since a place further down may have the same
            // key. Nothing is below a static, so there it is reported.
            let is_static = matches!(place.info, TypeInfo::Static(_) | TypeInfo::Shape);
            if keys
                .iter()
                .any(|key| dotted::matches(&setting.pattern, key))
                && (is_static || is_meant_for(&setting.value, place.info))
            {
                self.note(Fact::Set(position, place.cursors[FILE]));
                last = Some(self.settings[position]);
            }
        }
        if let Some(setting) = last {
            self.enter(place, FILE);
            place.cursors = [setting, KeyCursor::default(), KeyCursor::default()];
            place.flattened = None;
        }
    }

    /// A static or a shape.
    pub(super) fn constant(&mut self, info: TypeInfo, found: FoundItems) -> Plan {
        let Some(index) = found[FILE].or(found[TEMPLATE]) else {
            let name = if let TypeInfo::Static(ty) = info {
                ty.name()
            } else {
                "TensorShape"
            };
            return self.problem(
                Problem::Undecided,
                Error::new(ErrorKind::Static, format_args!("a static {name}")),
            );
        };
        let item = self.table.item(index);
        let converted =
            |value: Static<'_>, ty| value.convert(ty).ok()?.to_owned_static().map(Plan::Static);
        let plan = match (item.part().map(|spec| &spec.0), item.content(), info) {
            (Some(SpecNode::Shape(shape)), _, TypeInfo::Shape) => Some(Plan::Shape(shape.clone())),
            (Some(SpecNode::Static(own, Some(value))), _, TypeInfo::Static(ty)) if *own == ty => {
                Some(Plan::Static(value.clone()))
            }
            // A literal in a setting and a Python number have no Rust type that was chosen. A saved
            // static has.
            (Some(SpecNode::Static(_, Some(value))), _, TypeInfo::Static(ty))
                if !self.table.is_in_file(index) =>
            {
                converted(Static::of(value.as_ref()), ty)
            }
            (_, Some(Content::Scalar(value)), TypeInfo::Static(ty)) => {
                Static::from_tensor(value).and_then(|value| converted(value, ty))
            }
            _ => None,
        };
        plan.unwrap_or_else(|| {
            let found = match item.part() {
                Some(spec @ AnySpec(SpecNode::Static(ty, _))) => {
                    format!("the {} {}", ty.name(), spec.title())
                }
                Some(spec) => spec.title(),
                None => item.content().map(Content::to_string).unwrap_or_default(),
            };
            self.mismatch(ErrorKind::Static, wanted(info), found)
        })
    }
}
