//! Seeded random structs for `tests/batch/row_laws.rs`.
//!
//! Each has true rows, on any axis. It is written twice: with every attribute that says so, and with some of
//! them left out.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use fastrand::Rng;

/// An axis other than the rows, and its letter in a layout. All have one size, so that only the rule can refuse.
const AXES: [(&str, char); 5] = [
    ("s", 'c'),
    ("l", 'd'),
    ("_", 'e'),
    ("1 * s", 'f'),
    ("s + l - l", 'g'),
];

/// A field's type, and the expression that makes it, around a nested struct.
const WRAPPERS: [(&str, &str); 4] = [
    ("@", "@"),
    ("Option<@>", "Some(@)"),
    ("Either<@>", "Either::Held(@)"),
    ("(u8, Vec<@>)", "(7, vec![@])"),
];

/// Source text in both forms: with some attributes left out, and with all.
#[derive(Default)]
struct Case {
    items: [String; 2],
    layout: Vec<String>,
    missing: Vec<&'static str>,
    structs: usize,
}

struct Generator {
    rng: Rng,
    has_group: bool,
    case: Case,
}

/// One field: its attributes, one more that may be left out, its type and its value.
struct RandomField {
    attributes: String,
    optional: Option<(&'static str, String)>,
    ty: String,
    value: String,
}

impl Generator {
    fn tensor(&mut self, rows: Option<&str>) -> RandomField {
        let count = self.rng.usize(usize::from(rows.is_none())..3);
        let mut axes: Vec<(String, char)> = Vec::new();
        for (axis, letter) in self.rng.choose_multiple(AXES, count) {
            axes.push((axis.into(), letter));
        }
        if let Some(rows) = rows {
            let position = if self.rng.bool() {
                0
            } else {
                self.rng.usize(..=count)
            };
            axes.insert(
                position,
                (
                    if self.has_group {
                        format!("{rows} @ ..")
                    } else {
                        rows.into()
                    },
                    'B',
                ),
            );
        }
        let (axes, letters): (Vec<String>, String) = axes.into_iter().unzip();
        self.case.layout.push(letters);
        RandomField {
            attributes: format!("shape = [{}],", axes.join(", ")),
            optional: rows.is_none().then(|| ("shared", "shared".into())),
            ty: "Tensor<i64>".into(),
            value: "next()".into(),
        }
    }

    fn list(&mut self, rows: Option<&str>) -> RandomField {
        self.case
            .layout
            .push(if rows.is_some() { "B" } else { "h" }.into());
        let optional = rows.map_or(("shared", "shared".into()), |rows| {
            ("len =", format!("len = {rows}"))
        });
        RandomField {
            attributes: String::new(),
            optional: Some(optional),
            ty: "Vec<i64>".into(),
            value: "next().into_vec()".into(),
        }
    }

    fn nested(&mut self, rows: &str, depth: usize) -> RandomField {
        let inner_rows = ["batch", "b", "n"][self.rng.usize(..3)];
        let (name, value) = self.record(inner_rows, depth + 1);
        let (ty, make) = WRAPPERS[self.rng.usize(..WRAPPERS.len())];
        RandomField {
            attributes: format!("dims({inner_rows} = {rows}, s, l),"),
            optional: None,
            ty: ty.replace('@', &name),
            value: make.replace('@', &value),
        }
    }

    /// Declares a struct, and gives its name and the expression that makes it.
    fn record(&mut self, rows: &str, depth: usize) -> (String, String) {
        let name = format!("Struct{}", self.case.structs);
        self.case.structs += 1;
        // It gives the other names their size, also where they appear only in arithmetic.
        self.case.layout.push("cd".into());
        let sizes = RandomField {
            attributes: "shape = [s, l], shared,".into(),
            optional: None,
            ty: "Tensor<i64>".into(),
            value: "next()".into(),
        };
        let mut fields = vec![sizes, self.tensor(Some(rows))];
        for _ in 0..self.rng.usize(..3) {
            let own_rows = self.rng.bool().then_some(rows);
            fields.push(match self.rng.usize(..if depth < 2 { 3 } else { 2 }) {
                0 => self.tensor(own_rows),
                1 => self.list(own_rows),
                _ => self.nested(rows, depth),
            });
        }
        let [heads, bodies] = self.write_attributes(rows, &fields);
        for ((items, head), body) in self.case.items.iter_mut().zip(heads).zip(bodies) {
            *items += &format!(
                "#[derive(Clone, ExtensionType)] #[extype({head})] pub struct {name}({body});\n"
            );
        }
        let values: Vec<&str> = fields.iter().map(|field| &*field.value).collect();
        let value = format!("{name}::new({})?", values.join(", "));
        (name, value)
    }

    fn write_attributes(&mut self, rows: &str, fields: &[RandomField]) -> [[String; 2]; 2] {
        let mut bodies = [String::new(), String::new()];
        let mut lacks_shared = false;
        for RandomField {
            attributes,
            optional,
            ty,
            ..
        } in fields
        {
            let (advice, text) = optional.clone().unwrap_or_default();
            let is_left_out = optional.is_some() && self.rng.usize(..3) == 0;
            if is_left_out {
                self.case.missing.push(advice);
                lacks_shared |= !attributes.is_empty();
            }
            for (body, text) in bodies
                .iter_mut()
                .zip([if is_left_out { "" } else { &text }, &text])
            {
                *body += &format!("#[extype({attributes} {text})] {ty}, ");
            }
        }
        // With `rows`, a pattern that lacks them is a compile error.
        let declared = format!("rows = {rows}");
        if lacks_shared || self.rng.usize(..3) > 0 {
            self.case.missing.push("rows =");
            return [[String::new(), declared], bodies];
        }
        [[declared.clone(), declared], bodies]
    }
}

pub fn write(count: u64) -> Result<(), Box<dyn std::error::Error>> {
    let mut source =
        "#[derive(Clone, extype::ExtensionType)] pub enum Either<T> { Held(T), Text(String) }\n"
            .to_owned();
    let mut calls = String::new();
    for seed in 0..count {
        let mut generator = Generator {
            rng: Rng::with_seed(seed),
            has_group: seed % 2 == 0,
            case: Case::default(),
        };
        let (name, value) = generator.record(if seed % 3 == 0 { "b" } else { "batch" }, 0);
        let Generator {
            has_group,
            case:
                Case {
                    items,
                    layout,
                    missing,
                    ..
                },
            ..
        } = generator;
        for (form, items) in ["doubtful", "settled"].iter().zip(items) {
            let either = if items.contains("Either") {
                "use super::Either;"
            } else {
                ""
            };
            let value = value.strip_suffix('?').unwrap_or(&value);
            writeln!(
                source,
                "mod {form}_{seed} {{ use extype::{{ExtensionType, Result, Tensor}}; {either}\n{items}"
            )?;
            writeln!(
                source,
                "pub fn make(next: super::super::Next<'_>) -> Result<{name}> {{ {value} }} }}"
            )?;
        }
        writeln!(
            calls,
            "super::RandomCase {{ layout: &{layout:?}, missing: &{missing:?}, has_items: {has_group}, \
             doubtful: doubtful_{seed}::make, settled: settled_{seed}::make }}.check(picks);"
        )?;
    }
    writeln!(source, "pub fn check_all(picks: &[usize]) {{\n{calls}}}")?;
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("declarations.rs"),
        source,
    )?)
}
