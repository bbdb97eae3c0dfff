//! `GrowingBuffer` as a decoder's cache: `len`, `reserve`, `drop_front` and `gather`.

use extype::{ErrorKind, ExtensionType, GrowingBuffer, RaggedTensor, Result, Tensor};
use extype_tests::alloc::{allocations, measure};
use extype_tests::buffers::check_windows_and_beams;

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = beams)]
struct Cache {
    #[extype(shape = [2, beams, seq])]
    keys: Tensor<i64>,
    #[extype(shape = [seq, beams])]
    words: Tensor<String>,
    #[extype(shape = [beams])]
    scores: Tensor<i64>,
    #[extype(len = beams)]
    names: Vec<String>,
    #[extype(len = seq, shared)]
    times: Vec<i64>,
}

fn numbered(number: i64, dims: &[usize]) -> Tensor<i64> {
    Tensor::from_vec((100 * number..).take(dims.iter().product()).collect(), dims).unwrap()
}

/// What does not grow follows the beam that each row comes from.
fn cache(number: i64, beams: &[usize], seq: usize) -> Result<Cache> {
    Cache::new(
        numbered(number, &[2, beams.len(), seq]),
        numbered(number, &[seq, beams.len()]).map(i64::to_string),
        Tensor::from(Vec::from_iter(beams.iter().map(|&beam| beam as i64))),
        beams.iter().map(usize::to_string).collect(),
        (number..).take(seq).collect(),
    )
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = beams)]
struct Listed {
    #[extype(len = beams, shape = [seq])]
    keys: Vec<Tensor<i64>>,
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = beams)]
struct Pieces {
    #[extype(shape = [beams, seq])]
    keys: Tensor<i64>,
    #[extype(shape = [seq, _], shared)]
    letters: RaggedTensor<i64>,
}

#[test]
fn they_give_what_the_calls_on_values_give() -> Result<()> {
    check_windows_and_beams(cache)?;
    check_windows_and_beams(|number, beams, seq| {
        Listed::new(
            beams
                .iter()
                .map(|&beam| numbered(number + beam as i64, &[seq]))
                .collect(),
        )
    })?;
    check_windows_and_beams(|number, beams, seq| {
        let letters = RaggedTensor::from_rows((0..seq).map(|len| vec![number; len]))?;
        Pieces::new(numbered(number, &[beams.len(), seq]), letters)
    })
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = beams)]
struct Keys(#[extype(shape = [beams, seq, 64])] Tensor<i64>);

fn keys(seq: usize) -> Result<Keys> {
    Keys::new(numbered(0, &[2, seq, 64]))
}

#[test]
fn a_window_is_seldom_copied_and_stays_small() -> Result<()> {
    let (mut buffer, step) = (GrowingBuffer::along("seq", &keys(255)?)?, keys(1)?);
    let mut copies = 0;
    for _ in 0..2000 {
        let (slid, usage) = measure(|| buffer.append(&step).and_then(|()| buffer.drop_front(1)));
        slid?;
        copies += usize::from(usage.peak > 10_000);
        assert!(usage.peak < 4 * 256 * 1024, "{} bytes", usage.peak);
    }
    assert!((1..=8).contains(&copies), "{copies} copies");
    Ok(())
}

#[test]
fn reserved_room_is_written_in_place() -> Result<()> {
    let (mut buffer, step) = (GrowingBuffer::along("seq", &keys(3)?)?, keys(1)?);
    assert_eq!(
        buffer.reserve(1 << 45).unwrap_err().kind(),
        ErrorKind::Limit
    );
    buffer.reserve(100)?;
    assert_eq!(
        allocations(|| (0..100).for_each(|_| buffer.append(&step).unwrap())),
        0
    );
    assert_eq!(buffer.len(), 103);
    Ok(())
}

#[test]
fn beams_cost_one_copy() -> Result<()> {
    let mut buffer = GrowingBuffer::along("seq", &keys(256)?)?;
    let (gathered, usage) = measure(|| buffer.gather(&[1, 0]));
    gathered?;
    assert!(usage.peak < 270 * 1024, "{} bytes", usage.peak);
    Ok(())
}
