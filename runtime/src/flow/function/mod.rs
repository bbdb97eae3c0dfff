//! Functions that prepare once for each spec of their input.

mod builder;
mod cache;
mod explain;
mod fingerprint;

use std::fmt;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::thread;

pub use builder::FunctionBuilder;
pub use cache::CacheStats;
use cache::{Cache, CacheEntry, Wanted};
use explain::{Changes, explain};

use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::brief;
use crate::field::{Field, Fit, Handle, Node, conform};
use crate::spec::AnySpec;

type Runnable<In, Out> = Box<dyn Fn(&In) -> Result<Out> + Send + Sync>;
type Specializer<In, Out> =
    Box<dyn Fn(&<In as Field>::Spec) -> Result<Runnable<In, Out>> + Send + Sync>;

/// A function that is specialised once for each spec of its input: `tf.function` without the graph.
///
/// You give it a closure from a spec to a runnable closure. The outer one builds a plan, fills a table or
/// compiles a model, and its result is cached. A call uses the first specialisation, in order of
/// creation, that covers the input, and allocates nothing to find it. For several arguments, use a tuple.
///
/// It is `Sync`. Racing callers specialise once, and other specs are served meanwhile.
///
/// ```
/// use extype::{Function, Tensor, TensorSpec};
///
/// let fade_in = Function::new(|spec: &TensorSpec| {
///     let len = spec.shape().num_elements()?.unwrap_or(0);
///     let ramp: Vec<f32> = (1..=len).map(|at| at as f32 / len as f32).collect();
///     Ok(move |samples: &Tensor<f32>| {
///         Ok(samples.as_slice().iter().zip(&ramp).map(|(x, gain)| x * gain).collect::<Tensor<f32>>())
///     })
/// });
///
/// assert_eq!(fade_in.call(&Tensor::from([4.0, 4.0]))?, Tensor::from([2.0, 4.0]));
/// fade_in.call(&Tensor::from([1.0, 2.0]))?;
/// fade_in.call(&Tensor::from([1.0, 2.0, 3.0]))?;
/// assert_eq!((fade_in.stats().hits, fade_in.stats().misses), (1, 2));
/// assert_eq!(fade_in.last_miss().as_deref(), Some("[2] -> [3]"));
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # The cache
///
/// Among float statics, all NaNs share a specialisation, and `0.0` and `-0.0` do not. One made for a
/// `TensorShape` field also serves any more specific shape.
///
/// A hit allocates nothing, unless a ragged tensor has a rank above 4, a `TensorShape` field has dim
/// names, or a type has more than 16 of them. Exact specialisations are in a hash table, so their number
/// does not matter; those with unknown parts are tried in order.
///
/// An error or a panic in the outer closure reaches its own caller and caches nothing.
///
/// The outer closure may call its own function for other specs. For the spec that it is making, a call
/// from the same thread is `ErrorKind::Invalid` and one from another thread waits. So, as with
/// `OnceLock`, it must not wait for a thread pool whose tasks call the function with that spec.
pub struct Function<In: Field, Out> {
    specializer: Specializer<In, Out>,
    signature: Option<AnySpec>,
    reduce_retracing: bool,
    cache: RwLock<Cache<Runnable<In, Out>>>,
}

/// A [`Function`] prepared for one spec. It stays usable after the cache has dropped it.
#[doc(alias = "ConcreteFunction")]
pub struct Specialization<In, Out>(Arc<CacheEntry<Runnable<In, Out>>>);

