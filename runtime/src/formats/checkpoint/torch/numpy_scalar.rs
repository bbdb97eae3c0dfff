//! NumPy's scalars in a pickle, such as a loss that `np.mean` gave.
//!
//! One is the call `scalar(dtype, bytes)`. Its dtype is the call `dtype("f8", ..)`, whose state has
//! the byte order.

use extype::{DType, DynTensor, Tensor};

use super::super::arrays::{NUMPY_CODES, swap_bytes};
use super::pickle::{ObjectId, Pickle, PickleObject};

/// One long text could be decoded again and again.
const MOST_BYTES: usize = 255;

impl Pickle {
    pub(super) fn numpy_scalar(&self, dtype: ObjectId, bytes: ObjectId) -> Option<DynTensor> {
        let (arguments, state) = self.call_of(dtype, "numpy.dtype")?;
        let code = self.text(*arguments.first()?)?;
        let is_big_endian = self.text(*self.sequence(state?)?.get(1)?)? == ">";
        let dtype = match NUMPY_CODES.iter().find(|(known, _)| *known == code) {
            Some(&(_, dtype)) => dtype,
            None => code.starts_with('U').then_some(DType::String)?,
        };
        let mut bytes = self.short_bytes(bytes)?;
        if is_big_endian {
            let unit = if dtype == DType::String {
                DType::U32
            } else {
                dtype
            };
            swap_bytes(&mut bytes, unit);
        }
        match (dtype, &bytes[..]) {
            (DType::Bool, &[byte]) => Some(Tensor::scalar(byte != 0).into()),
            (DType::String, _) => {
                let units = bytes.as_chunks().0.iter();
                let text: Option<String> = units
                    .map(|&unit| char::from_u32(u32::from_le_bytes(unit)))
                    .collect();
                Some(Tensor::scalar(text?).into())
            }
            _ => DynTensor::from_bytes(dtype, [], &bytes).ok(),
        }
    }

    fn short_bytes(&self, id: ObjectId) -> Option<Vec<u8>> {
        if let PickleObject::ShortBytes(bytes) = self.get(id) {
            return Some(bytes.clone());
        }
        // Before protocol 3, bytes are text with a character for each.
        let (&[text, encoding], _) = self.call_of(id, "_codecs.encode")? else {
            return None;
        };
        let letters = self.text(text)?.chars().take(MOST_BYTES + 1);
        let bytes: Vec<u8> = letters
            .map(|letter| letter.try_into().ok())
            .collect::<Option<_>>()?;
        (self.text(encoding)? == "latin1" && bytes.len() <= MOST_BYTES).then_some(bytes)
    }

    /// The arguments and the state of an object, if it is a call of this function.
    fn call_of(&self, id: ObjectId, name: &str) -> Option<(&[ObjectId], Option<ObjectId>)> {
        match *self.get(id) {
            PickleObject::Call {
                function,
                arguments,
                state,
                ..
            } if self.global(function)? == name => Some((self.sequence(arguments)?, state)),
            _ => None,
        }
    }
}
