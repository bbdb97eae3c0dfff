use std::fmt;

use super::Static;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::brief;
use crate::field::{Field, lost_step};
use crate::load::{Plan, PlanSupplies, build_plan};
use crate::spec::{MAX_NESTING, TensorShape};
use crate::tensor::DynTensor;

/// The parts of a value, not yet checked. Make one from the leaves up, as a [`Type`](super::Type) leads
/// you, and [`build`](Self::build) it.
///
/// ```
/// use extype::reflect::{Draft, Static};
/// use extype::Tensor;
///
/// let fields = [Draft::leaf([Tensor::from([1, 2]).into()]), Draft::value(Static::Int(300))?];
/// let draft = Draft::record(0, fields.map(Some));
/// assert_eq!(draft.build::<(Tensor<i32>, u16)>()?, (Tensor::from([1, 2]), 300));
/// assert_eq!(draft.build::<(Tensor<i32>, u8)>().unwrap_err().to_string(), "1: expected a value of u8, found 300");
/// # Ok::<(), extype::Error>(())
/// ```
pub struct Draft {
    plan: Plan,
    /// How deep it nests.
    levels: usize,
}

impl Draft {
    /// A dense, ragged or sparse tensor, from what [`Value::tensors`](super::Value::tensors) gives for it.
    pub fn leaf(tensors: impl IntoIterator<Item = DynTensor>) -> Self {
        Self::end(Plan::Given(tensors.into_iter().collect()))
    }

    /// A static value.
    ///
    /// # Errors
    ///
    /// For an opaque value that is not its field's `default`.
    pub fn value(value: Static<'_>) -> Result<Self> {
        let unknown = || {
            Error::mismatch(
                ErrorKind::Unsupported,
                "an opaque field at its `default`",
                "another value",
            )
        };
        value
            .to_owned_static()
            .map(|value| Self::end(Plan::Static(value)))
            .ok_or_else(unknown)
    }

    /// A `TensorShape` field.
    pub fn shape(shape: TensorShape) -> Self {
        Self::end(Plan::Shape(shape))
    }

    /// A struct or a tuple, whose variant is 0, or an enum. It has one field for each member, in order, and
    /// `None` leaves a field to its `default`.
    pub fn record(variant: usize, fields: impl IntoIterator<Item = Option<Self>>) -> Self {
        let mut below = 0;
        let fields = fields
            .into_iter()
            .map(|field| field.map_or(Plan::Absent, |field| field.child(&mut below)));
        let plan = Plan::Record(variant, fields.collect());
        Self::branch(plan, below)
    }

    /// A `Vec` or an array.
    pub fn sequence(items: impl IntoIterator<Item = Self>) -> Self {
        let mut below = 0;
        let plan = Plan::Items(
            items
                .into_iter()
                .map(|item| item.child(&mut below))
                .collect(),
        );
        Self::branch(plan, below)
    }

    /// A map, from its entries in any order.
    ///
    /// # Errors
    ///
    /// For a key that is neither a string nor an integer.
    pub fn map<'a>(entries: impl IntoIterator<Item = (Static<'a>, Self)>) -> Result<Self> {
        let mut below = 0;
        let mut keyed = Vec::new();
        for (key, value) in entries {
            let wrong = || {
                Error::mismatch(
                    ErrorKind::Structure,
                    "a string or an integer as a key",
                    brief(format_args!("{key:?}")),
                )
            };
            keyed.push((key.to_key().ok_or_else(wrong)?, value.child(&mut below)));
        }
        keyed.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(Self::branch(Plan::Map(keyed), below))
    }

    /// An `Option`.
    pub fn option(inner: Option<Self>) -> Self {
        match inner {
            Some(inner) => Self::branch(Plan::Some(inner.plan.into()), inner.levels),
            None => Self::end(Plan::None),
        }
    }

    /// Makes the value, and runs its type's checks. Our own tensors share their memory with the draft.
    ///
    /// # Errors
    ///
    /// With the path, if a part is not what the type has there, a map has a key twice, the value nests more
    /// than 128 levels deep, or a check fails. The error for a missing field names all that its record lacks.
    pub fn build<T: Field>(&self) -> Result<T> {
        if self.levels > MAX_NESTING {
            bail!(
                Limit,
                "expected at most {MAX_NESTING} levels of nesting, found {}",
                self.levels
            );
        }
        build_plan(&self.plan, PlanSupplies::default(), &mut |_| {
            Err(lost_step())
        })
    }

    fn end(plan: Plan) -> Self {
        Self { plan, levels: 1 }
    }

    /// Parts that are too deep to build are dropped as they come. All at once, they could overflow the stack.
    fn branch(plan: Plan, below: usize) -> Self {
        Self {
            plan: if below < MAX_NESTING {
                plan
            } else {
                Plan::Absent
            },
            levels: below + 1,
        }
    }

    /// The plan, as a child of a branch whose deepest child so far has `deepest` levels.
    fn child(self, deepest: &mut usize) -> Plan {
        *deepest = self.levels.max(*deepest);
        self.plan
    }
}

impl fmt::Debug for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draft").finish_non_exhaustive()
    }
}
