//! The specialisations of one function: how they are found, and which one goes when there are too many.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};

use foldhash::HashMap;
use smallvec::SmallVec;

use super::fingerprint::Fingerprints;
use crate::field::{Fit, Node, exact_spec};
use crate::spec::{AnySpec, Join, SpecNode};

/// How often a [`Function`](crate::Function) found a specialisation, made one and dropped one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Requests that an existing specialisation served.
    pub hits: u64,
    /// Requests that ran the specialising closure, whether or not it succeeded.
    pub misses: u64,
    /// Specialisations dropped to stay within the capacity.
    pub evictions: u64,
}

/// What a specialisation is wanted for.
#[derive(Clone, Copy)]
pub(super) enum Wanted<'a> {
    Value(Node<'a>),
    Spec(&'a AnySpec),
}

impl Wanted<'_> {
    #[inline]
    pub(super) fn is_within(self, spec: &AnySpec) -> bool {
        match self {
            Self::Value(value) => spec.admits(value, Fit::SameSigns),
            Self::Spec(request) => request.is_subtype(spec) && has_same_signs(request, spec),
        }
    }

    pub(super) fn to_spec(self) -> AnySpec {
        match self {
            Self::Value(value) => exact_spec(value),
            Self::Spec(spec) => spec.clone(),
        }
    }
}

/// Whether each static zero that `spec` fixes has its sign in `request`, a subtype of it.
fn has_same_signs(request: &AnySpec, spec: &AnySpec) -> bool {
    if let (SpecNode::Static(_, Some(found)), SpecNode::Static(_, Some(fixed))) =
        (&request.0, &spec.0)
    {
        return found.as_ref().is_negative_zero() == fixed.as_ref().is_negative_zero();
    }
    let mut is_same = true;
    request.for_each_child(|step, part| {
        is_same &= spec.child(step).is_none_or(|own| has_same_signs(part, own))
    });
    is_same
}

/// One specialisation. It enters the cache before its body is made, so that racing callers wait for it.
pub(super) struct CacheEntry<Body> {
    pub(super) spec: AnySpec,
    /// Unset while it is being made, and `None` if that failed.
    pub(super) body: OnceLock<Option<Body>>,
    pub(super) maker: ThreadId,
    /// Its place in the order of creation.
    number: u64,
    /// `None` for a general spec.
    fingerprint: Option<u64>,
    last_used: AtomicU64,
}

impl<Body> CacheEntry<Body> {
    #[inline]
    pub(super) fn ready(&self) -> Option<&Body> {
        self.body.get()?.as_ref()
    }
}

/// The last miss. Its explanation is worked out only for those who ask.
struct Miss {
    request: AnySpec,
    /// Of the entry that it led to.
    number: u64,
    /// The number and spec of the entry that made room for it.
    evicted: Option<(u64, AnySpec)>,
}

pub(super) struct Cache<Body> {
    capacity: usize,
    fingerprints: Fingerprints,
    exact: HashMap<u64, SmallVec<[Arc<CacheEntry<Body>>; 1]>>,
    /// In order of creation.
    general: Vec<Arc<CacheEntry<Body>>>,
    by_number: BTreeMap<u64, Arc<CacheEntry<Body>>>,
    /// The finished entries, each under a time at which it was used. A hit only stamps its entry, and
    /// eviction brings the stale keys up to date.
    by_use: BTreeMap<u64, Arc<CacheEntry<Body>>>,
    /// Ticks once for each hit and once for each finished entry.
    clock: AtomicU64,
    misses: u64,
    evictions: u64,
    last_miss: Option<Miss>,
}

