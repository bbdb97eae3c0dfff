//! Laying tensors out as one file, and streaming it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

use super::contents::SaveItem;
use super::header::{LONGEST_HEADER, METADATA, PREAMBLE};
use super::metadata::{OWN_KEY, OwnMetadata, TrueLayout};
use super::{encoding, in_tensor};
use crate::base::error::{Error, ErrorKind, Result, bail, cannot};
use crate::load::Fetch;

/// The tensors start at a multiple of this.
const ALIGNMENT: usize = 64;

/// Small tensors are gathered into writes of this size; larger ones go straight from their own
/// memory.
const WRITE_BUFFER: usize = 256 << 10;

/// A file that is ready to be written: all that can be wrong with its header has been found.
pub(super) struct FileLayout<'a> {
    /// The header, after its length.
    pub(super) start: Vec<u8>,
    items: Vec<&'a SaveItem>,
}

#[derive(Serialize)]
struct HeaderEntry {
    dtype: &'static str,
    shape: Vec<u64>,
    data_offsets: [u64; 2],
}

impl<'a> FileLayout<'a> {
    pub(super) fn new(
        items: &'a [SaveItem],
        own: &OwnMetadata,
        metadata: &BTreeMap<String, String>,
    ) -> Result<Self> {
        let mut items: Vec<&SaveItem> = items.iter().collect();
        // The format allows no padding between tensors. Wider elements go first, which aligns them
        // all.
        items.sort_by_key(|item| Reverse(item.file_dtype.bits));

        let encoded = items.iter().filter(|item| item.is_encoded());
        let encoded: BTreeMap<_, _> = encoded
            .filter_map(|item| {
                Some((
                    item.key.as_str(),
                    TrueLayout {
                        dtype: item.dtype?,
                        shape: &*item.dims,
                    },
                ))
            })
            .collect();
        let mut metadata = metadata.clone();
        if !own.is_empty() || !encoded.is_empty() {
            metadata.insert(OWN_KEY.into(), own.to_json(encoded)?);
        }

        let mut header =
            header_json(&metadata, &items).map_err(|error| Error::new(ErrorKind::Format, error))?;
        header.resize(
            (PREAMBLE + header.len()).next_multiple_of(ALIGNMENT) - PREAMBLE,
            b' ',
        );
        if header.len() > LONGEST_HEADER {
            bail!(
                Limit,
                "expected a header of at most {LONGEST_HEADER} bytes, found one of {}",
                header.len()
            );
        }
        let length = (header.len() as u64).to_le_bytes();
        Ok(Self {
            start: [&length[..], &header].concat(),
            items,
        })
    }

    pub(super) fn size(&self) -> u64 {
        let start = self.start.len() as u64;
        self.items
            .iter()
            .fold(start, |end, item| end.saturating_add(item.size))
    }

    pub(super) fn write(&self, to: &mut dyn Write, supply: &mut Fetch<'_>) -> Result<()> {
        let failed = cannot("write the file");
        to.write_all(&self.start).map_err(&failed)?;
        self.items.iter().try_for_each(|item| {
            encoding::write(&item.fetch(supply).map_err(in_tensor(&item.key))?, to).map_err(&failed)
        })
    }

    /// Gives the file back, not yet committed.
    pub(super) fn write_file<W: Write>(&self, file: W, supply: &mut Fetch<'_>) -> Result<W> {
        let mut buffered = BufWriter::with_capacity(WRITE_BUFFER, file);
        self.write(&mut buffered, supply)?;
        buffered
            .into_inner()
            .map_err(io::IntoInnerError::into_error)
            .map_err(cannot("write the file"))
    }
}

fn header_json(
    metadata: &BTreeMap<String, String>,
    items: &[&SaveItem],
) -> serde_json::Result<Vec<u8>> {
    let mut json = serde_json::Serializer::new(Vec::new());
    let mut map = json.serialize_map(None)?;
    map.serialize_entry(METADATA, metadata)?;
    let mut start = 0u64;
    for item in items {
        let end = start.saturating_add(item.size);
        let entry = HeaderEntry {
            dtype: item.file_dtype.name,
            shape: item.stored_shape(),
            data_offsets: [start, end],
        };
        map.serialize_entry(&item.key, &entry)?;
        start = end;
    }
    map.end()?;
    Ok(json.into_inner())
}
