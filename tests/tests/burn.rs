//! burn's tensors as leaves, on its CPU backend.

use burn_tensor::{Bool, Int, Tensor as BurnTensor};
use extype::{
    DType, DynTensor, ErrorKind, ExtensionType, Leaf, Pad, Padder, Result, RingBuffer, Tensor,
    batch, tree,
};
use extype_tests::buffers::check_growing;

fn counting(dims: &[usize], dtype: DType) -> DynTensor {
    let elements = (0..dims.iter().product::<usize>()).map(|at| at as i64);
    let numbers = Tensor::from_vec(elements.collect(), dims).unwrap();
    match dtype {
        DType::Bool => numbers.map(|number| number % 3 == 1).into(),
        _ => DynTensor::from(numbers).cast(dtype).unwrap(),
    }
}

#[track_caller]
fn agree<L: Leaf>(found: Result<L>, expected: Result<DynTensor>) {
    let found = found.map(|leaf| leaf.to_dyn().unwrap());
    assert_eq!(
        found.map_err(|error| error.to_string()),
        expected.map_err(|error| error.to_string())
    );
}

fn operations<L: Leaf>(dtype: DType) {
    let hosts = [[2, 3], [3, 3], [1, 3], [0, 3], [2, 0]].map(|dims| counting(&dims, dtype));
    let fill = counting(&[2], dtype).index(1).unwrap();
    for host in &hosts {
        let leaf = &L::from_dyn(host.clone()).unwrap();
        assert_eq!((leaf.dtype(), &*leaf.dims()), (dtype, host.dims()));
        for (axis, other) in (0..3).flat_map(|axis| (0..5).map(move |other| (axis, other))) {
            let next = L::from_dyn(hosts[other].clone()).unwrap();
            agree(
                L::concat(&[leaf, &next], axis),
                Leaf::concat(&[host, &hosts[other]], axis),
            );
            agree(
                L::slice_axis(leaf, axis, 1..other),
                Leaf::slice_axis(host, axis, 1..other),
            );
            agree(
                L::swap_axes(leaf, axis, other),
                Leaf::swap_axes(host, axis, other),
            );
            agree(
                L::reshape(leaf, &[axis + 1, other]),
                Leaf::reshape(host, &[axis + 1, other]),
            );
            let widths = [(axis, 0), (1, other)];
            agree(
                L::pad(leaf, &widths, &fill),
                Leaf::pad(host, &widths, &fill),
            );
        }
        for indices in [&[][..], &[0], &[1, 1, 0], &[3]] {
            agree(L::gather(leaf, indices), Leaf::gather(host, indices));
        }
        let turned = L::swap_axes(leaf, 0, 1).unwrap();
        agree(
            L::gather(&turned, &[1]),
            Leaf::gather(&Leaf::swap_axes(host, 0, 1).unwrap(), &[1]),
        );
    }
}

#[test]
fn each_operation_gives_what_it_gives_on_our_tensors() {
    for dtype in [DType::F16, DType::BF16, DType::F32, DType::F64] {
        operations::<BurnTensor<2>>(dtype);
    }
    for dtype in [DType::I8, DType::I32, DType::I64, DType::U8, DType::U64] {
        operations::<BurnTensor<2, Int>>(dtype);
    }
    operations::<BurnTensor<2, Bool>>(DType::Bool);
}

#[test]
fn another_kind_or_rank_is_an_error() {
    let error = BurnTensor::<1>::from_dyn(counting(&[2], DType::I64)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "expected a dtype of burn's kind `Float` (f16, bf16, f32, f64), found i64"
    );
    assert_eq!(
        BurnTensor::<1>::from_dyn(counting(&[2, 1], DType::F32))
            .unwrap_err()
            .kind(),
        ErrorKind::Shape
    );
    assert_eq!(
        BurnTensor::<0>::from_dyn(counting(&[], DType::F32))
            .unwrap_err()
            .kind(),
        ErrorKind::Shape
    );
    let row = BurnTensor::<1>::from_dyn(counting(&[2], DType::F32)).unwrap();
    assert_eq!(batch::index(&row, 0).unwrap_err().kind(), ErrorKind::Shape);
    assert_eq!(
        RingBuffer::new(1 << 50)
            .unwrap()
            .extend(&row)
            .unwrap_err()
            .kind(),
        ErrorKind::Limit
    );
}

#[derive(Clone, Debug, ExtensionType)]
struct Signal {
    #[extype(dtype = f32, shape = [batch, time], pad = 9.0)]
    samples: BurnTensor<2>,
}

