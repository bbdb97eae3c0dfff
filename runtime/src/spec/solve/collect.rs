//! Turns a spec into variables and rules.

use std::collections::HashMap;

use super::system::{
    Labels, LeafRule, LengthRule, RecordScope, Region, RuleAxis, System, Variable,
};
use crate::base::path::Path;
use crate::base::text::Name;
use crate::spec::{AnySpec, FieldDeclaration, RecordSpec, SpecNode, SpecStep, TensorShape, Term};

struct RuleCollector<'a> {
    system: System<'a>,
    labels: Labels,
    written_names: HashMap<&'a Name, usize>,
    regions: usize,
    nodes: usize,
}

/// Where in the spec the walk is.
#[derive(Clone, Copy, Default)]
struct SpecPlace<'a> {
    region: Region,
    /// Inside a record.
    nested: bool,
    /// Inside something that a value may hold many of.
    repeated: bool,
    /// The field whose attributes reach here, and its scope.
    field: Option<(&'a FieldDeclaration, usize)>,
    /// Inside the container that the field's `len` is of.
    is_entry: bool,
}

impl<'a> System<'a> {
    pub(super) fn collect(spec: &'a AnySpec, labels: Labels) -> Self {
        let system = Self {
            labels,
            ..Self::default()
        };
        let mut collector = RuleCollector {
            system,
            labels,
            written_names: HashMap::new(),
            regions: 0,
            nodes: 0,
        };
        collector.visit(spec, SpecPlace::default(), &mut Path::default());
        collector.system
    }
}

impl<'a> RuleCollector<'a> {
    fn visit(&mut self, spec: &'a AnySpec, place: SpecPlace<'a>, path: &mut Path) {
        self.nodes += 1;
        match &spec.0 {
            SpecNode::Items(items) => self.length(items.len(), place),
            SpecNode::Map(map) if map.has_fixed_keys() => self.length(map.entries.len(), place),
            _ => {}
        }
        let scope = match &spec.0 {
            SpecNode::Leaf(_, leaf) => return self.leaf(&leaf.shape, place),
            SpecNode::Record(record) if !record.declaration.passes_ties_on() => {
                self.scope(record, place, path)
            }
            _ => None,
        };
        spec.for_each_child(|step, child| {
            let mut inner = place;
            if !step.is_certain() {
                self.regions += 1;
                inner.region = self.regions;
            }
            inner.is_entry |= matches!(
                step,
                SpecStep::Index(_) | SpecStep::Key(_) | SpecStep::Every
            );
            match step {
                SpecStep::Field { record, .. } if record.declaration.passes_ties_on() => {
                    inner.nested = true;
                    inner.is_entry = true;
                }
                SpecStep::Field {
                    record,
                    variant,
                    index,
                } => {
                    inner.nested = true;
                    inner.is_entry = false;
                    inner.field = scope
                        .map(|scope| (&record.declaration.variants[variant].fields[index], scope));
                }
                SpecStep::Every => inner.repeated = true,
                _ => {}
            }
            let segment = if self.labels == Labels::Qualified {
                step.segment()
            } else {
                None
            };
            path.with(segment, |path| self.visit(child, inner, path));
        });
    }

    fn length(
        &mut self,
        count: usize,
        SpecPlace {
            region,
            field,
            is_entry,
            ..
        }: SpecPlace<'a>,
    ) {
        if let Some((
            FieldDeclaration {
                len: Some(declared),
                ..
            },
            scope,
        )) = field.filter(|_| !is_entry)
        {
            self.system.lengths.push(LengthRule {
                node: self.nodes - 1,
                region,
                count,
                declared,
                scope,
            });
        }
    }

