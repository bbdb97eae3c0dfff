//! Memory at three sizes. The benchmark `scaling` has the times of the same operations.

use std::collections::BTreeMap;

use extype::{DynTensor, Tensor, TypeSpec, infer_spec, spec_of};
use extype_tests::alloc::measure;
use extype_tests::scaling::{SIZES, WORKLOADS};

fn assert_linear(leaves: usize) {
    let (folder, usual) = (tempfile::tempdir().unwrap(), SIZES[0]);
    for (title, workload) in WORKLOADS {
        let [small, large] = [usual, leaves].map(|leaves| {
            let mut rows = Vec::new();
            workload(leaves, folder.path(), &mut |name, run| {
                rows.push((name, measure(run).1))
            });
            rows
        });
        for ((name, small), (_, large)) in small.into_iter().zip(large) {
            // Growth by doubling and merging by halves each cost up to twice as much for a leaf.
            let is_linear = |small: usize, large: usize| large * usual <= 3 * small * leaves;
            assert!(
                is_linear(small.count, large.count)
                    && is_linear(small.bytes, large.bytes)
                    && is_linear(small.peak, large.peak)
                    && large.peak < 4096 * leaves,
                "{name} of {title}: {small:?} for {usual} leaves, {large:?} for {leaves}",
            );
            assert!(
                !["check", "=="].contains(&name) || large.count == 0,
                "{name} of {title}: {large:?}"
            );
        }
    }
}

#[test]
fn at_ten_times_the_usual_size() {
    assert_linear(SIZES[1]);
}

#[test]
#[ignore = "takes over a minute without optimisation; `.ci/lanes/memory-safety` runs it"]
fn at_100_000_leaves() {
    assert_linear(SIZES[2]);
}

fn example(key: usize, tensor: impl Into<DynTensor>) -> BTreeMap<usize, DynTensor> {
    BTreeMap::from([(key, tensor.into())])
}

#[test]
fn inferring_from_a_long_stream_holds_no_more_than_from_a_short_one() {
    let examples = Vec::from_iter((0..10).map(|key| example(key, Tensor::from([1]))));
    let peak = |count| {
        measure(|| infer_spec(examples.iter().cycle().take(count)).unwrap())
            .1
            .peak
    };
    assert_eq!(peak(50_000), peak(500));
}

#[test]
fn inferring_names_the_first_example_that_clashes() {
    let examples = Vec::from_iter((0..40).map(|key| example(key, Tensor::from([1]))));
    for (wrong, earlier) in (1..40).flat_map(|wrong| [(wrong, 0), (wrong, wrong - 1)]) {
        let mut examples = examples.clone();
        examples[wrong..].fill(example(earlier, Tensor::from([true])));
        assert_eq!(
            infer_spec(&examples).unwrap_err().to_string(),
            format!("example {wrong}: [{earlier}]: no common spec: expected i32[1], found bool[1]")
        );
    }
}

#[test]
fn inferring_takes_examples_that_clash_only_with_each_other() {
    let [int, flag] = [
        DynTensor::from(Tensor::from([1])),
        Tensor::from([true]).into(),
    ]
    .map(|only| vec![only]);
    let examples = [&vec![], &int, &int, &flag, &int, &flag, &int];
    let folded = examples
        .map(spec_of)
        .into_iter()
        .reduce(|a, b| a.merge(&b).unwrap());
    assert_eq!(infer_spec(examples).ok(), folded);
}
