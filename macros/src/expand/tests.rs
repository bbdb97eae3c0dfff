//! A snapshot of one expansion, so that a change to generated code shows in review.
