//! Matching a type to named tensors: the entry point, and the ends of the tree.

use std::any::TypeId;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Display;

use super::binding::Binding;
use super::guide::{self, Guides};
use super::plan::{Part, Plan};
use super::report::{Problem, Report, full_name};
use super::scope::{Names, Scope, is_under};
use crate::dtype::{DType, with_element};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::field::{LeafInfo, TypeInfo, declared_spec, wrong_shape};
use crate::path::{Path, Segment};
use crate::scalar::{KeyRef, Static, StaticRef, StaticType};
use crate::spec::{AnySpec, FieldDeclaration, Layout, MAX_NESTING, SpecNode, TensorSpec};
use crate::tensor::{DynTensor, MAX_RANK, Tensor, wrong_dtype};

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
}

/// A record type with the same names and guides: the same question, so the same answer.
pub(super) type Visit = (TypeId, Scope, [usize; 2]);

pub(super) struct Walk<'a> {
    pub(super) options: Binder<'a>,
    pub(super) names: Names<'a>,
    pub(super) report: Report,
    pub(super) path: Path,
    pub(super) entered: Vec<Visit>,
    /// The variants that fit best. Without it, the trials of a recursive union take exponential time.
    pub(super) choices: HashMap<Visit, Vec<usize>>,
    /// The stored statics and variants that the value takes.
    pub(super) taken: HashSet<*const AnySpec>,
    /// The items made so far for gaps in the numbers.
    pub(super) unnamed_items: usize,
}

impl<'a> Binder<'a> {
    /// Matches a type to `slots`, whose dtypes and shapes may be partly unknown.
    pub(crate) fn bind(self, info: TypeInfo, slots: &'a [TensorSpec]) -> Result<Binding> {
        if let Some(template) = self.template.filter(|template| !guide::could_guide(template, info)) {
            let expected = format!("a template of the type that is loaded, {}", declared_spec(info).title());
            return Err(Error::mismatch(ErrorKind::Invalid, expected, template.title()));
        }
        let Some(stored) = self.stored.filter(|_| !self.prefix.is_empty()) else {
            return self.bind_to(info, slots, self.stored);
        };
        // Options, variants and flattened fields add no segment, so several parts can share one path.
        let mut parts = Vec::new();
        guide::at_prefix(stored, self.prefix, &mut Path::default(), &mut parts);
        self.bind_to(
            info,
            slots,
            parts.iter().copied().find(|part| guide::is_of_type(part, info)).or(parts.first().copied()),
        )
    }

