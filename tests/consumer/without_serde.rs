//! Without the feature `serde`, this must fail with one error that names the feature.

#[derive(Clone, extype::ExtensionType)]
#[extype(serde)]
pub struct Step(u64);
