//! What a declaration is held against: the fields of a value, or the arguments of a call.

use super::spec_rules::SpecRules;
use crate::base::error::{Error, Result};
use crate::base::path::Path;
use crate::base::scalar::StaticRef;
use crate::field::{LeafRef, Node, Order, Read, Step};
use crate::spec::{Declaration, Unevaluated};

#[derive(Clone, Copy)]
pub(super) enum CheckSubject<'a> {
    /// Without rules, each nested value is read by its own declaration.
    Record(&'a dyn Read, Option<SpecRules<'a>>),
    Call(&'a CallParts<'a>),
}

/// The arguments of a checked function, or the parts of its result.
pub(super) struct CallParts<'a> {
    pub(super) given: &'a [Given<'a>],
    /// The value of each `{..}`.
    pub(super) own_sizes: &'a [Option<usize>],
}

/// One argument. Unlike a field, it may borrow what it holds.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub enum Given<'a> {
    Value(&'a dyn Read),
    Absent,
    Slice(&'a dyn Slice),
}

#[doc(hidden)]
pub trait Slice {
    fn count(&self) -> usize;

    fn item(&self, index: usize) -> &dyn Read;
}

/// A struct comes with its rules, if the subject has them.
pub(super) type ReachVisit<'v, 'a> =
    &'v mut dyn FnMut(Node<'a>, Option<SpecRules<'a>>) -> Result<()>;

impl<'a> CheckSubject<'a> {
    #[inline(always)]
    pub(super) fn leaf(self, index: usize) -> Option<LeafRef<'a>> {
        let Given::Value(value) = self.field(index) else {
            return None;
        };
        if let Node::Leaf(leaf) = value.__node() {
            Some(leaf)
        } else {
            None
        }
    }

    #[inline]
    pub(super) fn field(self, index: usize) -> Given<'a> {
        match self {
            Self::Record(record, _) => Given::Value(record.__child(index)),
            Self::Call(call) => call.given[index],
        }
    }

    /// [`Given::reach`] for a field.
    pub(super) fn reach(self, index: usize, order: Order, each: ReachVisit<'_, 'a>) -> Result<()> {
        if let Self::Record(value, Some(rules)) = self
            && let Node::Record(record) = value.__node()
        {
            let rules = rules.below(Step::Field(record, index));
            return reach(value.__child(index).__node(), rules, order, each);
        }
        self.field(index).reach(order, each)
    }

    /// The size of a `{..}`, by its position in `declaration`.
    pub(super) fn own_size(
        self,
        declaration: &Declaration,
        index: usize,
    ) -> Result<usize, Unevaluated> {
        let size = match self {
            Self::Call(call) => call.own_sizes[index],
            Self::Record(record, _) => {
                // A stored declaration may number its sizes differently from the value's, or have others.
                let text = &declaration.own_sizes[index];
                let own = record
                    .__node()
                    .as_record()
                    .ok_or(Unevaluated::Unbound)?
                    .declaration();
                match own.own_sizes.iter().position(|own| own == text) {
                    Some(position) => record.__own_size(position),
                    None => static_at(record, text)
                        .ok_or(Unevaluated::Unbound)?
                        .as_size(),
                }
            }
        };
        size.ok_or(Unevaluated::NotASize)
    }

    /// Moves an error out of a field.
    #[cold]
    pub(super) fn locate(self, declaration: &Declaration, index: usize, error: Error) -> Error {
        if let Self::Record(..) = self {
            return declaration.locate(0, index, error);
        }
        let place = self.name(declaration, index, error.path());
        error.without_path().context(place)
    }

    /// A place inside a field, for a message.
    pub(super) fn name(self, declaration: &Declaration, index: usize, inside: &Path) -> String {
        let field = &declaration.struct_fields()[index];
        match self {
            Self::Record(..) => {
                let mut path = inside.clone();
                field
                    .segment()
                    .into_iter()
                    .for_each(|segment| path.push_front(segment));
                path.brief(&declaration.name).to_string()
            }
            Self::Call(_) => format!("`{}`", inside.brief(&field.name)),
        }
    }
}

impl<'a> Given<'a> {
    /// Visits what a field's attributes reach, through containers, tuples and enums: tensors, statics
    /// and structs.
    pub(super) fn reach(self, order: Order, each: ReachVisit<'_, 'a>) -> Result<()> {
        match self {
            Self::Value(value) => reach(value.__node(), None, order, each),
            Self::Absent => Ok(()),
            Self::Slice(items) => (0..items.count()).try_for_each(|index| {
                reach(items.item(index).__node(), None, order, each)
                    .map_err(|error| Step::Index(index).locate(error))
            }),
        }
    }

    /// The length of the outermost sequence or map, unless it is absent.
    pub(super) fn length(self) -> Option<usize> {
        match self {
            Self::Value(value) => value.__node().length(),
            Self::Absent => None,
            Self::Slice(items) => Some(items.count()),
        }
    }
}

fn reach<'a>(
    node: Node<'a>,
    rules: Option<SpecRules<'a>>,
    order: Order,
    each: ReachVisit<'_, 'a>,
) -> Result<()> {
    match (node, rules) {
        // The spec says no more from here on. The value's own declarations can stand in only if they are the spec's.
        (Node::Record(record), Some(rules)) if rules.is_recursive() => {
            if rules.redeclare(record) {
                Ok(())
            } else {
                reach(node, None, order, each)
            }
        }
        (Node::Leaf(_) | Node::Static(..), _) => each(node, None),
        (Node::Record(record), _) if !record.declaration().passes_ties_on() => each(node, rules),
        _ => node.try_children(order, |step, child| {
            let rules = rules.and_then(|rules| rules.below(step));
            reach(child, rules, order, each).map_err(|error| step.locate(error))
        }),
    }
}

/// The static that `self.heads` or `self.config.heads` reads. Other expressions need the code of their type.
#[cold]
fn static_at<'a>(record: &'a dyn Read, text: &str) -> Option<StaticRef<'a>> {
    let mut steps = text.strip_prefix("self.")?.split('.');
    let found = steps.try_fold(record.__node(), |node, step| {
        let record = node.as_record()?;
        Some(
            record
                .value
                .__child(record.declaration().field_in_size(step)?)
                .__node(),
        )
    });
    match found? {
        Node::Static(_, value) => Some(value),
        _ => None,
    }
}
