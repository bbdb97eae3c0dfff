use std::collections::BTreeMap;

use extype::{
    DType, DynRaggedTensor, DynTensor, ExtensionType, Pad, Padder, Result, Tensor, TypeSpec, batch,
};
use extype_tests::strategies::{dims, dyn_tensor, seeded};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

#[derive(Clone, Debug, ExtensionType)]
enum Payload {
    Plain(DynTensor),
    Keyed { entries: BTreeMap<u8, DynTensor> },
}

#[derive(Clone, Debug, ExtensionType)]
struct Inner {
    #[extype(shape = [axes @ ..])]
    first: DynTensor,
    #[extype(shape = [axes @ ..])]
    second: Option<DynTensor>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Item {
    label: String,
    inner: Inner,
    payload: Payload,
    ragged: DynRaggedTensor,
}

fn item(dtype: DType, dims: &[usize], [some, plain]: [bool; 2]) -> BoxedStrategy<Item> {
    let ragged = vec(0..3i64, 0..3).prop_flat_map(move |lengths| {
        let values = dyn_tensor(dtype, &[lengths.iter().sum::<i64>() as usize]);
        values.prop_map(move |values| {
            DynRaggedTensor::from_row_lengths(values, lengths.clone()).unwrap()
        })
    });
    let build = move |([first, second, third], ragged): ([DynTensor; 3], _)| {
        let payload = if plain {
            Payload::Plain(third)
        } else {
            Payload::Keyed {
                entries: [(7, third)].into(),
            }
        };
        Item::new(
            "x".into(),
            Inner::new(first, some.then_some(second)).unwrap(),
            payload,
            ragged,
        )
        .unwrap()
    };
    ([(); 3].map(|()| dyn_tensor(dtype, dims)), ragged)
        .prop_map(build)
        .boxed()
}

/// One list of items for each dtype, so that no run can miss one.
fn lists(even: bool) -> impl Strategy<Value = Vec<Vec<Item>>> {
    let list = |&dtype: &DType| {
        (dims(0..=3), any::<[bool; 2]>()).prop_flat_map(move |(shape, choices)| {
            let shape = if even {
                Just(shape).boxed()
            } else {
                dims(shape.len()..=shape.len()).boxed()
            };
            vec(
                shape.prop_flat_map(move |shape| item(dtype, &shape, choices)),
                1..5,
            )
        })
    };
    DType::ALL.iter().map(list).collect::<Vec<_>>()
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn unstack_undoes_stack(lists in lists(true)) {
        for items in lists {
            let batch = batch::stack(&items)?;
            prop_assert!(items[0].spec().batched(Some(items.len()))?.accepts(&batch));
            prop_assert_eq!(batch::unstack(&batch).collect::<Result<Vec<_>>>()?, items);
        }
    }

    #[test]
    fn unpad_undoes_pad_stack(lists in lists(false), left: bool, multiple in 1..4usize) {
        let padder = Padder::new().pad_all(if left { Pad::left() } else { Pad::right() }.multiple_of(multiple));
        for items in lists {
            let (batch, padding) = padder.stack(&items)?;
            let mask: Tensor<bool> = padding.mask("inner.first")?;
            let own = mask.as_slice().iter().filter(|&&own| own).count();
            prop_assert_eq!(own, items.iter().map(|item| item.inner().first().len()).sum::<usize>());
            prop_assert_eq!(batch::unpad(&batch, &padding)?, items);
        }
    }

    #[test]
    fn gather_agrees_with_stacking_the_indexed_items(lists in lists(true), picks in vec(any::<Index>(), 1..6)) {
        for items in lists {
            let indices: Vec<_> = picks.iter().map(|pick| pick.index(items.len())).collect();
            let gathered = batch::gather(&batch::stack(&items)?, &indices)?;
            prop_assert_eq!(gathered, batch::stack(indices.iter().map(|&index| &items[index]))?);
        }
    }

    #[test]
    fn concat_undoes_split(lists in lists(true), at: Index) {
        for items in lists {
            let (batch, at) = (batch::stack(&items)?, at.index(items.len() + 1));
            prop_assert_eq!(batch::concat(&batch::split(&batch, &[at, items.len() - at])?)?, batch);
        }
    }
}