    fn bind_to(
        self,
        info: TypeInfo,
        slots: &'a [TensorSpec],
        stored: Option<&'a AnySpec>,
    ) -> Result<Binding> {
        let names = Names::new(slots)?;
        let scope = names.at(self.prefix);
        let mut walk = Walk {
            options: self,
            names,
            report: Report::default(),
            path: Path::default(),
            entered: Vec::new(),
            choices: HashMap::new(),
            taken: HashSet::new(),
            unnamed_items: 0,
        };
        let guides = Guides { stored, template: self.template };
        let plan = walk.plan(Place { info, scope, guides, reach: None, depth: 0 })?;
        if self.never_built {
            walk.report.forget(Problem::Undecided);
        }
        if !self.ignore_unused {
            let inside = |name: &&str| self.prefix.is_empty() || is_under(name, self.prefix);
            walk.names.left_over().filter(inside).for_each(|name| walk.report.add_unused(|| name.into()));
            stored.into_iter().for_each(|stored| walk.report_unused_statics(stored));
        }
        let is_misnamed =
            self.ignore_unused && !self.allow_empty && walk.report.is_empty() && walk.report_misnamed();
        let prefix_is_wrong = !self.prefix.is_empty() && scope.is_empty() && stored.is_none();
        if prefix_is_wrong || !walk.report.is_empty() {
            let error =
                walk.report.into_error(info, stored, self.prefix, prefix_is_wrong, walk.names.unclaimed());
            return Err(if is_misnamed {
                error.hint("a field that may be empty needs a `default`")
            } else {
                error
            });
        }
        Ok(Binding {
            plan,
            used: walk.names.into_claims(),
            stored: stored.cloned(),
            template: self.template.cloned(),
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
        if !matches!(place.info, TypeInfo::Option(_)) {
            // The field may have been optional when it was stored.
            place.guides = place.guides.map(guide::inner);
        }
        match place.info {
            TypeInfo::Leaf(leaf) => Ok(self.leaf(place, leaf)),
            TypeInfo::Static(StaticType::Unit) => Ok(Plan::Static(Static::Plain(StaticRef::Unit))),
            TypeInfo::Static(ty) => Ok(self.constant(place, ty.name(), |spec| match &spec.0 {
                SpecNode::Static(found, Some(value)) if *found == ty => Some(Plan::Static(value.clone())),
                _ => None,
            })),
            TypeInfo::Shape => Ok(self.constant(place, "TensorShape", |spec| match &spec.0 {
                SpecNode::Shape(shape) => Some(Plan::Shape(shape.clone())),
                _ => None,
            })),
            TypeInfo::Record(record) => self.record(place, record),
            TypeInfo::Sequence { element, len } => self.sequence(Place { info: element(), ..place }, len),
            TypeInfo::Map { key, value } => self.map(Place { info: value(), ..place }, key),
            TypeInfo::Option(inner) => self.option(Place { info: inner(), ..place }),
        }
    }

    /// Runs `visit` one segment down.
    pub(super) fn under<R>(
        &mut self,
        scope: Scope,
        segment: Option<Segment>,
        visit: impl FnOnce(&mut Self, Scope) -> R,
    ) -> R {
        let Some(segment) = segment else { return visit(self, scope) };
        let scope = self.step(scope, &segment);
        self.path.push(segment);
        let result = visit(self, scope);
        self.path.pop();
        result
    }

    fn step(&self, scope: Scope, segment: &Segment) -> Scope {
        match segment {
            Segment::Field { stored: Some(name), .. } => self.names.child(scope, name),
            Segment::Field { stored: None, .. } | Segment::Every => scope,
            Segment::Index(index) => self.names.child(scope, &index.to_string()),
            Segment::Key(key) => match key.as_ref() {
                KeyRef::Int(number) => self.names.child(scope, &number.to_string()),
                KeyRef::Str(text) => self.names.child(scope, text),
            },
        }
    }

    pub(super) fn missing(&mut self) {
        self.report.add(Problem::Missing, &self.path, || Error::new(ErrorKind::Structure, ""));
    }

    pub(super) fn mismatch(&mut self, kind: ErrorKind, expected: impl Display, found: impl Display) {
        self.report.add(Problem::Mismatched, &self.path, || Error::mismatch(kind, expected, found));
    }

    /// A static or a shape, which only a guide can give.
    fn constant(&mut self, place: Place<'a>, ty: &str, read: impl Fn(&AnySpec) -> Option<Plan>) -> Plan {
        if let Some(stored) = place.guides.stored {
            self.taken.insert(stored);
            return read(stored).unwrap_or_else(|| {
                let found = match &stored.0 {
                    SpecNode::Static(ty, _) => format!("the {} {}", ty.name(), stored.title()),
                    _ => stored.title().to_string(),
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

    /// Reports the names beside each container of tensors that got none, and says whether there are any.
    fn report_misnamed(&mut self) -> bool {
        let (names, prefix, mut beside) = (&self.names, self.options.prefix, BTreeSet::new());
        let found = self.report.retain_empty(|path| {
            let mut owner = path.clone();
            owner.pop();
            let owner = names.at(&full_name(prefix, &owner));
            beside.extend(names.open_slots(owner));
            names.open_slots(owner).next().is_some()
        });
        beside.into_iter().for_each(|slot| self.report.add_unused(|| names.slots[slot].name().into()));
        found
    }

    fn report_unused_statics(&mut self, stored: &AnySpec) {
        let prefix = self.options.prefix;
        stored.visit_ends(&mut Path::default(), true, &mut |path, end, _| {
            let says_something = match end.0 {
                SpecNode::Static(ty, _) => ty != StaticType::Unit && ty != StaticType::Opaque,
                _ => matches!(end.0, SpecNode::Shape(_)) || guide::variant(end).is_some(),
            };
            if says_something && !self.taken.contains(&std::ptr::from_ref(end)) {
                self.report.add_unused(|| full_name(prefix, path));
            }
        });
    }

    fn leaf(&mut self, place: Place<'a>, leaf: LeafInfo) -> Plan {
        let dtype = leaf.dtype.or(place.reach.and_then(|field| field.dtype));
        let (mut scope, mut layout) = (place.scope, leaf.layout);
        if let Some(AnySpec(SpecNode::Leaf(stored_layout, stored))) = place.guides.stored {
            if !stored.name.is_empty() {
                scope = self.names.child(self.names.root(), &stored.name);
            }
            if let (Layout::Ragged(None), Layout::Ragged(_)) = (layout, stored_layout) {
                layout = *stored_layout;
            }
        }
        if layout == Layout::Dense {
            let part = self.part(scope, dtype, leaf);
            part.into_iter().for_each(|part| self.check_shape(part.slot, leaf.rank, place.reach));
            return part.map_or(Plan::Absent, Plan::Dense);
        }
        if layout == Layout::Ragged(None) {
            let splits = self.names.child(scope, "row_splits");
            let has_level = |&level: &usize| self.step(splits, &Segment::Index(level)).own.is_some();
            layout = Layout::Ragged(Some((1..MAX_RANK).take_while(has_level).count() + 1));
        }
        let parts = layout.parts(&TensorSpec::any()).into_iter().filter_map(|(segments, spec)| {
            let (scope, count) =
                (segments.iter().fold(scope, |scope, segment| self.step(scope, segment)), segments.len());
            segments.into_iter().for_each(|segment| self.path.push(segment));
            let part = self.part(scope, spec.dtype.or(dtype), leaf);
            (0..count).for_each(|_| self.path.pop());
            part
        });
        Plan::Composite(parts.collect())
    }

    /// Claims the tensor that has the scope's own name.
    fn part(&mut self, scope: Scope, expected: Option<DType>, leaf: LeafInfo) -> Option<Part> {
        let Some(slot) = scope.own else {
            self.missing();
            return None;
        };
        if !self.names.claim(slot) {
            self.mismatch(ErrorKind::Structure, "a name of its own", "one that another field has too");
            return None;
        }
        let clash = expected.zip(self.names.slots[slot].dtype).filter(|(expected, found)| expected != found);
        if let Some((expected, found)) = clash
            && !(self.options.cast_floats && expected.is_float() && found.is_float())
        {
            self.report.add(Problem::Mismatched, &self.path, || wrong_dtype(expected, found));
        }
        let typed = leaf.dtype.map(|dtype| with_element!(dtype, T => TypeId::of::<Tensor<T>>()));
        let is_ours = (leaf.values)() == typed.unwrap_or(TypeId::of::<DynTensor>());
        let is_shared = is_ours && clash.is_none() && self.names.slots[slot].dtype != Some(DType::String);
        Some(Part { slot, cast: clash.map(|(expected, _)| expected), is_shared })
    }

    /// Checks ranks and constant sizes. Named sizes are left to the type's own checks.
    fn check_shape(&mut self, slot: usize, rank: Option<usize>, reach: Option<&FieldDeclaration>) {
        let found = &self.names.slots[slot].shape;
        let outline = reach.and_then(|field| Some(field.pattern.as_ref()?.outline()));
        if let Some(outline) = outline.filter(|outline| outline.intersect(found).is_none()) {
            self.report.add(Problem::Mismatched, &self.path, || wrong_shape(&outline, found));
        } else if let Some(rank) = rank.filter(|&rank| found.rank().is_some_and(|found| found != rank)) {
            self.mismatch(ErrorKind::Shape, format_args!("rank {rank}"), format_args!("shape {found}"));
        }
    }
}
