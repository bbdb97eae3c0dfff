//! Races, and closures that fail.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, LazyLock};
use std::thread;

use extype::{Error, ErrorKind, Function, Result, Tensor, TensorSpec, spec_of};

use crate::function::{counts, echo};
use crate::{kind, on_threads, zeros};

const THREADS: usize = 8;

/// A function that runs `prepare` with the length that it specialises for, and returns that length.
fn length(
    prepare: impl Fn(usize) -> Result<()> + Send + Sync + 'static,
) -> Function<Tensor<f32>, usize> {
    Function::new(move |spec: &TensorSpec| {
        let len = spec.shape().num_elements()?.unwrap();
        prepare(len).map(|()| move |_: &Tensor<f32>| Ok(len))
    })
}

#[test]
fn racing_callers_specialise_once() {
    static MADE: AtomicUsize = AtomicUsize::new(0);
    let function = length(|_| {
        MADE.fetch_add(1, Relaxed);
        thread::yield_now();
        Ok(())
    });
    on_threads(THREADS, |_| {
        (0..100).for_each(|len| assert_eq!(function.call(&zeros(&[len])).unwrap(), len))
    });
    assert_eq!(
        (MADE.load(Relaxed), counts(&function)),
        (100, [700, 100, 0])
    );
}

#[test]
fn other_specs_are_served_while_one_is_made() -> Result<()> {
    static PAUSE: Barrier = Barrier::new(2);
    let function = length(|len| {
        if len == 9 {
            PAUSE.wait();
            PAUSE.wait();
        }
        Ok(())
    });
    function.call(&zeros(&[1]))?;
    let meanwhile = thread::scope(|scope| {
        scope.spawn(|| function.call(&zeros(&[9])).unwrap());
        PAUSE.wait();
        let served = [1, 2].map(|len| function.call(&zeros(&[len])).ok());
        let listed = function.specializations().len();
        PAUSE.wait();
        (served, listed)
    });
    assert_eq!(meanwhile, ([Some(1), Some(2)], 2));
    Ok(())
}

#[test]
fn an_error_or_a_panic_reaches_one_caller_and_the_others_go_on() {
    let tries: Arc<[AtomicUsize]> = (0..20).map(|_| AtomicUsize::new(0)).collect();
    let function = length(move |len| {
        thread::yield_now();
        match tries[len].fetch_add(1, Relaxed) {
            0 => Err(Error::new(ErrorKind::Backend, "no device")),
            // This unwinds as a panic does, without the message.
            1 => std::panic::resume_unwind(Box::new(())),
            _ => Ok(()),
        }
    });
    let outcomes = on_threads(THREADS, |_| {
        let call = |len| match catch_unwind(AssertUnwindSafe(|| function.call(&zeros(&[len])))) {
            Ok(Ok(found)) if found == len => "served",
            Ok(Ok(_)) => "wrong",
            Ok(Err(_)) => "error",
            Err(_) => "panic",
        };
        Vec::from_iter((0..20).map(call))
    });
    let count = |wanted| {
        outcomes
            .iter()
            .flatten()
            .filter(|&&outcome| outcome == wanted)
            .count()
    };
    assert_eq!(["served", "error", "panic"].map(count), [120, 20, 20]);
    assert_eq!(
        (function.specializations().len(), counts(&function)),
        (20, [100, 60, 0])
    );
}

#[test]
fn a_small_cache_under_many_threads_serves_each_call_rightly() -> Result<()> {
    let function = echo::<Tensor<f32>>().capacity(4).build()?;
    on_threads(THREADS, |id| {
        for call in 0..5000 {
            let value = zeros(&[(call * (id + 1) + call / 7) % 11]);
            assert_eq!(function.call(&value).unwrap(), spec_of(&value));
            if call % 100 == 0 {
                assert!(function.specializations().len() <= 4 && function.last_miss().is_some());
            }
        }
    });
    let [hits, misses, evictions] = counts(&function);
    assert_eq!(
        (hits + misses, misses - evictions),
        (5000 * THREADS as u64, 4)
    );
    Ok(())
}

#[test]
fn specialising_may_call_the_function_but_not_for_the_same_spec() -> Result<()> {
    static COUNTDOWN: LazyLock<Function<Tensor<f32>, usize>> = LazyLock::new(|| {
        length(|len| match len {
            0 => Ok(()),
            9 => COUNTDOWN.call(&zeros(&[9])).map(drop),
            _ => COUNTDOWN.call(&zeros(&[len - 1])).map(drop),
        })
    });
    assert_eq!(kind(COUNTDOWN.call(&zeros(&[9]))), ErrorKind::Invalid);
    assert_eq!(
        (
            COUNTDOWN.call(&zeros(&[3]))?,
            COUNTDOWN.specializations().len()
        ),
        (3, 4)
    );
    Ok(())
}
