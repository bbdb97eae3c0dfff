//! Streaming arrays into an archive.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use extype::reflect::AtomicFile;
use extype::{DynTensor, Error, ErrorKind, Result};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZIP64_BYTES_THR, ZipWriter};

use super::{elements, header};

const EXTENSION: &str = ".npy";

/// A name in an archive has a length of 16 bits.
const LONGEST_KEY: usize = u16::MAX as usize - EXTENSION.len();

pub(super) struct Writer<'a> {
    archive: ZipWriter<&'a mut BufWriter<AtomicFile>>,
    keys: HashSet<String>,
}

fn cannot_write(error: impl Into<io::Error>) -> Error {
    let error = error.into();
    Error::new(
        ErrorKind::Io,
        format_args!("cannot write the file: {error}"),
    )
    .with_source(error)
}

pub(super) fn save(
    path: &Path,
    add_arrays: impl FnOnce(&mut Writer<'_>) -> Result<()>,
) -> Result<()> {
    let save = || {
        if let Some(other) = path
            .extension()
            .filter(|extension| *extension == "npy" || *extension == "json")
        {
            let message = format!(
                "expected a name such as `arrays.npz`, found one in `.{}`",
                other.display()
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let mut file = BufWriter::new(AtomicFile::create(path).map_err(cannot_write)?);
        write_archive(&mut file, add_arrays)?;
        file.into_inner()
            .map_err(cannot_write)?
            .commit()
            .map_err(cannot_write)
    };
    save().map_err(|error| error.context(path.display()))
}

fn write_archive(
    file: &mut BufWriter<AtomicFile>,
    add_arrays: impl FnOnce(&mut Writer<'_>) -> Result<()>,
) -> Result<()> {
    let mut writer = Writer {
        archive: ZipWriter::new(file),
        keys: HashSet::new(),
    };
    match add_arrays(&mut writer) {
        Ok(()) => writer.archive.finish().map(drop).map_err(cannot_write),
        Err(error) if error.kind() == ErrorKind::Io => {
            // Dropping it would write again, and print that failure.
            std::mem::forget(writer.archive);
            Err(error)
        }
        Err(error) => Err(error),
    }
}

impl Writer<'_> {
    pub(super) fn add(&mut self, key: &str, tensor: &DynTensor) -> Result<()> {
        if key.len() > LONGEST_KEY || key.contains('\0') {
            let message = format_args!(
                "expected a key of at most {LONGEST_KEY} bytes and no NUL, found {key:.80?}"
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        if !self.keys.insert(key.into()) {
            return Err(Error::new(
                ErrorKind::Structure,
                format_args!("expected each key once, found `{key:.80}` twice"),
            ));
        }
        let element = elements::element_of(tensor)?;
        let header = header::write(element, tensor.dims())?;
        let size = header.len() as u128 + tensor.len() as u128 * element.width() as u128;
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::STORE)
            .large_file(size >= ZIP64_BYTES_THR.into())
            // So that a mapping of the file needs no copies.
            .with_alignment(header::ALIGNMENT as u16);
        self.archive
            .start_file(format!("{key}{EXTENSION}"), options)
            .map_err(cannot_write)?;
        self.archive.write_all(&header).map_err(cannot_write)?;
        elements::write(tensor, element, &mut self.archive).map_err(cannot_write)
    }
}
