//! `TensorArray`, `control`, `Function` and `Layer`.

mod array;
mod array_memory;
mod array_threads;
mod control;
mod function;
mod function_memory;
mod function_threads;
mod layer;

use extype::{ErrorKind, ExtensionType, Result, Tensor};

#[global_allocator]
static ALLOCATOR: extype_tests::alloc::Counting = extype_tests::alloc::Counting;

#[derive(Clone, Debug, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch @ .., seq], pad = -1)]
    ids: Tensor<i64>,
    #[extype(shape = [batch @ .., seq])]
    mask: Tensor<bool>,
    language: String,
}

fn tokens(ids: &[i64]) -> Tokens {
    Tokens::new(ids.into(), vec![true; ids.len()].into(), "en".into()).unwrap()
}

fn zeros(dims: &[usize]) -> Tensor<f32> {
    Tensor::zeros(dims).unwrap()
}

#[track_caller]
fn failure<T>(outcome: Result<T>) -> (ErrorKind, String) {
    let Err(error) = outcome else {
        panic!("expected an error")
    };
    (error.kind(), error.to_string())
}

#[track_caller]
fn kind<T>(outcome: Result<T>) -> ErrorKind {
    failure(outcome).0
}

/// Starts `work` on all threads at once, each with its number.
fn on_threads<R: Send>(count: usize, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
    let (start, work) = (&std::sync::Barrier::new(count), &work);
    std::thread::scope(|scope| {
        let spawn = |id| {
            scope.spawn(move || {
                start.wait();
                work(id)
            })
        };
        Vec::from_iter((0..count).map(spawn))
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}
