//! Matching a type to named tensors: the entry point, and the walk.

use std::any::TypeId;
use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use super::aliases::Aliased;
use super::binding::Matched;
use super::fill::{Fill, Leaves};
use super::guide::{self, Guides};
use super::listing::Origin;
use super::loader::Setting;
use super::plan::Plan;
use super::report::{Note, Problem, Report};
use super::scope::{Names, Scope};
use super::statics::convert;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::path::{Path, Segment};
use crate::base::scalar::{KeyRef, OwnedStatic, Static, StaticRef, StaticType};
use crate::field::{TypeInfo, declared_spec};
use crate::spec::{AnySpec, FieldDeclaration, MAX_NESTING, SpecNode, TensorSpec};

/// How to match a type to named tensors.
#[derive(Clone, Copy, Default)]
pub(crate) struct Binder<'a> {
    /// The dotted path of the value among the names. Names outside it are not counted as unused.
    pub(crate) prefix: &'a str,
    pub(crate) ignore_unused: bool,
    /// With `ignore_unused`, lets a container of tensors be empty beside names that are passed over.
    pub(crate) allow_empty: bool,
    /// Values of the type are only taken apart, so names need not give its statics or variants.
    pub(crate) never_built: bool,
    /// Converts a float tensor to the float dtype that its field declares.
    pub(crate) cast_floats: bool,
    /// The exact spec of a value that lends its statics and variants.
    pub(crate) template: Option<&'a AnySpec>,
    /// The exact spec of the whole value that the tensors came from. A leaf with a name is under that
    /// name and not its path.
    pub(crate) stored: Option<&'a AnySpec>,
    /// By slot. It is empty if each slot is a tensor at its own position.
    pub(crate) origins: &'a [Origin<'a>],
    /// The keys that ties have added, which a stored spec does not know.
    pub(crate) added: &'a [&'a str],
    pub(crate) settings: &'a [Setting],
    pub(crate) fill: Option<&'a Fill>,
    /// What is already known to be wrong with the options.
    pub(crate) faults: &'a [String],
    /// Whether a report names the loader's options that would settle it.
    pub(crate) advises: bool,
}

/// One place in the type, with all that reaches it.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) info: TypeInfo,
    pub(super) scope: Scope,
    pub(super) guides: Guides<'a>,
    /// The field whose attributes apply.
    pub(super) reach: Option<&'static FieldDeclaration>,
    pub(super) depth: usize,
    /// Whether the stored guide is a setting, whose numbers have the types that literals get.
    pub(super) is_set: bool,
}

/// A record type at one scope with its guides. Two equal visits give the same plan.
pub(super) type Visit = (TypeId, Scope, [usize; 3]);

pub(super) struct Walk<'a> {
    pub(super) options: Binder<'a>,
    pub(super) names: Names<'a>,
    pub(super) report: Report,
    pub(super) path: Path,
    pub(super) aliased: Vec<Aliased>,
    pub(super) entered: Vec<Visit>,
    /// The variants that fit best. Without it, the trials of a recursive union take exponential time.
    pub(super) choices: HashMap<Visit, Vec<usize>>,
    /// The stored statics and variants that the value takes.
    pub(super) taken: HashSet<*const AnySpec>,
    /// The items made so far for gaps in the numbers.
    pub(super) unnamed_items: usize,
    pub(super) fill: Leaves<'a>,
}

impl<'a> Binder<'a> {
    /// Matches a type to `slots`, whose dtypes and shapes may be partly unknown.
    pub(crate) fn bind(self, info: TypeInfo, slots: &'a [TensorSpec]) -> Result<Matched> {
        if let Some(template) = self
            .template
            .filter(|template| !guide::could_guide(template, info))
        {
            let expected = format!(
                "a template of the type that is loaded, {}",
                declared_spec(info).title()
            );
            return Err(Error::mismatch(
                ErrorKind::Invalid,
                expected,
                template.title(),
            ));
        }
        let Some(stored) = self.stored.filter(|_| !self.prefix.is_empty()) else {
            return self.bind_to(info, slots, self.stored);
        };
        // Options, variants and flattened fields add no segment, so several parts can share one path.
        let mut parts = Vec::new();
        guide::at_prefix(stored, self.prefix, &mut Path::default(), &mut parts);
        let of_type = parts.iter().find(|part| guide::is_of_type(part, info));
        self.bind_to(info, slots, of_type.or(parts.first()).copied())
    }

    fn bind_to(
        self,
        info: TypeInfo,
        slots: &'a [TensorSpec],
        stored: Option<&'a AnySpec>,
    ) -> Result<Matched> {
        let names = Names::new(slots)?;
        let scope = names.at(self.prefix);
        let mut walk = Walk {
            options: self,
            names,
            report: Report::default(),
            path: Path::default(),
            aliased: Vec::new(),
            entered: Vec::new(),
            choices: HashMap::new(),
            taken: HashSet::new(),
            unnamed_items: 0,
            fill: self.fill.map(Fill::leaves).unwrap_or_default(),
        };
        let fill = self.fill.map(|fill| &fill.spec);
        let guides = Guides {
            stored,
            template: self.template.or(fill),
            fill,
        };
        let plan = walk.plan(Place {
            info,
            scope,
            guides,
            reach: None,
            depth: 0,
            is_set: false,
        })?;
        walk.conclude(info, stored)?;
        let decided = walk.report.notes().iter().filter_map(|note| match note {
            Note::Given(key) => Some(key.clone()),
            _ => None,
        });
        let aliased = walk.report.notes().iter().filter_map(|note| match note {
            Note::Aliased(key, slot) => Some((key.clone(), *slot)),
            _ => None,
        });
        Ok(Matched {
            plan,
            decided: decided.collect(),
            aliased: aliased.collect(),
            used: walk.names.into_claims(),
            stored: stored.cloned(),
            template: guides.template.cloned(),
        })
    }
}

