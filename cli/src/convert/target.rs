//! Where `convert` writes.

use std::path::{Path, PathBuf};

use extype::Result;

use crate::source::invalid;

const INDEX: &str = ".index.json";

pub struct Target {
    /// The file, or the index of the shards.
    pub path: PathBuf,
    pub is_npz: bool,
    pub new_folder: Option<PathBuf>,
}

impl Target {
    pub fn of(output: &Path, max_shard_size: Option<u64>) -> Result<Self> {
        let is_folder =
            output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator);
        let mut path = if is_folder {
            output.join("model.safetensors")
        } else {
            output.to_owned()
        };
        let ends_in = |path: &Path, ending: &str| path.to_string_lossy().ends_with(ending);
        let is_npz = ends_in(&path, ".npz");
        let is_index = ends_in(&path, INDEX);
        if !is_npz && !is_index && !ends_in(&path, ".safetensors") {
            return Err(invalid(
                "expected a name that ends in `.safetensors`, `.npz`, or `/` for a folder",
            ));
        }
        match max_shard_size {
            Some(_) if is_npz => {
                return Err(invalid("`--max-shard-size` needs safetensors, not `.npz`"));
            }
            Some(_) if !is_index => path.as_mut_os_string().push(INDEX),
            None if is_index => return Err(invalid("an index of shards needs `--max-shard-size`")),
            _ => {}
        }
        Ok(Self {
            path,
            is_npz,
            new_folder: (is_folder && !output.exists()).then(|| output.to_owned()),
        })
    }

    pub fn check_is_free(&self) -> Result<()> {
        if self.path.symlink_metadata().is_ok() {
            return Err(invalid("the file exists; `--force` replaces it"));
        }
        // transformers takes a whole file before an index of the same name.
        let mut index = self.path.clone();
        index.as_mut_os_string().push(INDEX);
        if index.exists() {
            let message =
                "the file would hide the shards of the same name; `--force` writes it all the same";
            return Err(invalid(message));
        }
        Ok(())
    }
}
