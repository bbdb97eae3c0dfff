//! What keeps a tensor's elements alive, and what is known of them.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use crate::base::dtype::{DType, Number};

/// The tensors of one checkpoint share an owner, and only the latest scans of those are remembered.
const MOST_SCANS: usize = 256;

pub(super) struct Owner<Elements: ?Sized = dyn Any + Send + Sync> {
    /// Elements never change, so a scan that passed holds for every tensor that shares them.
    passed: Mutex<Vec<PassedScan>>,
    pub(super) elements: Elements,
}

/// Some elements, by their addresses, and what each was found to be.
pub(super) struct PassedScan {
    pub(super) addresses: Range<usize>,
    pub(super) dtype: DType,
    pub(super) interval: Interval,
    pub(super) pad: Option<Number>,
}

/// A range of numbers. A bound that is `None` is open, and NaN lies in no range.
#[derive(Clone, PartialEq)]
pub(crate) struct Interval {
    pub(crate) start: Option<Number>,
    pub(crate) end: Option<Number>,
    pub(crate) is_inclusive: bool,
}

impl<Elements> Owner<Elements> {
    #[inline]
    pub(super) fn new(elements: Elements) -> Arc<Self> {
        let passed = Mutex::default();
        Arc::new(Self { passed, elements })
    }
}

impl Owner {
    pub(super) fn has_passed(&self, scan: &PassedScan) -> bool {
        let covers = |earlier: &PassedScan| {
            earlier.addresses.start <= scan.addresses.start
                && scan.addresses.end <= earlier.addresses.end
                && (earlier.dtype, earlier.pad) == (scan.dtype, scan.pad)
                && earlier.interval == scan.interval
        };
        let passed = self.passed.lock().unwrap_or_else(PoisonError::into_inner);
        passed.iter().any(covers)
    }

    pub(super) fn remember(&self, scan: PassedScan) {
        let mut passed = self.passed.lock().unwrap_or_else(PoisonError::into_inner);
        if passed.len() == MOST_SCANS {
            // The first may be that of a whole batch, whose parts come later.
            passed.truncate(1);
        }
        passed.push(scan);
    }

    /// For the one case in which elements change.
    pub(super) fn forget_scans(&mut self) {
        self.passed = Mutex::default();
    }
}
