//! The rows that walk one value, each for 2 leaves (`masked`) and for 320 (`store`).

use divan::{Bencher, black_box};
use extype::{ExtensionType, Function, Tensor, TypeSpec, tree};

use crate::by_hand::ByHand;
use crate::{time, workloads};

/// Makes the four benchmarks of a row from two generic functions.
macro_rules! row {
    ($row:ident, |$bencher:ident, $make:ident| $ours:block, $by_hand:block) => {
        mod $row {
            use super::*;

            fn ours<T: ExtensionType + PartialEq>($bencher: Bencher, $make: fn(usize) -> T) $ours
            fn by_hand<T: ByHand>($bencher: Bencher, $make: fn(usize) -> T) $by_hand

            #[divan::bench(sample_size = 1000)]
            fn masked(bencher: Bencher) {
                ours(bencher, workloads::masked);
            }

            #[divan::bench(sample_size = 1000)]
            fn masked_by_hand(bencher: Bencher) {
                by_hand(bencher, workloads::masked);
            }

            #[divan::bench(sample_size = 10)]
            fn store(bencher: Bencher) {
                ours(bencher, workloads::store);
            }

            #[divan::bench(sample_size = 10)]
            fn store_by_hand(bencher: Bencher) {
                by_hand(bencher, workloads::store);
            }
        }
    };
}

mod construct {
    use super::*;

    #[divan::bench(sample_size = 1000)]
    fn masked(bencher: Bencher) {
        let value = workloads::masked(1);
        time(bencher, || {
            workloads::Masked::new(
                black_box(value.values()).clone(),
                black_box(value.mask()).clone(),
            )
            .unwrap()
        });
    }

    #[divan::bench(sample_size = 1000)]
    fn masked_by_hand(bencher: Bencher) {
        let value = workloads::masked(1);
        time(bencher, || {
            let (values, mask) = (
                black_box(value.values()).clone(),
                black_box(value.mask()).clone(),
            );
            assert!(values.dims().len() == 2 && values.dims() == mask.dims());
            (values, mask)
        });
    }
}

row!(
    spec,
    |bencher, make| {
        let value = make(1);
        time(bencher, || black_box(&value).spec());
    },
    {
        let value = make(1);
        time(bencher, || black_box(&value).spec());
    }
);

row!(
    check,
    |bencher, make| {
        let value = make(1);
        let merged = value.spec().merge(&make(2).spec()).unwrap();
        time(bencher, || {
            assert!(black_box(&merged).accepts(black_box(&value)))
        });
    },
    {
        let value = make(1);
        let merged = T::merge(&value.spec(), &make(2).spec());
        time(bencher, || {
            assert!(black_box(&value).fits(black_box(&merged)))
        });
    }
);

row!(
    merge,
    |bencher, make| {
        let (spec, wider) = (make(1).spec(), make(2).spec());
        time(bencher, || {
            black_box(&spec).merge(black_box(&wider)).unwrap()
        });
    },
    {
        let (shapes, wider) = (make(1).spec(), make(2).spec());
        time(bencher, || T::merge(black_box(&shapes), black_box(&wider)));
    }
);

row!(
    eq,
    |bencher, make| {
        let (value, twin) = (make(1), make(1));
        time(bencher, || assert!(black_box(&value) == black_box(&twin)));
    },
    {
        let (value, twin) = (make(1), make(1));
        time(bencher, || {
            assert!(black_box(&value).same(black_box(&twin)))
        });
    }
);

row!(
    flatten,
    |bencher, make| {
        let value = make(1);
        time(bencher, || tree::flatten(black_box(&value)).unwrap());
    },
    {
        let value = make(1);
        time(bencher, || black_box(&value).tensors());
    }
);

row!(
    unflatten,
    |bencher, make| {
        let value = make(1);
        let (spec, tensors) = (value.spec(), tree::flatten(&value).unwrap());
        time(bencher, || {
            tree::unflatten::<T>(black_box(&spec), black_box(&tensors).iter().cloned()).unwrap()
        });
    },
    {
        let value = make(1);
        let (spec, tensors) = (value.spec(), value.tensors());
        time(bencher, || {
            T::unflatten(black_box(&spec), black_box(&tensors).iter().cloned())
        });
    }
);

row!(
    map,
    |bencher, make| {
        let value = make(1);
        time(bencher, || {
            tree::map(black_box(&value), Tensor::<f32>::clone).unwrap()
        });
    },
    {
        let value = make(1);
        time(bencher, || black_box(&value).map(Tensor::clone));
    }
);

// The function returns nothing, so this is the cost of a hit alone.
row!(
    dispatch,
    |bencher, make| {
        let (value, function) = (make(1), Function::new(|_: &T::Spec| Ok(|_: &T| Ok(()))));
        function.call(&value).unwrap();
        time(bencher, || function.call(black_box(&value)).unwrap());
    },
    {
        let value = make(1);
        let cache = std::sync::RwLock::new(std::collections::HashMap::from([(value.spec(), ())]));
        time(bencher, || cache.read().unwrap()[&black_box(&value).spec()]);
    }
);
