//! The value that each tensor is padded with.

use super::rules::PadRules;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::{OwnedSegment, Path};
use crate::base::scalar::OwnedStatic;
use crate::base::text::{brief, few};
use crate::field::TypeInfo;
use crate::spec::{DimCursor, Layout};

/// The fills of a padder, during one call.
pub(super) struct Fills<'a> {
    by_path: &'a [(String, OwnedStatic)],
    /// Which of them lead to a tensor that was padded.
    is_used: Vec<bool>,
}

impl<'a> Fills<'a> {
    pub(super) fn new(by_path: &'a [(String, OwnedStatic)]) -> Self {
        Self {
            by_path,
            is_used: vec![false; by_path.len()],
        }
    }

    /// The fill of the longest path that leads to this one.
    pub(super) fn take(&mut self, path: &Path) -> Option<OwnedStatic> {
        let mut longest = None;
        for (position, (text, value)) in self.by_path.iter().enumerate() {
            let Some(depth) = path.depth_of(text) else {
                continue;
            };
            self.is_used[position] = true;
            if longest.is_none_or(|(longest, _)| depth >= longest) {
                longest = Some((depth, value));
            }
        }
        longest.map(|(_, value)| value.clone())
    }

    /// Fails for a fill that leads to no tensor that the rules could pad. That of an absent tensor is no mistake.
    pub(super) fn check_used(
        &self,
        info: TypeInfo,
        root: DimCursor<'_>,
        rules: &PadRules,
    ) -> Result<()> {
        for ((text, _), _) in self
            .by_path
            .iter()
            .zip(&self.is_used)
            .filter(|(_, is_used)| !**is_used)
        {
            let mut search = PaddedPaths {
                rules,
                enclosing: Vec::new(),
                found: Vec::new(),
            };
            search.visit(info, root, &mut Path::default());
            if !search
                .found
                .iter()
                .any(|path| path.depth_of(text).is_some())
            {
                let paths = if search.found.is_empty() {
                    "there is none".into()
                } else {
                    few(&search.found)
                };
                let expected = format!("the path of a tensor that is padded, to fill ({paths})");
                return Err(Error::mismatch(
                    ErrorKind::Invalid,
                    expected,
                    format_args!("`{}`", brief(text)),
                ));
            }
        }
        Ok(())
    }
}

/// Lists the tensors of a type that the rules pad.
struct PaddedPaths<'a> {
    rules: &'a PadRules,
    enclosing: Vec<std::any::TypeId>,
    found: Vec<Path>,
}

impl PaddedPaths<'_> {
    fn visit(&mut self, info: TypeInfo, at: DimCursor<'_>, path: &mut Path) {
        match info {
            _ if at.is_whole() => {}
            TypeInfo::Leaf(leaf) => {
                let is_padded = !matches!(leaf.layout, Layout::Ragged(_))
                    && (self.rules.others.is_some()
                        || self.rules.by_name.iter().any(|(name, _)| at.has_name(name)));
                self.found.extend(is_padded.then(|| path.clone()));
            }
            TypeInfo::Record(record)
                if record.batcher.is_none() && !self.enclosing.contains(&(record.id)()) =>
            {
                self.enclosing.push((record.id)());
                for (variant, declared) in record.declaration.variants.iter().enumerate() {
                    for (index, field) in declared.fields.iter().enumerate() {
                        let child = (record.fields[variant][index].describe)();
                        path.with(field.segment(), |path| {
                            self.visit(child, at.field(variant, index), path)
                        });
                    }
                }
                self.enclosing.pop();
            }
            TypeInfo::Sequence { element: inner, .. } | TypeInfo::Map { value: inner, .. } => {
                path.with(Some(OwnedSegment::Every), |path| {
                    self.visit(inner(), at.content(), path)
                });
            }
            TypeInfo::Option(inner) => self.visit(inner(), at.content(), path),
            _ => {}
        }
    }
}
