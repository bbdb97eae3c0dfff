//! Runs files of cases and counts the results.

use std::panic::catch_unwind;
use std::path::Path;
use std::{fmt, fs};

use serde_json::Value;

use super::FAMILIES;
use super::codec::{get, text};
use super::outcome::{Answer, Stop, outcome, unexpected};

/// The results so far. It displays each failure, then `N passed, N failed`.
#[derive(Debug, Default)]
pub struct Report {
    /// How many cases passed.
    pub passed: usize,
    /// One line for each case that did not.
    pub failures: Vec<String>,
}

impl Report {
    /// Runs each case in a file. A file that cannot be read, or has no cases, is one failure.
    pub fn run_file(&mut self, path: &Path) {
        match fs::read_to_string(path) {
            Ok(cases) if cases.trim().is_empty() => {
                self.failures.push(format!("{}: no cases", path.display()))
            }
            Ok(cases) => self.run_lines(&path.display().to_string(), &cases),
            Err(error) => self.failures.push(format!("{}: {error}", path.display())),
        }
    }

    /// Runs one case from each line that is not blank.
    pub fn run_lines(&mut self, source: &str, cases: &str) {
        for (index, line) in cases
            .lines()
            .enumerate()
            .filter(|(_, line)| !line.trim().is_empty())
        {
            match catch_unwind(|| run_case(line)).unwrap_or_else(|_| Err("panicked".into())) {
                Ok(()) => self.passed += 1,
                Err(reason) => self
                    .failures
                    .push(format!("{source}:{}: {reason}", index + 1)),
            }
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failures
            .iter()
            .try_for_each(|failure| writeln!(f, "{failure}"))?;
        write!(f, "{} passed, {} failed", self.passed, self.failures.len())
    }
}

fn run_case(line: &str) -> Result<(), String> {
    let mut case: Value = serde_json::from_str(line).map_err(|error| error.to_string())?;
    // Taken out, so that no family can see it.
    let expected = case
        .as_object_mut()
        .and_then(|case| case.remove("expect"))
        .ok_or("no `expect`")?;
    let (id, answer) = (&case["id"], answer(&case));
    let detail = if let Err(Stop::Refused(error)) = &answer {
        format!(" ({error})")
    } else {
        String::new()
    };
    match outcome(answer) {
        Ok(found) if found == expected => Ok(()),
        Ok(found) => Err(format!("{id}: expected {expected}, found {found}{detail}")),
        Err(Stop::Unrunnable(reason)) => Err(format!("{id}: cannot be run: {reason}")),
        Err(stop) => Err(format!("{id}: {stop:?}")),
    }
}

fn answer(case: &Value) -> Answer {
    let id = text(get(case, "id")?)?;
    let family = id.split_once('-').map_or(id, |(family, _)| family);
    let (_, run) = FAMILIES
        .iter()
        .find(|(name, _)| *name == family)
        .ok_or_else(|| unexpected("a known family", family))?;
    run(case)
}
