//! Seeded random structs for `tests/testing/sampler.rs`.
//!
//! Each name gets a secret size first, and every range is drawn tightly around what those sizes give. So each struct has
//! a valid value, which the sampler must find from the declaration alone.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use fastrand::Rng;

const WRAPPERS: [&str; 5] = ["@", "@", "Option<@>", "[@; 2]", "(u8, Box<@>)"];

/// Source text, and the size that it has.
type Sized = (String, usize);

struct Generator {
    rng: Rng,
    source: String,
    structs: usize,
}

impl Generator {
    fn term(&mut self, atoms: &[Sized]) -> Sized {
        let [(a, x), (b, y)] = [(); 2].map(|()| atoms[self.rng.usize(..atoms.len())].clone());
        match self.rng.usize(..7) {
            0 => (format!("{a} + {b}"), x + y),
            1 if x >= y => (format!("{a} - {b}"), x - y),
            2 if x * y <= 60 => (format!("{a} * {b}"), x * y),
            3 if y > 0 => (format!("{a} / {b}"), x / y),
            4 => (format!("2 * {a} + 1"), 2 * x + 1),
            _ => (a, x),
        }
    }

    fn range_around(&mut self, size: usize, (bound, limit): &Sized) -> String {
        let (low, high) = (
            size.saturating_sub(self.rng.usize(..2)),
            size + self.rng.usize(..2),
        );
        match self.rng.usize(..5) {
            0 => format!("{}..", low.max(size.min(1))),
            1 if *limit >= size => format!("{low}..={bound}"),
            2 => format!("..{}", high + 1),
            _ => format!("{low}..={high}"),
        }
    }

    /// Declares a struct whose first names have the `tied` sizes, and gives its name.
    fn record(&mut self, depth: usize, tied: &[usize]) -> String {
        let name = format!("Struct{}", self.structs);
        self.structs += 1;
        let size = |(slot, letter): (usize, &&str)| {
            (
                format!("{letter}{depth}"),
                tied.get(slot)
                    .copied()
                    .unwrap_or_else(|| self.rng.usize(1..14)),
            )
        };
        let mut atoms = Vec::from_iter(["a", "b", "c"].iter().enumerate().map(size));
        let own = ("{self.count}".to_owned(), self.rng.usize(1..20));
        let mut fields = vec![format!(
            "#[extype(values = {}..={})] count: u16",
            own.1.saturating_sub(3),
            own.1 + 1
        )];
        for (dim, size) in &atoms {
            fields.push(format!(
                "#[extype(shape = [{dim} @ {}])] of_{dim}: Tensor<u8>",
                self.range_around(*size, &own)
            ));
        }
        atoms.push(own);
        for field in 0..self.rng.usize(1..4) {
            let [(first, x), (second, y)] = [(); 2].map(|()| self.term(&atoms));
            let (attributes, ty) = match self.rng.usize(..if depth < 2 { 5 } else { 3 }) {
                0 => (
                    format!("shape = [{first}, .., {second}], values = -3..=-2"),
                    "Tensor<i8>".into(),
                ),
                1 => (format!("len = {first}"), "Vec<String>".into()),
                2 => (
                    format!("shape = [_, {first}], dtype = float, values = 0.5..0.75"),
                    "DynTensor".into(),
                ),
                _ => {
                    let nested = WRAPPERS[self.rng.usize(..WRAPPERS.len())]
                        .replace('@', &self.record(depth + 1, &[x, y]));
                    (
                        format!("dims(a{0} = {first}, b{0} = {second})", depth + 1),
                        nested,
                    )
                }
            };
            fields.push(format!("#[extype({attributes})] field{field}: {ty}"));
        }
        self.source += &format!(
            "#[derive(Clone, Debug, ExtensionType)] struct {name} {{ {} }}\n",
            fields.join(", ")
        );
        name
    }
}

pub fn write(count: u64) -> Result<(), Box<dyn std::error::Error>> {
    let mut generator = Generator {
        rng: Rng::with_seed(1),
        source: String::new(),
        structs: 0,
    };
    let mut calls = String::new();
    for _ in 0..count {
        writeln!(calls, "super::samples::<{}>();", generator.record(0, &[]))?;
    }
    let source = format!("{}pub fn sample_all() {{\n{calls}}}\n", generator.source);
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("satisfiable.rs"),
        source,
    )?)
}
