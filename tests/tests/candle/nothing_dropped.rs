//! A call keeps a tensor's gradient, or refuses it and says what to do.

use candle_core::{Tensor, Var};
use extype::reflect::Value;
use extype::{DynTensor, ErrorKind, ExtensionType, GrowingBuffer, Result, batch, tree};

use crate::DEVICE;

#[derive(Clone, Debug, ExtensionType)]
struct Keys<T: extype::Leaf>(#[extype(shape = [seq])] T);

#[test]
fn calls_that_would_cut_the_graph_refuse_and_their_advice_works() -> Result<()> {
    let weight = Var::new(&[1f32, 2.0], &DEVICE)?;
    let step = Keys::new(weight.sqr()?)?;
    let detached = tree::map(&step, Tensor::detach)?;
    let mut buffer = GrowingBuffer::along("seq", &detached)?;
    let outcomes = [
        GrowingBuffer::along("seq", &step).map(drop),
        buffer.append(&step),
        Value::checked(&step)?.plain_tensors().map(drop),
        tree::map_dyn(&step, DynTensor::clone).map(drop),
        tree::try_map_dyn(&step, |_, leaf| Ok(leaf.clone())).map(drop),
        tree::convert::<Keys<DynTensor>>(&step, |_, leaf| Ok(leaf.clone())).map(drop),
    ];
    for error in outcomes.map(Result::unwrap_err) {
        assert!(
            error.kind() == ErrorKind::Unsupported && error.to_string().contains("`detach`"),
            "{error}"
        );
    }
    assert_eq!(buffer.value()?, detached);
    assert_eq!(
        Value::checked(&detached)?.plain_tensors()?,
        tree::flatten(&step)?
    );
    assert!(tree::convert::<Keys<DynTensor>>(&detached, |_, leaf| Ok(leaf.clone())).is_ok());

    let grown = batch::concat_along("seq", [&step, &step])?;
    assert_eq!(
        grown
            ._0()
            .sum_all()?
            .backward()?
            .get(&weight)
            .unwrap()
            .to_vec1::<f32>()?,
        [4.0, 8.0]
    );
    assert_eq!(tree::flatten(&step)?[0].as_slice::<f32>()?, [1.0, 4.0]);
    Ok(())
}
