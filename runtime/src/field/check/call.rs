//! What `#[checked]` runs: the arguments of a function, and then its result, against their attributes.

use super::patterns::DeclarationCheck;
use super::sizes::DimSizes;
use super::subject::{CallParts, CheckSubject, Given};
use crate::base::error::{Error, ErrorKind, Result};
use crate::field::ValueRange;
use crate::spec::{Declaration, RAGGED, TensorShape};

/// The attributes of a function. Its two declarations have its name, and the same names and `{..}` sizes.
#[doc(hidden)]
pub struct FnAttributes {
    pub arguments: Declaration,
    /// A field for each part of the result.
    pub result: Declaration,
    /// By slot: the argument that gives the name its size. The body may have consumed it by the time that
    /// the result is checked.
    pub origins: &'static [&'static str],
}

/// One call, with the sizes that its arguments gave the names.
#[doc(hidden)]
pub struct Call {
    signature: &'static FnAttributes,
    sizes: DimSizes,
}

impl Call {
    pub fn enter(
        signature: &'static FnAttributes,
        given: &[Given<'_>],
        own_sizes: &[Option<usize>],
        values: &[ValueRange],
    ) -> Result<Self> {
        let arguments = CallParts { given, own_sizes };
        let mut check = DeclarationCheck::new(&signature.arguments, CheckSubject::Call(&arguments));
        run(&mut check, values)?;
        Ok(Self {
            signature,
            sizes: check.sizes,
        })
    }

    pub fn leave(
        &self,
        given: &[Given<'_>],
        own_sizes: &[Option<usize>],
        values: &[ValueRange],
    ) -> Result<()> {
        let parts = CallParts { given, own_sizes };
        let mut check = DeclarationCheck::new(&self.signature.result, CheckSubject::Call(&parts));
        check.sizes.clone_from(&self.sizes);
        check.earlier = Some((&self.sizes, self.signature.origins));
        run(&mut check, values)
    }

    /// The size of a name that the body uses.
    #[inline]
    pub fn size(&self, slot: usize) -> Result<usize> {
        self.sizes
            .size(slot)
            .filter(|&size| size != RAGGED)
            .ok_or_else(|| self.no_size(slot))
    }

    #[cold]
    fn no_size(&self, slot: usize) -> Error {
        let declaration = &self.signature.arguments;
        let expected = format!(
            "one size for `{}`, which the body uses",
            declaration.dim_names[slot]
        );
        let found = match self.sizes.get(slot) {
            Some([RAGGED]) => "a ragged axis".into(),
            Some(axes) => format!("the axes {}", TensorShape::of_dims(axes)),
            None => "no argument that gives it one".into(),
        };
        Error::mismatch(ErrorKind::Shape, expected, found).context(&declaration.name)
    }
}

#[inline(never)]
fn run(check: &mut DeclarationCheck<'_>, values: &[ValueRange]) -> Result<()> {
    let outcome = check.run().and_then(|()| {
        values
            .iter()
            .try_for_each(|range| check_values(check, range))
    });
    outcome.map_err(|error| error.context(&check.declaration.name))
}

fn check_values(check: &DeclarationCheck<'_>, range: &ValueRange) -> Result<()> {
    let outcome = range.check(check.subject.field(range.field), &check.sizes, None);
    outcome.map_err(|error| check.subject.locate(check.declaration, range.field, error))
}
