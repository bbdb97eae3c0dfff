use std::fmt;
use std::sync::RwLock;

use super::cache::Cache;
use super::{Function, Specializer};
use crate::base::error::{Result, bail};
use crate::field::{Field, TypeSpec};

const DEFAULT_CAPACITY: usize = 128;

/// The options of a [`Function`], from [`Function::builder`].
#[must_use]
pub struct FunctionBuilder<In: Field, Out> {
    specializer: Specializer<In, Out>,
    signature: Option<In::Spec>,
    reduce_retracing: bool,
    capacity: usize,
}

impl<In: Field, Out> FunctionBuilder<In, Out> {
    pub(super) fn new(specializer: Specializer<In, Out>) -> Self {
        Self {
            specializer,
            signature: None,
            reduce_retracing: false,
            capacity: DEFAULT_CAPACITY,
        }
    }

    /// Makes one specialisation, for this spec, and refuses every value outside it.
    pub fn input_signature(self, signature: In::Spec) -> Self {
        Self {
            signature: Some(signature),
            ..self
        }
    }

    /// Whether a miss widens the request with each specialisation that differs from it only in shapes.
    /// After `[4, 12]`, a call with `[4, 13]` then specialises for `[4, _]`. The default is false.
    pub fn reduce_retracing(self, reduce_retracing: bool) -> Self {
        Self {
            reduce_retracing,
            ..self
        }
    }

    /// The most specialisations to keep; the least recently used goes first. The default is 128.
    pub fn capacity(self, capacity: usize) -> Self {
        Self { capacity, ..self }
    }

    /// The function, with no specialisation yet.
    ///
    /// # Errors
    ///
    /// If the capacity is 0, or no value of `In` could fit the signature.
    pub fn build(self) -> Result<Function<In, Out>> {
        if self.capacity == 0 {
            bail!(Invalid, "expected a capacity of at least 1, found 0");
        }
        let signature = self
            .signature
            .as_ref()
            .map(|spec| spec.erase().downcast::<In>());
        let signature = signature
            .transpose()
            .map_err(|error| error.context("input signature"))?;
        Ok(Self { signature, ..self }.assemble())
    }

    pub(super) fn assemble(self) -> Function<In, Out> {
        Function {
            specializer: self.specializer,
            signature: self.signature.map(|spec| spec.erase()),
            reduce_retracing: self.reduce_retracing,
            cache: RwLock::new(Cache::new(self.capacity)),
        }
    }
}

impl<In: Field, Out> fmt::Debug for FunctionBuilder<In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FunctionBuilder")
            .field("input_signature", &self.signature)
            .field("reduce_retracing", &self.reduce_retracing)
            .field("capacity", &self.capacity)
            .finish_non_exhaustive()
    }
}
