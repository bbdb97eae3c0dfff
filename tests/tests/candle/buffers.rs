//! Buffers of candle's tensors.

use candle_core::{Device, Tensor, Var};
use extype::{ErrorKind, ExtensionType, GrowingBuffer, Result, RingBuffer};
use extype_tests::alloc::measure;
use extype_tests::buffers::{check_growing, check_ring, check_windows_and_beams};

use crate::DEVICE;

#[global_allocator]
static ALLOCATOR: extype_tests::alloc::Counting = extype_tests::alloc::Counting;

fn numbered(number: usize, dims: &[usize]) -> Tensor {
    let elements = (0..dims.iter().product::<usize>()).map(|at| (100 * number + at) as f32);
    Tensor::from_vec(elements.collect(), dims, &DEVICE).unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct State {
    #[extype(shape = [layers, batch @ .., hidden])]
    h: Tensor,
    #[extype(shape = [batch @ ..])]
    reward: Tensor,
    #[extype(shape = [], shared)]
    scale: Tensor,
}

#[derive(Clone, Debug, ExtensionType)]
struct Cache {
    #[extype(shape = [heads, seq, size])]
    keys: Tensor,
    #[extype(shape = [seq])]
    positions: Tensor,
}

fn state(number: usize, layers: usize) -> State {
    State::new(
        numbered(number, &[3, layers]).t().unwrap(),
        numbered(number, &[]),
        numbered(1, &[]),
    )
    .unwrap()
}

fn cache(number: usize, seq: usize) -> Cache {
    Cache::new(
        numbered(number, &[3, seq, 2]).transpose(0, 2).unwrap(),
        numbered(number, &[seq]),
    )
    .unwrap()
}

#[test]
fn they_are_a_vec_of_items() {
    check_ring(|number| state(number, 2));
    check_ring(|number| state(number, 1));
    check_ring(|number| (state(number, 2), extype::Tensor::scalar(number.to_string())));
    check_growing("seq", |number| cache(number, 1));
}

#[test]
fn they_hold_neither_gradients_nor_variables() -> Result<()> {
    let variable = Var::new(1f32, &DEVICE)?;
    let scalar = variable.as_tensor();
    let item = State::new(scalar.reshape((1, 1))?, scalar.clone(), scalar.clone())?;
    let mut ring = RingBuffer::new(2)?;
    ring.push(&item)?;
    ring.push(&item)?;
    let mut with_text = RingBuffer::new(2)?;
    with_text.push(&(item.clone(), extype::Tensor::scalar(String::new())))?;
    let step = Cache::new(
        scalar.reshape((1, 1, 1))?.detach(),
        scalar.reshape(1)?.detach(),
    )?;
    let mut growing = GrowingBuffer::along("seq", &step)?;
    growing.append(&step)?;

    variable.set(&Tensor::new(5f32, &DEVICE)?)?;
    let held = (
        ring.gather(&[0, 1])?,
        with_text.gather(&[0])?,
        growing.value()?,
    );
    for leaf in extype::tree::leaves::<Tensor>(&held)? {
        assert!(!leaf.track_op());
        assert_eq!(leaf.max_all()?.to_scalar::<f32>()?, 1.0);
    }
    Ok(())
}

#[test]
fn a_wrong_item_or_capacity_changes_nothing() -> Result<()> {
    let mut ring = RingBuffer::new(1)?;
    ring.push(&state(1, 2))?;
    let wrong = state(2, 2).with_reward(Tensor::new(1u8, &DEVICE)?)?;
    assert_eq!(ring.push(&wrong).unwrap_err().kind(), ErrorKind::DType);
    assert_eq!(extype::batch::index(&ring.gather(&[0])?, 0)?, state(1, 2));
    assert_eq!(
        RingBuffer::new(1 << 50)?
            .push(&state(1, 2))
            .unwrap_err()
            .kind(),
        ErrorKind::Limit
    );
    Ok(())
}

#[test]
fn the_value_is_a_view_on_any_axis() -> Result<()> {
    let buffer = GrowingBuffer::along("seq", &cache(1, 5000))?;
    let (value, usage) = measure(|| buffer.value());
    assert_eq!(value?, cache(1, 5000));
    assert!(usage.peak < 2000, "{} bytes", usage.peak);
    Ok(())
}

#[test]
fn they_stay_on_the_device_of_the_first_value() -> Result<()> {
    fn on_host<T: extype::Field>(value: &T) -> Result<T> {
        extype::tree::try_map(value, |_, leaf: &Tensor| Ok(leaf.to_device(&Device::Cpu)?))
    }
    let mut ring = RingBuffer::new(2)?;
    ring.push(&state(1, 2))?;
    ring.push(&on_host(&state(2, 2))?)?;
    let mut growing = GrowingBuffer::along("seq", &cache(1, 2))?;
    growing.append(&on_host(&cache(2, 1))?)?;

    let held = (ring.gather(&[1])?, growing.value()?);
    assert!(
        extype::tree::leaves::<Tensor>(&held)?
            .iter()
            .all(|leaf| leaf.device().same_device(&DEVICE))
    );
    assert_eq!(held.0, extype::batch::stack([&state(2, 2)])?);
    assert_eq!(
        held.1,
        extype::batch::concat_along("seq", [&cache(1, 2), &cache(2, 1)])?
    );
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = beams)]
struct Beams {
    #[extype(shape = [beams, 2, seq, 2])]
    keys: Tensor,
    #[extype(shape = [seq, beams])]
    tokens: Tensor,
}

#[test]
fn a_cache_slides_and_follows_its_beams() -> Result<()> {
    check_windows_and_beams(|number, beams, seq| {
        let (number, beams) = (number as usize, beams.len());
        Beams::new(
            numbered(number, &[beams, 2, seq, 2]),
            numbered(number, &[seq, beams]),
        )
    })
}
