//! Which blocks of a data set belong to one of several workers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::base::error::{Result, bail};

/// Each file's blocks are dealt out in turn. The files start at workers that are evenly spread, so
/// no worker needs another file's footer, or another worker's seed, to know its own blocks.
pub(super) struct WorkerShare {
    workers: usize,
    /// For each file, the first of its blocks that is this worker's.
    first_blocks: HashMap<PathBuf, usize>,
}

impl WorkerShare {
    /// `None` for a lone worker, who has everything. A stream has no `files`.
    pub(super) fn new(worker: usize, workers: usize, files: &[&Path]) -> Result<Option<Self>> {
        if worker >= workers {
            bail!(
                Invalid,
                "expected a worker below the number of workers, {workers}, found {worker}"
            );
        }
        if workers == 1 {
            return Ok(None);
        }
        if files.is_empty() {
            bail!(
                Invalid,
                "`shard` divides the row groups of files, and this reader has no file"
            );
        }
        let first_block = |(index, path): (usize, &&Path)| {
            let starter = (index as u128 * workers as u128 / files.len() as u128) as usize;
            let turn = worker.checked_sub(starter);
            (
                path.into(),
                turn.unwrap_or_else(|| workers - starter + worker),
            )
        };
        Ok(Some(Self {
            workers,
            first_blocks: files.iter().enumerate().map(first_block).collect(),
        }))
    }

    pub(super) fn has(&self, file: &Path, block: usize) -> bool {
        self.first_blocks.get(file) == Some(&(block % self.workers))
    }
}