    fn leaf(&mut self, shape: &'a TensorShape, SpecPlace { region, field, .. }: SpecPlace<'a>) {
        let node = self.nodes - 1;
        let leaf = self.system.leaves.len();
        self.system.leaves.push(shape.clone());
        if shape.has_names() {
            let mut variable = |name: &'a Name| {
                let variables = &mut self.system.variables;
                *self
                    .written_names
                    .entry(name)
                    .or_insert_with(|| add_variable(variables, 0, None))
            };
            let axes = (0..shape.len()).map(|at| {
                shape
                    .name(at)
                    .map_or(RuleAxis::Any, |name| RuleAxis::Variable(variable(name)))
            });
            let axes = axes.collect();
            let rest = shape
                .rest()
                .map(|position| (position, shape.rest_name().map(variable)));
            self.system.rules.push(LeafRule {
                node,
                leaf,
                region,
                axes,
                rest,
                declared: None,
            });
        }
        if let Some((
            FieldDeclaration {
                pattern: Some(pattern),
                ..
            },
            scope,
        )) = field
        {
            let variables = &self.system.scopes[scope].variables;
            let axes = pattern.axes.iter().map(|term| match *term {
                Term::Any => RuleAxis::Any,
                Term::Slot(slot) => RuleAxis::Variable(variables[slot]),
                _ => RuleAxis::Term(term, scope),
            });
            let rest = pattern
                .rest
                .map(|rest| (rest.position, rest.slot.map(|slot| variables[slot])));
            let declared = Some((pattern, scope));
            self.system.rules.push(LeafRule {
                node,
                leaf,
                region,
                axes: axes.collect(),
                rest,
                declared,
            });
        }
    }

    /// Makes the variables of one record. A name tied to a bare outer name shares its variable.
    fn scope(
        &mut self,
        record: &'a RecordSpec,
        place: SpecPlace<'a>,
        path: &Path,
    ) -> Option<usize> {
        let declaration = &*record.declaration;
        let outer = place.field.filter(|(field, _)| !field.ties.is_empty());
        let out_of_reach = self.labels == Labels::Root && place.nested && outer.is_none();
        if out_of_reach || !declaration.has_rules {
            return None;
        }
        let scope = self.system.scopes.len();
        let labels = self.labels;
        let label = |name: &Name| match labels {
            Labels::Local => Some(name.clone()),
            Labels::Root if !place.nested => Some(name.clone()),
            Labels::Qualified => Some(match path.to_dotted() {
                prefix if prefix.is_empty() => name.clone(),
                prefix => format!("{prefix}.{name}").into(),
            }),
            Labels::Unique if !place.repeated => Some(format!("\0{scope}.{name}").into()),
            _ => None,
        };
        let system = &mut self.system;
        let variables = declaration.dim_names.iter().map(|name| {
            let tie = outer.and_then(|(field, scope)| Some((field.tie_of(name)?, scope)));
            match tie {
                None => add_variable(&mut system.variables, place.region, label(name)),
                Some((&Term::Slot(slot), scope)) => system.scopes[scope].variables[slot],
                Some((term, scope)) => {
                    let label = system.label_of(term, scope).or_else(|| label(name));
                    let variable = add_variable(&mut system.variables, place.region, label);
                    system.ties.push((variable, term, scope));
                    variable
                }
            }
        });
        let variables = variables.collect();
        let own = declaration
            .own_sizes
            .iter()
            .map(|text| (own_size(record, text), label(text)))
            .collect();
        system.scopes.push(RecordScope {
            declaration,
            variables,
            own,
        });
        Some(scope)
    }
}

fn add_variable(variables: &mut Vec<Variable>, region: Region, label: Option<Name>) -> usize {
    variables.push(Variable {
        known: TensorShape::unknown(),
        count: None,
        region,
        label,
    });
    variables.len() - 1
}

/// The size that `self.heads` or `self.config.heads` has in a spec. Other expressions need a value.
fn own_size(mut record: &RecordSpec, text: &str) -> Option<usize> {
    let mut steps = text.strip_prefix("self.")?.split('.');
    loop {
        let index = record.declaration.field_in_size(steps.next()?)?;
        match &record.fields(0)?[index].0 {
            SpecNode::Record(inner) => record = inner,
            SpecNode::Static(_, Some(value)) if steps.next().is_none() => {
                return value.as_ref().as_size();
            }
            _ => return None,
        }
    }
}
