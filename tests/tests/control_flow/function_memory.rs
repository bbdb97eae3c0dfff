use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use extype::{
    ExtensionType, Field, Function, FunctionBuilder, RaggedTensor, Result, SparseTensor, Tensor,
};
use extype_tests::alloc::{allocations, measure};

use crate::function::counts;
use crate::{Tokens, tokens, zeros};

fn idle<T: Field>() -> FunctionBuilder<T, ()> {
    Function::builder(|_| Ok(|_: &T| Ok(())))
}

#[track_caller]
fn assert_hit_is_free<T: Field>(builder: FunctionBuilder<T, ()>, value: &T) {
    let function = builder.build().unwrap();
    function.call(value).unwrap();
    assert_eq!(allocations(|| function.call(value).unwrap()), 0);
    assert_eq!(counts(&function), [1, 1, 0]);
}

#[test]
fn a_hit_allocates_nothing() -> Result<()> {
    assert_hit_is_free(idle(), &tokens(&[1, 2]));
    assert_hit_is_free(
        idle().input_signature(Tokens::declared_spec()),
        &tokens(&[1, 2]),
    );
    let named: HashMap<_, _> = (0..80)
        .map(|key| (format!("{key:040}"), vec![Some(tokens(&[1])); 2]))
        .collect();
    assert_hit_is_free(idle(), &named);
    assert_hit_is_free(
        idle(),
        &(ndarray::Array2::<f32>::zeros((2, 3)), zeros(&[1; 7])),
    );
    assert_hit_is_free(
        idle(),
        &RaggedTensor::<f32>::from_row_lengths(zeros(&[3, 2]), [2, 1])?,
    );
    assert_hit_is_free(idle(), &SparseTensor::<f32>::from_dense(&zeros(&[3, 2]))?);
    Ok(())
}

#[test]
fn a_hit_looks_at_one_of_many_exact_specialisations() -> Result<()> {
    static COMPARISONS: AtomicUsize = AtomicUsize::new(0);
    #[derive(Clone, Debug, Eq)]
    struct Probe;
    impl PartialEq for Probe {
        fn eq(&self, _: &Self) -> bool {
            COMPARISONS.fetch_add(1, Relaxed);
            true
        }
    }
    impl std::hash::Hash for Probe {
        fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Probed(
        #[extype(opaque)] Probe,
        RaggedTensor<f32>,
        HashMap<u8, Option<Tensor<f32>>>,
    );

    let function = idle().capacity(1000).build()?;
    let value = |size: usize| {
        let ragged = RaggedTensor::from_row_lengths(zeros(&[1, size % 30]), [1])?;
        Probed::new(
            Probe,
            ragged,
            [(0, None), (1, Some(zeros(&[size / 30])))].into(),
        )
    };
    (0..1000).try_for_each(|size| function.call(&value(size)?))?;
    COMPARISONS.store(0, Relaxed);
    (0..1000).try_for_each(|size| function.call(&value(size)?))?;
    assert_eq!(
        (COMPARISONS.load(Relaxed), counts(&function)),
        (1000, [1000, 1000, 0])
    );
    Ok(())
}

#[test]
fn a_million_new_shapes_stay_flat_in_memory() -> Result<()> {
    let (function, empty) = (idle().build()?, zeros(&[0]));
    let call = |size| function.call(&empty.reshape([size, 0])?);
    (0..1000).try_for_each(call)?;
    let (outcome, usage) = measure(|| (1000..1_000_000).try_for_each(call));
    assert!(usage.peak < 32_000, "{usage:?}");
    assert_eq!(counts(&function), [0, 1_000_000, 1_000_000 - 128]);
    outcome
}
