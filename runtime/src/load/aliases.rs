//! Matching a field that has an `alias`: which of its names the file uses.
//!
//! The walk's path has the file's names. The type's own are kept beside it, for those who ask by them.

use super::bind::{Place, Walk};
use super::guide;
use super::scope::Scope;
use super::spelling::can_start;
use crate::base::error::ErrorKind;
use crate::base::path::{Path, Segment};
use crate::base::text::{Name, list};
use crate::field::{RecordInfo, TypeInfo};
use crate::spec::FieldDeclaration;

/// A field that the path has under an alias, with its position in the path.
pub(super) type Aliased = (usize, &'static FieldDeclaration);

impl<'a> Walk<'a> {
    /// Runs `visit` inside a field of the record at `owner`, under the name that the file has for it.
    pub(super) fn under_field<R>(
        &mut self,
        owner: Place<'a>,
        (record, variant, index): (&'static RecordInfo, usize, usize),
        visit: impl FnOnce(&mut Self, Scope) -> R,
    ) -> R {
        let declared = &record.declaration.variants[variant];
        let field = &declared.fields[index];
        let info = &record.fields[variant][index];
        if info.aliases.is_empty() {
            return self.under(owner.scope, field.segment(), visit);
        }
        let is_used = |name: &&str| {
            let stored = owner
                .guides
                .stored
                .and_then(|stored| guide::field_named(stored, &declared.name, name));
            stored.is_some()
                || self.has_names_for((info.describe)(), self.names.child(owner.scope, name))
        };
        let used: Vec<&str> = field.names_in_files(info.aliases).filter(is_used).collect();
        let stored = used
            .first()
            .copied()
            .map(Name::new)
            .or_else(|| field.stored.clone());

        let outer_count = self.aliased.len();
        if stored != field.stored {
            self.aliased.push((self.path.depth(), field));
        }
        let segment = Segment::Field {
            name: field.name.clone(),
            stored,
        };
        let result = self.under(owner.scope, Some(segment), |walk, scope| {
            if used.len() > 1 {
                let found = list(used.iter().map(|name| format!("`{name}`"))).to_string();
                walk.mismatch(ErrorKind::Structure, "one name for the field", found);
            }
            visit(walk, scope)
        });
        self.aliased.truncate(outer_count);
        result
    }

    /// Whether some name in the scope could belong to the type. The key `norm.weight` does not
    /// show that a tensor is stored under the alias `norm`.
    fn has_names_for(&self, info: TypeInfo, scope: Scope) -> bool {
        let fits = |rest| can_start(info, rest);
        scope
            .own
            .is_some_and(|slot| !self.is_tensor(slot) || fits(None))
            || self.names.rests(scope).any(|rest| fits(Some(rest)))
    }

    /// The current path with no alias in it, as the built value has it.
    pub(super) fn declared_path(&self) -> Path {
        let mut path = Path::default();
        for (depth, segment) in self.path.steps().enumerate() {
            let aliased = self.aliased.iter().find(|(at, _)| *at == depth);
            path.push(
                aliased
                    .and_then(|(_, field)| field.segment())
                    .unwrap_or_else(|| segment.clone()),
            );
        }
        path
    }
}
