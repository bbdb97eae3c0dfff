use extype::{CustomBatch, ExtensionType, Result, Tensor, TypeSpec, batch, spec_of};

/// Batches by joining its letters, which no leafwise rule could do.
#[derive(Clone, Debug, ExtensionType)]
#[extype(custom_batch)]
pub struct Letters(String);

impl CustomBatch for Letters {
    fn stack(items: &[&Self]) -> Result<Self> {
        Self::new(items.iter().map(|item| item.0.as_str()).collect())
    }

    fn len(batch: &Self) -> Result<usize> {
        Ok(batch.0.len())
    }

    fn index(batch: &Self, index: usize) -> Result<Self> {
        Self::new(batch.0[index..=index].into())
    }
}

#[test]
fn a_custom_type_batches_its_own_way_inside_any_value() {
    let items = [("a", 1), ("b", 2), ("c", 3)]
        .map(|(letter, number)| (Letters::new(letter.into()).unwrap(), Tensor::scalar(number)));
    let batch = batch::stack(&items).unwrap();
    assert_eq!(
        (batch.0.0.as_str(), batch.1.as_slice()),
        ("abc", &[1, 2, 3][..])
    );
    assert!(spec_of(&items[0]).batched(Some(3)).unwrap().accepts(&batch));

    assert_eq!(
        batch::unstack(&batch).collect::<Result<Vec<_>>>().unwrap(),
        items
    );
    assert_eq!(batch::gather(&batch, &[2, 0]).unwrap().0.0, "ca");
    assert_eq!(batch::slice(&batch, 1..1).unwrap().0.0, "");
    assert_eq!(batch::concat([&batch, &batch]).unwrap().0.0, "abcabc");
    assert!(batch::index(&batch.0, 3).is_err());

    let (padded, padding) = batch::pad_stack(&items).unwrap();
    assert_eq!(batch::unpad(&padded, &padding).unwrap(), items);
}
