//! With a case that passes, trybuild builds the others, where it would only check them. Some errors need that.

fn main() {}
