//! The blocks of a data set, in a random order.

use std::sync::Arc;
use std::vec;

use super::random::Random;
use crate::base::error::Result;
use crate::formats::arrow::foreign::guarded;
use crate::formats::arrow::io::chunks::{Chunks, Origin};
use crate::formats::arrow::io::folder::Part;
use crate::formats::arrow::io::input::{Block, Input};
use crate::formats::arrow::plan::Column;

/// The files that blocks are drawn from. Each holds a file descriptor and its footer.
const OPEN_FILES: usize = 32;

pub(super) struct Blocks<'a> {
    unopened: vec::IntoIter<Input<'a>>,
    open: Vec<OpenFile<'a>>,
}

struct OpenFile<'a> {
    part: Option<Arc<Part>>,
    /// Those that are yet to be drawn; at least one.
    blocks: Vec<Block<'a>>,
}

impl<'a> Blocks<'a> {
    pub(super) fn new(inputs: Vec<Input<'a>>) -> Self {
        Self {
            unopened: inputs.into_iter(),
            open: Vec::new(),
        }
    }

    /// Starts to read one of the open files' blocks, each as likely as any other.
    pub(super) fn draw(
        &mut self,
        random: &mut Random,
        root: &Column,
        chunk_rows: usize,
    ) -> Result<Option<Chunks<'a>>> {
        self.open_more(root, chunk_rows)?;
        let mut index = random.below(self.open.iter().map(|file| file.blocks.len()).sum());
        for file in &mut self.open {
            if index < file.blocks.len() {
                let block = file.blocks.swap_remove(index);
                let origin = Origin {
                    part: file.part.clone(),
                    first_row: block.first_row,
                };
                self.open.retain(|file| !file.blocks.is_empty());
                return Chunks::open(origin, block.read).map(Some);
            }
            index -= file.blocks.len();
        }
        Ok(None)
    }

    fn open_more(&mut self, root: &Column, chunk_rows: usize) -> Result<()> {
        while self.open.len() < OPEN_FILES
            && let Some(input) = self.unopened.next()
        {
            let start = Origin {
                part: input.part(),
                first_row: 0,
            };
            let blocks =
                guarded(|| input.blocks(root, chunk_rows)).map_err(|error| start.in_file(error))?;
            if !blocks.is_empty() {
                self.open.push(OpenFile {
                    part: start.part,
                    blocks,
                });
            }
        }
        Ok(())
    }
}
