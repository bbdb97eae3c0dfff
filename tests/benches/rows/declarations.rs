//! The rows of a checked function, and of `values`.

use divan::{Bencher, black_box};
use extype::{ExtensionType, Result, Tensor};

use crate::time;
use crate::workloads::floats;

mod checked {
    use super::*;

    #[extype::checked]
    #[inline(never)]
    fn attend(
        #[extype(shape = [batch, q, d])] query: &Tensor<f32>,
        #[extype(shape = [batch, k, d])] key: &Tensor<f32>,
        #[extype(shape = [batch, k, v])] value: &Tensor<f32>,
    ) -> Result<()> {
        Ok(())
    }

    fn arguments() -> [Tensor<f32>; 3] {
        [floats(&[2, 4, 8]), floats(&[2, 6, 8]), floats(&[2, 6, 3])]
    }

    #[divan::bench(sample_size = 1000)]
    fn three(bencher: Bencher) {
        let [query, key, value] = arguments();
        time(bencher, || {
            attend(black_box(&query), black_box(&key), black_box(&value)).unwrap()
        });
    }

    #[divan::bench(sample_size = 1000)]
    fn three_by_hand(bencher: Bencher) {
        let arguments = arguments();
        time(bencher, || {
            let [query, key, value] = black_box(&arguments).each_ref().map(Tensor::dims);
            assert!(
                [query, key, value]
                    .iter()
                    .all(|dims| dims.len() == 3 && dims[0] == query[0])
            );
            assert!(query[2] == key[2] && key[1] == value[1]);
        });
    }
}

mod values {
    use super::*;

    const VOCABULARY: i64 = 30_522;

    #[derive(Clone, ExtensionType)]
    struct Ids(#[extype(values = 0..{ VOCABULARY })] Tensor<i64>);

    fn ids() -> Tensor<i64> {
        (0..1_000_000).map(|at| at % VOCABULARY).collect()
    }

    #[divan::bench]
    fn million(bencher: Bencher) {
        let ids = ids();
        time(bencher, || Ids::new(black_box(&ids).clone()).unwrap());
    }

    /// An id is outside if it, or its distance to the last, is negative. That needs no 64-bit comparison, which
    /// plain x86-64 cannot vectorise well.
    #[divan::bench]
    fn million_by_hand(bencher: Bencher) {
        let ids = ids();
        time(bencher, || {
            let signs = black_box(&ids).as_slice().iter().fold(0, |signs, &id| {
                signs | id | (VOCABULARY - 1).wrapping_sub(id)
            });
            assert!(signs >= 0);
        });
    }
}

/// What each way out pays to check a value again.
mod check_again {
    use extype::reflect::Value;

    use super::*;
    use crate::workloads;

    #[divan::bench(sample_size = 1000)]
    fn masked(bencher: Bencher) {
        let value = workloads::masked(1);
        time(bencher, || Value::checked(black_box(&value)).is_ok());
    }

    #[divan::bench]
    fn store(bencher: Bencher) {
        let value = workloads::store(1);
        time(bencher, || Value::checked(black_box(&value)).is_ok());
    }
}
