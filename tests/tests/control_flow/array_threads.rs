use std::sync::Barrier;
use std::thread;

use extype::{ErrorKind, ExtensionType, Result, Tensor, TensorArray};

use crate::{kind, on_threads};

const THREADS: usize = 8;

type Numbers = TensorArray<Tensor<u64>>;

fn number(value: usize) -> Tensor<u64> {
    Tensor::scalar(value as u64)
}

#[test]
fn threads_fill_different_slots() -> Result<()> {
    let array = Numbers::builder(0)
        .dynamic_size(true)
        .identical_element_shapes(true)
        .build()?;
    on_threads(THREADS, |first| {
        (first..20_000)
            .step_by(THREADS)
            .for_each(|at| array.write(at, number(at)).unwrap())
    });
    assert_eq!(array.stack()?, (0..20_000).collect());
    Ok(())
}

#[test]
fn each_push_gets_its_own_slot() -> Result<()> {
    let array = Numbers::builder(0).dynamic_size(true).build()?;
    let pushed = on_threads(THREADS, |id| {
        Vec::from_iter((0..2000).map(|_| array.push(number(id)).unwrap()))
    });
    assert_eq!(array.size()?, THREADS * 2000);
    for (id, slots) in pushed.iter().enumerate() {
        assert_eq!(array.gather(slots)?, vec![id as u64; 2000].into());
    }
    Ok(())
}

#[test]
fn overlapping_scatters_and_gathers_are_whole_or_nothing() -> Result<()> {
    const SLOTS: usize = 3000;
    let array = Numbers::builder(SLOTS).build()?;
    let runs = |id: usize| {
        (id..SLOTS - 3)
            .step_by(THREADS / 2)
            .map(|start| [start + 2, start, start + 1])
    };
    let done = on_threads(THREADS, |id| {
        let (mut written, mut read) = (Vec::new(), Vec::new());
        for slots in runs(id) {
            let values = slots.map(|slot| (slot * THREADS + id) as u64);
            match array.scatter(&slots, &values.into()) {
                Ok(()) => written.extend(values),
                Err(error) => assert_eq!(error.kind(), ErrorKind::Occupied),
            }
            match array.gather(&slots[..2]) {
                Ok(values) => read.extend(values.into_vec()),
                Err(error) => assert!(matches!(
                    error.kind(),
                    ErrorKind::Cleared | ErrorKind::UnknownShape
                )),
            }
        }
        (written, read)
    });
    let (written, read): (Vec<_>, Vec<_>) = done.into_iter().unzip();
    let (mut written, mut read) = (written.concat(), read.concat());
    read.extend((0..SLOTS).filter_map(|slot| Some(array.read(slot).ok()?.as_slice()[0])));
    written.sort_unstable();
    read.sort_unstable();
    assert!(written.len() > SLOTS / 2);
    assert_eq!(written, read, "each value that was written is read once");
    Ok(())
}

#[test]
fn a_write_during_a_stack_is_neither_blocked_nor_lost() -> Result<()> {
    static PAUSE: Barrier = Barrier::new(2);

    #[derive(Clone, Debug, ExtensionType)]
    #[extype(validate = pause)]
    struct Slow(Tensor<u64>);
    /// Holds up the one stack that still sees slot 1 unwritten.
    fn pause(value: &Slow) -> Result<()> {
        if value.0.as_slice() == [7, 0] {
            PAUSE.wait();
            PAUSE.wait();
        }
        Ok(())
    }

    let array = TensorArray::builder(2)
        .identical_element_shapes(true)
        .build()?;
    array.write(0, Slow::new(number(7))?)?;
    let stacked = thread::scope(|scope| {
        let stack = scope.spawn(|| array.stack());
        PAUSE.wait();
        let written = Slow::new(number(8)).and_then(|value| array.write(1, value));
        PAUSE.wait();
        written.and(stack.join().unwrap())
    });
    assert_eq!(stacked?.0, Tensor::from([7, 8]));
    assert_eq!(kind(array.read(1)), ErrorKind::Cleared);
    Ok(())
}
