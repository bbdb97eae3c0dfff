//! The metadata of a schema, of Arrow's two canonical tensor types, and of Ray Data's.
//!
//! It follows the Arrow specification. arrow-schema's own types for it write keys that pyarrow
//! refuses and refuse keys that pyarrow writes, so they are not used.

use std::collections::HashMap;

use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use arrow_schema::{Field, Fields, Schema};
use serde_json::{Value, json};

use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::brief;

const VERSION_KEY: &str = "extype.version";
const VERSION: &str = "1";

const FIXED: &str = "arrow.fixed_shape_tensor";
const VARIABLE: &str = "arrow.variable_shape_tensor";

/// Ray Data's flat lists, whose metadata is their shape. Its type for variable shapes needs no
/// metadata.
const RAY_FIXED: [&str; 2] = ["ray.data.arrow_tensor", "ray.data.arrow_tensor_v2"];

pub(super) fn versioned(fields: Fields) -> Schema {
    Schema::new_with_metadata(
        fields,
        HashMap::from([(VERSION_KEY.to_owned(), VERSION.to_owned())]),
    )
}

pub(super) fn is_ours(schema: &Schema) -> bool {
    schema.metadata().contains_key(VERSION_KEY)
}

/// A schema without a version is another tool's, and is read by the same rules.
pub(super) fn check_version(schema: &Schema) -> Result<()> {
    match schema.metadata().get(VERSION_KEY) {
        Some(found) if found != VERSION => {
            bail!(
                Format,
                "expected version {VERSION} of the column mapping, found {:?}",
                brief(found)
            )
        }
        _ => Ok(()),
    }
}

pub(super) fn fixed_shape(field: &mut Field, dims: &[usize]) {
    extension(field, FIXED, &json!({ "shape": dims }))
}

pub(super) fn variable_shape(field: &mut Field, sizes: &[Option<usize>]) {
    extension(field, VARIABLE, &json!({ "uniform_shape": sizes }))
}

fn extension(field: &mut Field, name: &str, metadata: &Value) {
    field.set_metadata(HashMap::from([
        (EXTENSION_TYPE_NAME_KEY.to_owned(), name.to_owned()),
        (EXTENSION_TYPE_METADATA_KEY.to_owned(), metadata.to_string()),
    ]))
}

/// What a tensor type's metadata says of the order of its elements.
#[derive(Default)]
pub(super) struct TensorType {
    /// The dims as stored, for a fixed shape.
    pub(super) shape: Option<Vec<usize>>,
    /// The sizes that all rows share, for a variable shape.
    pub(super) uniform: Option<Vec<Option<usize>>>,
    /// Axis `i` of the tensor is the stored axis `permutation[i]`.
    pub(super) permutation: Option<Vec<usize>>,
    /// The names of the stored axes.
    names: Option<Vec<String>>,
}

impl TensorType {
    pub(super) fn of(field: &Field) -> Result<Self> {
        let name = field.extension_type_name().unwrap_or_default();
        let text = field
            .extension_type_metadata()
            .filter(|text| !text.is_empty())
            .unwrap_or("{}");
        let parsed = match name {
            FIXED | VARIABLE => Self::parse(text, name == FIXED),
            _ if RAY_FIXED.contains(&name) => serde_json::from_str(text).ok().map(|shape| Self {
                shape: Some(shape),
                ..Self::default()
            }),
            _ => Some(Self::default()),
        };
        let expected = format_args!("the metadata of an {name}");
        parsed.ok_or_else(|| Error::mismatch(ErrorKind::Format, expected, brief(text)))
    }

    /// The names of the tensor's axes, if there is one for each.
    pub(super) fn logical_names(&self) -> Option<Vec<&str>> {
        let names = self.names.as_ref()?;
        let rank = self
            .shape
            .as_ref()
            .or(self.permutation.as_ref())
            .map_or(names.len(), Vec::len);
        let stored = |axis: usize| self.permutation.as_ref().map_or(axis, |axes| axes[axis]);
        (rank == names.len()).then(|| (0..rank).map(|axis| &*names[stored(axis)]).collect())
    }

    fn parse(text: &str, fixed: bool) -> Option<Self> {
        let Value::Object(mut object) = serde_json::from_str(text).ok()? else {
            return None;
        };
        let uniform =
            serde_json::from_value(object.remove("uniform_shape").into()).unwrap_or_default();
        let names = serde_json::from_value(object.remove("dim_names").into()).unwrap_or_default();
        let mut sizes =
            |key| serde_json::from_value::<Option<Vec<usize>>>(object.remove(key).into()).ok();
        let shape = if fixed { Some(sizes("shape")??) } else { None };
        // The second spelling is arrow-schema's.
        let permutation = sizes("permutation")?.or(sizes("permutations")?);
        if let Some(axes) = &permutation {
            let mut sorted = axes.clone();
            sorted.sort_unstable();
            let rank = shape.as_ref().map_or(axes.len(), Vec::len);
            sorted.into_iter().eq(0..rank).then_some(())?;
        }
        Some(Self {
            shape,
            uniform,
            names,
            permutation: permutation.filter(|axes| !axes.is_sorted()),
        })
    }
}
