//! One open file that several threads read. Clones of a `File` would move each other's position.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use parquet::errors::Result;
use parquet::file::reader::{ChunkReader, Length};

#[derive(Clone)]
pub(super) struct SharedFile(Arc<Mutex<File>>);

impl SharedFile {
    pub(super) fn new(file: File) -> Self {
        Self(Arc::new(file.into()))
    }

    fn lock(&self) -> MutexGuard<'_, File> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.lock().len()
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<SharedFileCursor>;

    fn get_read(&self, position: u64) -> Result<Self::T> {
        let file = self.clone();
        Ok(BufReader::new(SharedFileCursor { file, position }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.lock().get_bytes(start, length)
    }
}

pub(super) struct SharedFileCursor {
    file: SharedFile,
    position: u64,
}

impl Read for SharedFileCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock();
        file.seek(SeekFrom::Start(self.position))?;
        let count = file.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}
