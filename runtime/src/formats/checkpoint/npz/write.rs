//! Streaming arrays into an archive.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use extype::reflect::{AtomicFile, Content, Entry};
use extype::{DynTensor, Error, ErrorKind, Result, TypeSpec};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZIP64_BYTES_THR, ZipWriter};

use super::super::arrays::naming;
use super::header::{self, NpyElement};
use super::strings;

const EXTENSION: &str = ".npy";

/// A name in an archive has a length of 16 bits.
const LONGEST_KEY: usize = u16::MAX as usize - EXTENSION.len();

/// Like [`save`](extype::npz::save), for tensors that are not all in memory. `entries` are those of
/// a [`Checkpoint`](extype::Checkpoint), or named [`TensorSpec`](extype::TensorSpec)s.
///
/// `read` gives the tensor at each position of that list in turn, and each is dropped before the
/// next.
///
/// # Errors
///
/// As for [`save`](extype::npz::save). Also the error of `read`, an entry that is no tensor or
/// scalar, and a tensor that is not as listed. The list is checked before anything is read.
pub fn save_entries(
    entries: &[impl Clone + Into<Entry>],
    mut read: impl FnMut(usize) -> Result<DynTensor>,
    path: impl AsRef<Path>,
) -> Result<()> {
    let path = path.as_ref();
    let entries: Vec<Entry> = entries.iter().cloned().map(Into::into).collect();
    let saved = check_list(&entries, path).and_then(|()| write_file(&entries, &mut read, path));
    saved.map_err(|error| error.context(path.display()))
}

fn check_list(entries: &[Entry], path: &Path) -> Result<()> {
    let extension = path.extension().unwrap_or_default();
    if ["npy", "json"]
        .iter()
        .any(|other| extension.eq_ignore_ascii_case(other))
    {
        let message = format!(
            "expected a name such as `arrays.npz`, found one in `.{}`",
            extension.display()
        );
        return Err(Error::new(ErrorKind::Invalid, message));
    }
    let mut keys = HashSet::new();
    for Entry { key, content, .. } in entries {
        if key.len() > LONGEST_KEY || key.contains('\0') {
            let start = format!("{key:.80}");
            let message = format_args!(
                "expected a key of at most {LONGEST_KEY} bytes and no NUL, found {start:?}"
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        if !keys.insert(key) {
            let message = format_args!("expected each key once, found `{key:.80}` twice");
            return Err(Error::new(ErrorKind::Structure, message));
        }
        check_content(content).map_err(naming("tensor", key))?;
    }
    Ok(())
}

pub(crate) fn check_content(content: &Content) -> Result<()> {
    match content {
        Content::Tensor(spec) => spec.dtype().map(header::code_of).transpose().map(drop),
        Content::Scalar(_) => Ok(()),
        other => {
            let message = format_args!("expected something that NumPy can hold, found {other}");
            Err(Error::new(ErrorKind::Unsupported, message))
        }
    }
}

fn cannot_write(error: impl Into<io::Error>) -> Error {
    let error = error.into();
    let message = format!("cannot write the file: {error}");
    Error::new(ErrorKind::Io, message).with_source(error)
}

fn write_file(
    entries: &[Entry],
    read: &mut dyn FnMut(usize) -> Result<DynTensor>,
    path: &Path,
) -> Result<()> {
    let mut file = BufWriter::new(AtomicFile::create(path).map_err(cannot_write)?);
    let mut archive = ZipWriter::new(&mut file);
    for (position, Entry { key, content, .. }) in entries.iter().enumerate() {
        let tensor = match content {
            Content::Tensor(spec) => {
                read(position).and_then(|tensor| spec.check(&tensor).map(|_| tensor))
            }
            Content::Scalar(value) => Ok(value.clone()),
            _ => continue,
        };
        if let Err(error) = tensor.and_then(|tensor| add_array(&mut archive, key, &tensor)) {
            if error.kind() == ErrorKind::Io {
                // Dropping it would write again, and print that failure.
                std::mem::forget(archive);
            }
            return Err(naming("tensor", key)(error));
        }
    }
    archive.finish().map_err(cannot_write)?;
    let file = file.into_inner().map_err(cannot_write)?;
    file.commit().map_err(cannot_write)
}

fn add_array(
    archive: &mut ZipWriter<&mut BufWriter<AtomicFile>>,
    key: &str,
    tensor: &DynTensor,
) -> Result<()> {
    let texts = tensor.as_slice::<String>().ok();
    let element = texts.map_or(Ok(NpyElement::Number(tensor.dtype())), strings::element_for)?;
    let header = header::write(element, tensor.dims())?;
    let size = header.len() as u128 + tensor.len() as u128 * element.width() as u128;
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::STORE)
        .large_file(size >= ZIP64_BYTES_THR.into())
        // So that a mapping of the file needs no copies.
        .with_alignment(header::ALIGNMENT as u16);
    archive
        .start_file(format!("{key}{EXTENSION}"), options)
        .map_err(cannot_write)?;
    archive.write_all(&header).map_err(cannot_write)?;
    let written = match texts {
        Some(texts) => strings::write(texts, element, archive),
        None => archive.write_all(tensor.as_bytes().unwrap_or_default()),
    };
    written.map_err(cannot_write)
}