impl<Body> Cache<Body> {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            capacity,
            fingerprints: Fingerprints::default(),
            exact: HashMap::default(),
            general: Vec::new(),
            by_number: BTreeMap::new(),
            by_use: BTreeMap::new(),
            clock: AtomicU64::new(0),
            misses: 0,
            evictions: 0,
            last_miss: None,
        }
    }

    /// The first entry, in order of creation, that covers the request.
    ///
    /// The exact entries are searched first. One is made only when no earlier entry covers it, so
    /// no general entry that covers the request is older.
    #[inline]
    pub(super) fn find(&self, request: Wanted<'_>) -> Option<&Arc<CacheEntry<Body>>> {
        let fingerprint = match request {
            _ if self.exact.is_empty() => None,
            Wanted::Value(value) => Some(self.fingerprints.of_value(value)),
            Wanted::Spec(spec) => self.fingerprints.of_spec(spec),
        };
        let covers = |entry: &&Arc<CacheEntry<Body>>| request.is_within(&entry.spec);
        let exact =
            fingerprint.and_then(|fingerprint| self.exact.get(&fingerprint)?.iter().find(covers));
        exact.or_else(|| self.general.iter().find(covers))
    }

    /// Counts a hit on a finished entry.
    #[inline]
    pub(super) fn touch(&self, entry: &CacheEntry<Body>) {
        entry
            .last_used
            .store(self.clock.fetch_add(1, Relaxed), Relaxed);
    }

    /// `spec`, widened with each entry that differs from it only in shapes.
    pub(super) fn widened(&self, spec: AnySpec) -> AnySpec {
        self.entries().fold(spec, |spec, entry| {
            spec.join(&entry.spec, Join::Shapes).unwrap_or(spec)
        })
    }

    /// Counts a miss, and adds an entry that this thread must [`finish`](Self::finish) or
    /// [`remove`](Self::remove).
    pub(super) fn begin(&mut self, request: AnySpec, spec: AnySpec) -> Arc<CacheEntry<Body>> {
        let number = self.misses;
        let fingerprint = self.fingerprints.of_spec(&spec);
        let entry = Arc::new(CacheEntry {
            spec,
            body: OnceLock::new(),
            maker: thread::current().id(),
            number,
            fingerprint,
            last_used: AtomicU64::new(0),
        });
        match fingerprint {
            Some(fingerprint) => self
                .exact
                .entry(fingerprint)
                .or_default()
                .push(entry.clone()),
            None => self.general.push(entry.clone()),
        }
        self.by_number.insert(number, entry.clone());
        self.misses += 1;
        self.last_miss = Some(Miss {
            request,
            number,
            evicted: None,
        });
        entry
    }

    /// Gives an entry its body. Returns the entry that had to go, to be dropped outside the lock.
    pub(super) fn finish(
        &mut self,
        entry: &Arc<CacheEntry<Body>>,
        body: Body,
    ) -> Option<Arc<CacheEntry<Body>>> {
        let evicted = if self.by_use.len() < self.capacity {
            None
        } else {
            self.evict()
        };
        if let Some((miss, evicted)) = self.last_miss.as_mut().zip(evicted.as_ref()) {
            miss.evicted = Some((evicted.number, evicted.spec.clone()));
        }
        self.touch(entry);
        self.by_use
            .insert(entry.last_used.load(Relaxed), entry.clone());
        entry.body.get_or_init(|| Some(body));
        evicted
    }

    fn evict(&mut self) -> Option<Arc<CacheEntry<Body>>> {
        loop {
            let (filed, entry) = self.by_use.pop_first()?;
            let used = entry.last_used.load(Relaxed);
            if used == filed {
                self.remove(&entry);
                self.evictions += 1;
                return Some(entry);
            }
            self.by_use.insert(used, entry);
        }
    }

    /// Takes out an entry that is not in `by_use`.
    pub(super) fn remove(&mut self, entry: &CacheEntry<Body>) {
        self.by_number.remove(&entry.number);
        let Some(fingerprint) = entry.fingerprint else {
            self.general.retain(|other| other.number != entry.number);
            return;
        };
        let mut alike = self.exact.remove(&fingerprint).unwrap_or_default();
        alike.retain(|other| other.number != entry.number);
        if !alike.is_empty() {
            self.exact.insert(fingerprint, alike);
        }
    }

    /// In order of creation, unfinished ones included.
    pub(super) fn entries(&self) -> impl Iterator<Item = &Arc<CacheEntry<Body>>> {
        self.by_number.values()
    }

    pub(super) fn stats(&self) -> CacheStats {
        let finished = self.by_use.len() as u64 + self.evictions;
        CacheStats {
            hits: self.clock.load(Relaxed) - finished,
            misses: self.misses,
            evictions: self.evictions,
        }
    }

    /// The request that missed last, and the specs that were there before it, newest first.
    pub(super) fn last_miss(&self) -> Option<(AnySpec, Vec<AnySpec>)> {
        let miss = self.last_miss.as_ref()?;
        let kept = self
            .by_number
            .range(..miss.number)
            .map(|(&number, entry)| (number, entry.spec.clone()));
        let earlier: BTreeMap<_, _> = kept.chain(miss.evicted.clone()).collect();
        Some((miss.request.clone(), earlier.into_values().rev().collect()))
    }
}
