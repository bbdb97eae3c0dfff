//! What the tests, the benchmarks and the conformance runner share.

mod manual;