impl<In: Field, Out> Function<In, Out> {
    /// A function with the default options: exact specialisations, and room for 128.
    pub fn new<F>(specialize: impl Fn(&In::Spec) -> Result<F> + Send + Sync + 'static) -> Self
    where
        F: Fn(&In) -> Result<Out> + Send + Sync + 'static,
    {
        Self::builder(specialize).assemble()
    }

    /// Like [`new`](Self::new), with options to set.
    pub fn builder<F>(
        specialize: impl Fn(&In::Spec) -> Result<F> + Send + Sync + 'static,
    ) -> FunctionBuilder<In, Out>
    where
        F: Fn(&In) -> Result<Out> + Send + Sync + 'static,
    {
        FunctionBuilder::new(Box::new(move |spec| Ok(Box::new(specialize(spec)?))))
    }

    /// Runs the specialisation that covers `input`, and makes one first if there is none.
    ///
    /// # Errors
    ///
    /// `Incompatible` if the input is outside the signature, or the error of either closure. A failure
    /// or a panic while specialising caches nothing, so the next call tries again.
    #[inline]
    pub fn call(&self, input: &In) -> Result<Out> {
        self.resolve(Wanted::Value(input.__node()))?.run(input)
    }

    /// The specialisation that covers every value of `spec`, made now if there is none.
    ///
    /// # Errors
    ///
    /// If no value of `In` could fit the spec, it is not within the signature, or specialising fails.
    #[doc(alias = "get_concrete_function")]
    pub fn specialize(&self, spec: &In::Spec) -> Result<Specialization<In, Out>> {
        self.resolve(Wanted::Spec(&conform(&spec.__as_any(), In::__describe())?))
    }

    /// The cached specialisations, in order of creation.
    pub fn specializations(&self) -> Vec<Specialization<In, Out>> {
        self.read()
            .entries()
            .filter(|entry| entry.ready().is_some())
            .cloned()
            .map(Specialization)
            .collect()
    }

    /// The hits, misses and evictions so far, of [`call`](Self::call) and [`specialize`](Self::specialize).
    pub fn stats(&self) -> CacheStats {
        self.read().stats()
    }

    /// Why the last miss happened: how its request differs from the nearest specialisation of that time,
    /// as in `` `ids`: [4, 12] -> [4, 13] ``. It is `None` before the first miss.
    pub fn last_miss(&self) -> Option<String> {
        let (request, earlier) = self.read().last_miss()?;
        Some(explain(&request, &earlier))
    }

    #[inline]
    fn resolve(&self, request: Wanted<'_>) -> Result<Specialization<In, Out>> {
        let cache = self.read();
        if let Some(entry) = cache.find(request).filter(|entry| entry.ready().is_some()) {
            cache.touch(entry);
            return Ok(Specialization(entry.clone()));
        }
        drop(cache);
        self.wait_or_make(request)
    }

    #[cold]
    fn wait_or_make(&self, request: Wanted<'_>) -> Result<Specialization<In, Out>> {
        self.check_signature(request)?;
        let wanted = request.to_spec();
        loop {
            let mut cache = self.write();
            let Some(entry) = cache.find(request).cloned() else {
                let spec = match &self.signature {
                    Some(signature) => signature.clone(),
                    None if self.reduce_retracing => cache.widened(wanted.clone()),
                    None => wanted.clone(),
                };
                let entry = cache.begin(wanted, spec);
                drop(cache);
                return self.make(entry);
            };
            drop(cache);
            if entry.body.get().is_none() && entry.maker == thread::current().id() {
                bail!(
                    Invalid,
                    "expected a finished specialisation for {}, found that this thread is still making it",
                    brief(&entry.spec)
                );
            }
            // If its maker failed, the entry is gone and this caller has its own try.
            if entry.body.wait().is_some() {
                self.read().touch(&entry);
                return Ok(Specialization(entry));
            }
        }
    }

    fn make(&self, entry: Arc<CacheEntry<Runnable<In, Out>>>) -> Result<Specialization<In, Out>> {
        /// Withdraws the entry and wakes its waiters after an error or a panic.
        struct Unfinished<'a, In: Field, Out> {
            function: &'a Function<In, Out>,
            entry: &'a CacheEntry<Runnable<In, Out>>,
        }
        impl<In: Field, Out> Drop for Unfinished<'_, In, Out> {
            fn drop(&mut self) {
                if self.entry.body.get().is_none() {
                    self.function.write().remove(self.entry);
                    self.entry.body.get_or_init(|| None);
                }
            }
        }

        let _guard = Unfinished {
            function: self,
            entry: &entry,
        };
        let run = (self.specializer)(&In::Spec::__from_any(entry.spec.clone()))?;
        let _evicted = self.write().finish(&entry, run);
        Ok(Specialization(entry.clone()))
    }

    fn check_signature(&self, request: Wanted<'_>) -> Result<()> {
        const PLACE: &str = "outside the input signature";
        match (&self.signature, request) {
            (Some(signature), Wanted::Value(value)) => require(signature, value, PLACE),
            (Some(signature), Wanted::Spec(spec)) if !spec.is_subtype(signature) => {
                let changes = Changes::between(signature, spec).shown.join("; ");
                Err(Error::new(ErrorKind::Incompatible, changes).context(PLACE))
            }
            (Some(signature), _) if !request.is_within(signature) => Err(other_zero(PLACE)),
            _ => Ok(()),
        }
    }

    // Neither closure runs under the lock, and the cache is whole wherever a user's `Eq` or `Hash` runs.
    #[inline]
    fn read(&self) -> RwLockReadGuard<'_, Cache<Runnable<In, Out>>> {
        self.cache.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Cache<Runnable<In, Out>>> {
        self.cache.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<In: Field, Out> Specialization<In, Out> {
    /// The spec that it was made for.
    pub fn spec(&self) -> In::Spec {
        In::Spec::__from_any(self.0.spec.clone())
    }

    /// Runs it, without a look at the cache.
    ///
    /// # Errors
    ///
    /// `Incompatible` if `input` does not fit its spec, or the error of its closure.
    pub fn call(&self, input: &In) -> Result<Out> {
        require(
            &self.0.spec,
            input.__node(),
            "outside the specialisation's spec",
        )?;
        self.run(input)
    }

    #[inline]
    fn run(&self, input: &In) -> Result<Out> {
        self.0
            .ready()
            .expect("only finished entries are handed out")(input)
    }
}

/// Fails unless what was made for `spec` may run on the value.
#[inline]
fn require(spec: &AnySpec, value: Node<'_>, place: &str) -> Result<()> {
    if spec.admits(value, Fit::SameSigns) {
        return Ok(());
    }
    spec.require(value, place).and(Err(other_zero(place)))
}

#[cold]
fn other_zero(place: &str) -> Error {
    Error::mismatch(
        ErrorKind::Incompatible,
        "a static zero with the spec's sign",
        "the other sign",
    )
    .context(place)
}

impl<In, Out> Clone for Specialization<In, Out> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<In, Out> fmt::Debug for Specialization<In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Specialization").field(&self.0.spec).finish()
    }
}

impl<In: Field, Out> fmt::Debug for Function<In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function")
            .field("input_signature", &self.signature)
            .field("reduce_retracing", &self.reduce_retracing)
            .field("stats", &self.stats())
            .finish_non_exhaustive()
    }
}
