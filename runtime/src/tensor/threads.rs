//! Sharing a large copy, comparison or read with idle threads, and never depending on them.
//!
//! The calling thread works through the pieces itself, and idle threads of the rayon pool take some from
//! the other end. The caller then waits only for pieces that are under way. `rayon::join` cannot serve:
//! it waits for a pool whose threads may be waiting for the caller, and meanwhile runs the pool's other
//! jobs, which may want a lock that the caller holds.

pub(super) const HUGE_PAGE: usize = 2 << 20;

/// From this many bytes on, a second thread saves more than waking it costs.
pub(super) const PARALLEL_FROM: usize = 2 << 20;

/// The size of the pieces for this many bytes: small enough to share evenly, and at most a huge page.
pub(super) fn piece_size(bytes: usize) -> usize {
    (bytes / 64).clamp(128 << 10, HUGE_PAGE).next_power_of_two()
}

/// Runs `work` on each piece of a job of `bytes` bytes, in any order, until it fails on one.
#[inline]
pub(super) fn try_each<Piece, E: Send>(
    bytes: usize,
    mut pieces: impl DoubleEndedIterator<Item = Piece> + Send,
    work: impl Fn(Piece) -> Result<(), E> + Sync,
) -> Result<(), E> {
    match bytes {
        #[cfg(feature = "rayon")]
        PARALLEL_FROM.. => pool::try_each(bytes / (PARALLEL_FROM / 2), pieces, work),
        _ => pieces.try_for_each(work),
    }
}

/// How many threads may work beside the caller.
#[cfg(feature = "arrow")]
pub(crate) fn spare_threads() -> usize {
    #[cfg(feature = "rayon")]
    return pool::pool_size() - 1;
    #[cfg(not(feature = "rayon"))]
    0
}

/// Offers a job to one of the [`spare_threads`]. It may start late or never, so nothing may wait for that.
#[cfg(feature = "arrow")]
pub(crate) fn spawn(job: impl FnOnce() + Send + 'static) {
    #[cfg(feature = "rayon")]
    rayon::spawn(job);
    #[cfg(not(feature = "rayon"))]
    drop(job);
}

#[cfg(feature = "rayon")]
mod pool {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::sync::{Arc, LazyLock, Mutex, PoisonError, RwLock};

    /// The most offers of work that wait for a busy pool. Each holds a few words.
    const MOST_WAITING: usize = 1024;

    /// How often the caller looks for the end of the last pieces before it sleeps. Waking takes longer
    /// than a piece.
    const SPINS: usize = 2000;

    static WAITING: AtomicUsize = AtomicUsize::new(0);

    pub(super) fn try_each<Piece, E: Send>(
        most_threads: usize,
        pieces: impl DoubleEndedIterator<Item = Piece> + Send,
        work: impl Fn(Piece) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let remaining = Mutex::new(Ok(pieces));
        let lock = || remaining.lock().unwrap_or_else(PoisonError::into_inner);
        let take = |from_front: bool| {
            let mut remaining = lock();
            let pieces = remaining.as_mut().ok()?;
            if from_front {
                pieces.next()
            } else {
                pieces.next_back()
            }
        };
        let drain = |from_front: bool| {
            while let Some(piece) = take(from_front) {
                if let Err(error) = work(piece) {
                    *lock() = Err(error);
                }
            }
        };
        with_helpers(most_threads.min(pool_size()) - 1, &|| drain(false), || {
            drain(true)
        });
        remaining
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .map(drop)
    }

    pub(super) fn pool_size() -> usize {
        // rayon panics if the system gives it no threads for its global pool.
        static HAS_GLOBAL_POOL: LazyLock<bool> =
            LazyLock::new(|| std::panic::catch_unwind(rayon::current_num_threads).is_ok());
        let has_pool = rayon::current_thread_index().is_some() || *HAS_GLOBAL_POOL;
        if has_pool {
            rayon::current_num_threads()
        } else {
            1
        }
    }

    type Help<'a> = &'a (dyn Fn() + Sync);

    /// Work that helpers may do while they hold the read lock. Dropping the offer withdraws it.
    struct Offer(Arc<RwLock<Option<Help<'static>>>>);

    impl Drop for Offer {
        fn drop(&mut self) {
            let soon = (0..SPINS).find_map(|_| {
                std::hint::spin_loop();
                self.0.try_write().ok()
            });
            *soon.unwrap_or_else(|| self.0.write().unwrap_or_else(PoisonError::into_inner)) = None;
        }
    }

    /// Runs `own`, while up to `helpers` idle threads run `help`. One that comes late does nothing.
    fn with_helpers(helpers: usize, help: Help<'_>, own: impl FnOnce()) {
        // SAFETY: a helper uses the reference only under the read lock, and `offer` removes it under
        // the write lock before this function returns or unwinds.
        let help = unsafe { std::mem::transmute::<Help<'_>, Help<'static>>(help) };
        let offer = Offer(Arc::new(RwLock::new(Some(help))));
        let room = MOST_WAITING.saturating_sub(WAITING.load(Ordering::Relaxed));
        for _ in 0..helpers.min(room) {
            let offered = Arc::clone(&offer.0);
            WAITING.fetch_add(1, Ordering::Relaxed);
            rayon::spawn(move || {
                WAITING.fetch_sub(1, Ordering::Relaxed);
                if let Ok(Some(help)) = offered.try_read().as_deref() {
                    help();
                }
            });
        }
        own();
    }
}
