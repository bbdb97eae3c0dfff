//! The statics of a value as the `parameters` of a response.

use std::collections::BTreeMap;

use extype::reflect::{Static, StaticType, Value, ValueView};
use extype::{DynTensor, ErrorKind, Field, Result};

use super::super::form::statics::WriteStatic;
use super::super::form::trail::mismatch;
use super::super::json::text;
use super::names::{dotted, naming};
use super::parameters::RequestParameters;
use super::value::RequestContents;

pub type ResponseParameters<'a> = BTreeMap<String, WriteStatic<'a>>;

/// The statics under their dotted names. `tensors` are those of the value.
pub fn parameters<'a, O: Field>(
    output: &'a O,
    tensors: &[(String, DynTensor)],
) -> Result<ResponseParameters<'a>> {
    let listed = ListedStatics::of(output)?;
    if !listed.unnamed_variants.is_empty() {
        listed.check_variants::<O>(tensors)?;
    }
    Ok(listed.parameters)
}

#[derive(Default)]
struct ListedStatics<'a> {
    parameters: ResponseParameters<'a>,
    /// The variants with fields, each after its dotted name. A response has only those fields.
    unnamed_variants: Vec<(String, &'static str)>,
}

impl<'a> ListedStatics<'a> {
    fn of<O: Field>(output: &'a O) -> Result<Self> {
        let mut listed = Self::default();
        listed.add("", Value::of(output))?;
        Ok(listed)
    }

    fn add(&mut self, name: &str, value: Value<'a>) -> Result<()> {
        match value.view() {
            ValueView::Leaf(_)
            | ValueView::Optional(None)
            | ValueView::Static(_, Static::Unit | Static::Opaque { is_default: true }) => Ok(()),
            ValueView::Static(ty, value) if is_parameter(value) => {
                self.insert(name, WriteStatic(ty, value))
            }
            ValueView::Record { variant, fields }
                if variant.record().is_enum() && fields.is_empty() =>
            {
                self.insert(
                    name,
                    WriteStatic(StaticType::String, Static::Str(variant.name())),
                )
            }
            ValueView::Record { variant, fields } => {
                if variant.record().variants().len() > 1 {
                    self.unnamed_variants.push((name.into(), variant.name()));
                }
                let mut fields = variant.members().zip(fields);
                fields.try_for_each(|(member, field)| match member.key() {
                    Some(key) => self.add(&dotted(name, key), field),
                    None => self.add(name, field),
                })
            }
            ValueView::Sequence(items) => {
                let mut items = items.into_iter().enumerate();
                items.try_for_each(|(index, item)| self.add(&dotted(name, index), item))
            }
            ValueView::Map(entries) => {
                let mut entries = entries.into_iter();
                entries.try_for_each(|(key, value)| self.add(&dotted(name, key), value))
            }
            ValueView::Optional(Some(inner)) => self.add(name, inner),
            _ => {
                let expected = "a string, a bool or a number of up to 64 bits";
                let error = mismatch(ErrorKind::Unsupported, expected, format!("{value:?}"));
                Err(naming("parameter", name)(error))
            }
        }
    }

    fn insert(&mut self, name: &str, parameter: WriteStatic<'a>) -> Result<()> {
        if self.parameters.insert(name.into(), parameter).is_some() {
            let error = mismatch(ErrorKind::Structure, "one field of that name", "two");
            return Err(naming("parameter", name)(error));
        }
        Ok(())
    }

    /// Fails unless the names in the response show each variant, as they would in a request.
    fn check_variants<O: Field>(&self, tensors: &[(String, DynTensor)]) -> Result<()> {
        let parameters = serde_json::to_value(&self.parameters)
            .and_then(serde_json::from_value::<RequestParameters>);
        let contents = RequestContents {
            tensors: tensors.to_vec(),
            parameters: parameters.map_err(text::unwritten)?,
        };
        let cause = match contents.build::<O>() {
            Ok(read) if ListedStatics::of(&read)?.unnamed_variants == self.unnamed_variants => {
                return Ok(());
            }
            Ok(_) => "another".into(),
            Err(error) => format!("that they do not ({error})"),
        };
        let expected = "the names of a response to show the variant of each enum";
        let found = format!("{cause}; give each variant a field with a name of its own");
        Err(mismatch(ErrorKind::Structure, expected, found))
    }
}

fn is_parameter(value: Static<'_>) -> bool {
    match value {
        Static::Int(number) => (i64::MIN.into()..=u64::MAX.into()).contains(&number),
        Static::LargeInt(_) | Static::Opaque { .. } => false,
        _ => true,
    }
}