#[derive(Clone, Debug, ExtensionType)]
struct HostSignal {
    #[extype(shape = [batch @ .., time])]
    samples: Tensor<f32>,
}

fn signal(rows: &[&[f32]]) -> Result<Signal> {
    let items = rows
        .iter()
        .map(|&row| HostSignal::new(row.into()))
        .collect::<Result<Vec<_>>>()?;
    tree::convert_leaves(&batch::stack(&items)?, |_, leaf: &DynTensor| {
        Ok(leaf.clone())
    })
}

#[test]
fn a_direct_stack_says_what_to_do() -> Result<()> {
    let one = signal(&[&[1.0]])?;
    let message = "Signal.samples: expected rank 2, the rank of the field's type, but a stack has rank 3; stack items \
                   whose rank is free, as that of a `Tensor` or an `ArrayD` is, and `tree::convert` the batch into \
                   a type of that rank";
    assert_eq!(batch::stack([&one, &one]).unwrap_err().to_string(), message);
    assert_eq!(
        batch::pad_stack([&one, &one]).unwrap_err().to_string(),
        message
    );
    Ok(())
}

#[test]
fn gradients_flow_through_batching() -> Result<()> {
    // The loss weighs the result's elements by 1, 2, 3 and so on, which tells where each element went.
    let gradient = |change: &dyn Fn(&Signal) -> Result<Signal>| -> Result<Vec<f32>> {
        let variable = signal(&[&[1.0, 2.0], &[3.0, 4.0]])?
            .samples()
            .clone()
            .autodiff()
            .require_grad();
        let result = change(&Signal::new(variable.clone())?)?.samples().clone();
        let weights = BurnTensor::<2>::from_dyn(counting(&result.dims(), DType::F32))? + 1.0;
        let gradient = variable
            .grad(&(result * weights).sum().backward())
            .expect("it is in the graph");
        Ok(gradient.to_dyn()?.as_slice()?.to_vec())
    };
    let other = signal(&[&[5.0, 6.0], &[7.0, 8.0]])?;
    let longer = signal(&[&[5.0, 6.0, 7.0]])?;
    let padder = Padder::new().pad("time", Pad::left());
    assert_eq!(
        gradient(&|x| batch::gather(x, &[1, 1, 0]))?,
        [5.0, 6.0, 4.0, 6.0]
    );
    assert_eq!(
        gradient(&|x| batch::slice_along("time", x, 1..))?,
        [0.0, 1.0, 0.0, 2.0]
    );
    assert_eq!(
        gradient(&|x| batch::concat([&other, x]))?,
        [5.0, 6.0, 7.0, 8.0]
    );
    assert_eq!(
        gradient(&|x| batch::choose(&[false, true], x, &other))?,
        [0.0, 0.0, 3.0, 4.0]
    );
    assert_eq!(
        gradient(&|x| Ok(padder.concat([x, &longer])?.0))?,
        [2.0, 3.0, 5.0, 6.0]
    );
    Ok(())
}

#[test]
fn buffers_hold_the_data() -> Result<()> {
    check_growing("time", |number| {
        signal(&[&[number as f32], &[-(number as f32)]]).unwrap()
    });
    let tracked = |rows| {
        tree::map(&signal(rows)?, |leaf: &BurnTensor<2>| {
            leaf.clone().autodiff().require_grad()
        })
    };
    let mut buffer = RingBuffer::new(3)?;
    buffer.extend(&tracked(&[&[1.0], &[2.0]])?)?;
    let early = buffer.gather(&[0, 1])?;
    buffer.extend(&tracked(&[&[3.0], &[4.0]])?)?;
    assert_eq!(
        buffer.gather(&[0, 1, 2])?,
        signal(&[&[2.0], &[3.0], &[4.0]])?
    );
    assert_eq!(early, signal(&[&[1.0], &[2.0]])?);
    assert!(!early.samples().is_autodiff());
    Ok(())
}

/// What `extype generate --tensor burn` writes for SmolLM2.
#[path = "../fixtures/generated/llama_burn.rs"]
mod generated;

#[test]
fn generated_types_load() -> extype::Result<()> {
    let model: generated::Model = extype::testing::Sampler::new(1).sample()?;
    let bytes = extype::safetensors::to_bytes(&model)?;
    assert_eq!(
        extype::safetensors::from_bytes::<generated::Model>(&bytes)?,
        model
    );
    Ok(())
}