impl<'a> Walk<'a> {
    pub(super) fn plan(&mut self, mut place: Place<'a>) -> Result<Plan> {
        if place.depth >= MAX_NESTING {
            if place.scope.is_empty() && place.guides.find(Some).is_none() {
                // Nothing is this deep: a variant is being tried, and another may fit.
                self.missing();
                return Ok(Plan::Absent);
            }
            bail!(
                Limit,
                "expected at most {MAX_NESTING} levels of nesting, found more at {}",
                self.path.brief("")
            );
        }
        place.depth += 1;
        self.apply_settings(&mut place);
        if let Some(plan) = self.take_own_entry(&mut place) {
            return Ok(plan);
        }
        if !matches!(place.info, TypeInfo::Option(_)) {
            // The field may have been optional when it was stored.
            place.guides = place.guides.map(guide::inner);
        }
        match place.info {
            TypeInfo::Leaf(leaf) => Ok(self.leaf(place, leaf)),
            TypeInfo::Static(StaticType::Unit) => {
                Ok(Plan::Static(OwnedStatic::Plain(StaticRef::Unit)))
            }
            TypeInfo::Static(ty) => Ok(self.constant(place, ty.name(), |spec| match &spec.0 {
                SpecNode::Static(found, Some(value)) if *found == ty => {
                    Some(Plan::Static(value.clone()))
                }
                SpecNode::Static(_, Some(value)) if place.is_set => {
                    convert(Static::of(value.as_ref()), ty).map(Plan::Static)
                }
                _ => None,
            })),
            TypeInfo::Shape => Ok(self.constant(place, "TensorShape", |spec| match &spec.0 {
                SpecNode::Shape(shape) => Some(Plan::Shape(shape.clone())),
                _ => None,
            })),
            TypeInfo::Record(record) => self.record(place, record),
            TypeInfo::Sequence { element, len } => self.sequence(
                Place {
                    info: element(),
                    ..place
                },
                len,
            ),
            TypeInfo::Map { key, value } => self.map(
                Place {
                    info: value(),
                    ..place
                },
                key,
            ),
            TypeInfo::Option(inner) => self.option(Place {
                info: inner(),
                ..place
            }),
        }
    }

    /// Runs `visit` one segment down.
    pub(super) fn under<R>(
        &mut self,
        scope: Scope,
        segment: Option<Segment>,
        visit: impl FnOnce(&mut Self, Scope) -> R,
    ) -> R {
        let Some(segment) = segment else {
            return visit(self, scope);
        };
        let scope = self.step(scope, &segment);
        self.path.push(segment);
        let result = visit(self, scope);
        self.path.pop();
        result
    }

    pub(super) fn step(&self, scope: Scope, segment: &Segment) -> Scope {
        match segment {
            Segment::Field {
                stored: Some(name), ..
            } => self.names.child(scope, name),
            Segment::Field { stored: None, .. } | Segment::Every => scope,
            Segment::Index(index) => self.names.child(scope, &index.to_string()),
            Segment::Key(key) => match key.as_ref() {
                KeyRef::Int(number) => self.names.child(scope, &number.to_string()),
                KeyRef::Str(text) => self.names.child(scope, text),
            },
        }
    }

    pub(super) fn missing(&mut self) {
        self.report.add_missing(&self.path);
    }

    pub(super) fn mismatch(
        &mut self,
        kind: ErrorKind,
        expected: impl Display,
        found: impl Display,
    ) {
        self.report.add(Problem::Mismatched, &self.path, || {
            Error::mismatch(kind, expected, found)
        });
    }

    /// A static or a shape, which only a guide can give.
    fn constant(
        &mut self,
        place: Place<'a>,
        ty: &str,
        read: impl Fn(&AnySpec) -> Option<Plan>,
    ) -> Plan {
        if let Some(stored) = place.guides.stored {
            self.taken.insert(stored);
            return read(stored).unwrap_or_else(|| {
                let found = match &stored.0 {
                    SpecNode::Static(ty, _) => format!("the {} {}", ty.name(), stored.title()),
                    _ => stored.title(),
                };
                self.mismatch(ErrorKind::Static, format_args!("a value of {ty}"), found);
                Plan::Absent
            });
        }
        place.guides.template.and_then(read).unwrap_or_else(|| {
            self.report.add(Problem::Undecided, &self.path, || {
                Error::new(ErrorKind::Static, format_args!("a static {ty}"))
            });
            Plan::Absent
        })
    }
}
