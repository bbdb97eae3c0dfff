//! Large calls finish on the calling thread, whatever the thread pool does.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::Duration;

use extype::{Tensor, batch, safetensors};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

/// Far longer than any of these takes: it only turns a hang into a failure.
const HANG: Duration = Duration::from_secs(120);

/// A copy, a comparison and a load, each large enough to be shared.
fn large_calls() {
    // Parts of odd sizes, so that pieces start inside them.
    let part = |start: usize| Tensor::from_iter((start..start + 700_001).map(|at| at as f32));
    let parts = [
        part(0),
        Tensor::from(vec![]),
        part(700_001),
        part(1_400_002),
        part(2_100_003),
    ];
    let joined = batch::concat(&parts).unwrap();
    assert!(
        joined
            .as_slice()
            .iter()
            .enumerate()
            .all(|(at, &element)| element == at as f32)
    );

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large.safetensors");
    safetensors::save(&joined, &path).unwrap();
    assert!(safetensors::load::<Tensor<f32>>(&path).unwrap() == joined);

    for position in [1, joined.len() / 2, joined.len() - 1] {
        let mut changed = joined.as_slice().to_vec();
        changed[position] = -1.0;
        assert!(Tensor::from(changed) != joined);
    }
}

fn finishes<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> R {
    let (done, finished) = mpsc::channel();
    thread::spawn(move || done.send(work()));
    finished.recv_timeout(HANG).unwrap()
}

#[test]
fn calls_finish_while_every_thread_of_the_pool_is_blocked() {
    let barrier = Arc::new(Barrier::new(rayon::current_num_threads() + 1));
    let shared = barrier.clone();
    rayon::spawn_broadcast(move |_| {
        shared.wait();
        shared.wait();
    });
    barrier.wait();
    finishes(large_calls);
    barrier.wait();
}

#[test]
fn batches_of_a_channel_that_rayon_fills_all_arrive() {
    let batches = finishes(|| {
        let (sender, images) = mpsc::sync_channel(4);
        let image = || Tensor::<f32>::zeros([3, 224, 224]).unwrap();
        let send = move |sender: &mut mpsc::SyncSender<_>, _| sender.send(image()).unwrap();
        thread::spawn(move || (0..64).into_par_iter().for_each_with(sender, send));
        batch::batches(images, 4).map(Result::unwrap).count()
    });
    assert_eq!(batches, 16);
}

#[test]
fn a_call_runs_none_of_the_callers_other_jobs() {
    let is_in_call = AtomicBool::new(false);
    let caller = AtomicUsize::new(usize::MAX);
    let run_inside_the_call = AtomicUsize::new(0);
    let job = || {
        let is_on_caller = rayon::current_thread_index() == Some(caller.load(SeqCst));
        run_inside_the_call.fetch_add(usize::from(is_on_caller && is_in_call.load(SeqCst)), SeqCst);
    };
    ThreadPoolBuilder::new()
        .num_threads(3)
        .build()
        .unwrap()
        .scope(|scope| {
            caller.store(rayon::current_thread_index().unwrap(), SeqCst);
            is_in_call.store(true, SeqCst);
            // One job for each thread, which no other thread can take from it.
            scope.spawn_broadcast(|_, _| job());
            large_calls();
            is_in_call.store(false, SeqCst);
        });
    assert_eq!(run_inside_the_call.into_inner(), 0);
}

#[test]
fn any_size_of_pool_gives_the_same_results() {
    for threads in [1, 8] {
        ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(large_calls);
    }
}
