//! A pickle as plain data. Nothing is looked up or called.
//!
//! Objects lie in one list and name each other by position. So sharing copies nothing, and neither
//! depth nor a cycle can overflow the stack.

// serde-pickle has no persistent ids, which name PyTorch's storages, and candle's reader copies
// shared objects.

use std::collections::HashMap;
use std::io::{self, BufRead, Read};
use std::num::IntErrorKind::{NegOverflow, PosOverflow};

use extype::{Error, ErrorKind, Result};

use super::super::arrays::{malformed, unreadable};
use super::code;

/// Enough for about 200,000 tensors. Each instruction makes at most one object.
const MOST_INSTRUCTIONS: usize = 1 << 23;

/// A line holds a name or a number.
const LONGEST_LINE: u64 = 1024;

/// The position of an object.
pub(super) type ObjectId = u32;

pub(super) enum PickleObject {
    None,
    Bool(bool),
    Int(i64),
    /// Above `i64::MAX`, as seeds can be.
    Unsigned(u64),
    Float(f64),
    Text(String),
    /// At most 255, as in a NumPy number.
    ShortBytes(Vec<u8>),
    /// A list or a tuple.
    Sequence(Vec<ObjectId>),
    /// Keys and values in turn.
    Dict(Vec<ObjectId>),
    /// A class or a function, as `module.name`.
    Global(String),
    /// Something outside the pickle, with what names it.
    Persistent(ObjectId),
    /// `items` are those that were set on the result, as in a dict, and `state` is what it was
    /// given afterwards.
    Call {
        function: ObjectId,
        arguments: ObjectId,
        items: Vec<ObjectId>,
        state: Option<ObjectId>,
    },
    /// Something whose content is of no use, in words.
    Other(&'static str),
}

pub(super) struct Pickle {
    pub(super) objects: Vec<PickleObject>,
    pub(super) root: ObjectId,
    pub(super) instructions: usize,
}

impl Pickle {
    /// Reads up to the pickle's end, and no further.
    pub(super) fn read(from: &mut dyn BufRead) -> Result<Self> {
        let mut machine = Unpickler {
            from,
            objects: Vec::new(),
            stack: Vec::new(),
            marks: Vec::new(),
            memo: HashMap::new(),
        };
        for instructions in 1..=MOST_INSTRUCTIONS {
            let [code] = machine.bytes()?;
            if code == code::STOP {
                return Ok(Self {
                    root: machine.pop()?,
                    objects: machine.objects,
                    instructions,
                });
            }
            machine.run(code)?;
        }
        let message = format_args!(
            "expected a pickle of at most {MOST_INSTRUCTIONS} instructions, found more"
        );
        Err(Error::new(ErrorKind::Limit, message))
    }

    pub(super) fn get(&self, id: ObjectId) -> &PickleObject {
        &self.objects[id as usize]
    }
}

struct Unpickler<'a> {
    from: &'a mut dyn BufRead,
    objects: Vec<PickleObject>,
    stack: Vec<ObjectId>,
    /// The height of the stack at each open mark.
    marks: Vec<usize>,
    memo: HashMap<u32, ObjectId>,
}

fn broken(expected: &str, found: impl std::fmt::Display) -> Error {
    malformed(format_args!(
        "malformed pickle: expected {expected}, found {found}"
    ))
}

/// Makes room for one more, with an error where growing would abort.
fn grow<T>(list: &mut Vec<T>) -> Result<&mut Vec<T>> {
    list.try_reserve(1).map_err(|error| {
        Error::new(
            ErrorKind::Limit,
            format_args!("cannot hold the pickle: {error}"),
        )
    })?;
    Ok(list)
}

impl Unpickler<'_> {
    fn run(&mut self, code: u8) -> Result<()> {
        use code::*;
        match code {
            PROTO => drop(self.bytes::<1>()?),
            FRAME => drop(self.bytes::<8>()?),
            MARK => grow(&mut self.marks)?.push(self.stack.len()),
            POP => drop(self.pop()?),
            BUILD => {
                let (given, target) = (self.pop()?, self.top()?);
                if let PickleObject::Call { state, .. } = &mut self.objects[target as usize] {
                    *state = Some(given);
                }
            }
            POP_MARK | ADDITEMS => drop(self.pop_to_mark()?),
            BINPUT | LONG_BINPUT | MEMOIZE => {
                let slot = if code == MEMOIZE {
                    self.memo.len() as u32
                } else {
                    self.slot(code == LONG_BINPUT)?
                };
                self.memo.insert(slot, self.top()?);
            }
            BINGET | LONG_BINGET => {
                let slot = self.slot(code == LONG_BINGET)?;
                let id = self
                    .memo
                    .get(&slot)
                    .ok_or_else(|| broken("a remembered object", "an empty slot"))?;
                grow(&mut self.stack)?.push(*id);
            }
            APPEND | APPENDS | SETITEM | SETITEMS => self.add_items(code)?,
            _ => {
                let object = self.make(code)?;
                grow(&mut self.stack)?.push(self.objects.len() as ObjectId);
                grow(&mut self.objects)?.push(object);
            }
        }
        Ok(())
    }

    fn make(&mut self, code: u8) -> Result<PickleObject> {
        use code::*;
        Ok(match code {
            NONE => PickleObject::None,
            NEWTRUE | NEWFALSE => PickleObject::Bool(code == NEWTRUE),
            BININT1 => PickleObject::Int(u8::from_le_bytes(self.bytes()?).into()),
            BININT2 => PickleObject::Int(u16::from_le_bytes(self.bytes()?).into()),
            BININT => PickleObject::Int(i32::from_le_bytes(self.bytes()?).into()),
            INT | LONG => integer_from_text(&self.line()?)?,
            LONG1 => integer(&self.counted::<1>()?),
            LONG4 => integer(&self.counted::<4>()?),
            BINFLOAT => PickleObject::Float(f64::from_be_bytes(self.bytes()?)),
            SHORT_BINUNICODE | SHORT_BINSTRING => text(self.counted::<1>()?),
            BINUNICODE | BINSTRING => text(self.counted::<4>()?),
            BINUNICODE8 => text(self.counted::<8>()?),
            SHORT_BINBYTES => PickleObject::ShortBytes(self.counted::<1>()?),
            BINBYTES => self.skip_bytes::<4>()?,
            BINBYTES8 | BYTEARRAY8 => self.skip_bytes::<8>()?,
            EMPTY_LIST | EMPTY_TUPLE => PickleObject::Sequence(Vec::new()),
            TUPLE => PickleObject::Sequence(self.pop_to_mark()?),
            TUPLE1..=TUPLE3 => {
                PickleObject::Sequence(self.pop_many(usize::from(code - TUPLE1) + 1)?)
            }
            EMPTY_DICT => PickleObject::Dict(Vec::new()),
            EMPTY_SET => PickleObject::Other("a set"),
            FROZENSET => self.pop_to_mark().map(|_| PickleObject::Other("a set"))?,
            GLOBAL => PickleObject::Global(format!("{}.{}", self.line()?, self.line()?)),
            STACK_GLOBAL => self.global_from_stack()?,
            BINPERSID => PickleObject::Persistent(self.pop()?),
            REDUCE | NEWOBJ | NEWOBJ_EX => {
                let operands = self.pop_many(if code == NEWOBJ_EX { 3 } else { 2 })?;
                PickleObject::Call {
                    function: operands[0],
                    arguments: operands[1],
                    items: Vec::new(),
                    state: None,
                }
            }
            _ => {
                return Err(broken(
                    "an instruction of protocols 1 to 5",
                    format_args!("{code:#04x}"),
                ));
            }
        })
    }

    fn add_items(&mut self, code: u8) -> Result<()> {
        let new = match code {
            code::APPEND => self.pop_many(1)?,
            code::SETITEM => self.pop_many(2)?,
            _ => self.pop_to_mark()?,
        };
        let are_pairs = matches!(code, code::SETITEM | code::SETITEMS);
        let target = self.top()?;
        match (&mut self.objects[target as usize], are_pairs) {
            (PickleObject::Sequence(items), false) => items.extend(new),
            (PickleObject::Dict(items) | PickleObject::Call { items, .. }, true)
                if new.len() % 2 == 0 =>
            {
                items.extend(new)
            }
            // A subclass of `list`, which is not read.
            (PickleObject::Call { .. }, false) => {}
            _ => return Err(broken("a list or a dict to add items to", "another object")),
        }
        Ok(())
    }

    fn global_from_stack(&mut self) -> Result<PickleObject> {
        let operands = self.pop_many(2)?;
        match [operands[0], operands[1]].map(|id| &self.objects[id as usize]) {
            // Cut short, as one long string could be used again and again.
            [PickleObject::Text(module), PickleObject::Text(name)] => {
                Ok(PickleObject::Global(format!("{module:.40}.{name:.40}")))
            }
            _ => Err(broken(
                "the names of a module and its member",
                "other objects",
            )),
        }
    }

    fn top(&self) -> Result<ObjectId> {
        self.stack
            .last()
            .copied()
            .ok_or_else(|| broken("an object", "an empty stack"))
    }

    fn pop(&mut self) -> Result<ObjectId> {
        self.pop_many(1).map(|popped| popped[0])
    }

    fn pop_many(&mut self, count: usize) -> Result<Vec<ObjectId>> {
        let floor = self.marks.last().copied().unwrap_or(0);
        let start = self
            .stack
            .len()
            .checked_sub(count)
            .filter(|&start| start >= floor);
        Ok(self
            .stack
            .split_off(start.ok_or_else(|| broken("an object", "an empty stack"))?))
    }

    fn pop_to_mark(&mut self) -> Result<Vec<ObjectId>> {
        let start = self.marks.pop().ok_or_else(|| broken("a mark", "none"))?;
        Ok(self.stack.drain(start..).collect())
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.from.read_exact(&mut bytes).map_err(unreadable)?;
        Ok(bytes)
    }

    fn slot(&mut self, is_long: bool) -> Result<u32> {
        Ok(if is_long {
            self.count::<4>()?
        } else {
            self.count::<1>()?
        } as u32)
    }

    /// An unsigned number of `N` bytes.
    fn count<const N: usize>(&mut self) -> Result<u64> {
        let mut count = [0; 8];
        count[..N].copy_from_slice(&self.bytes::<N>()?);
        Ok(u64::from_le_bytes(count))
    }

    /// The bytes that follow their count. Memory grows with those that are there, whatever the
    /// count claims.
    fn counted<const N: usize>(&mut self) -> Result<Vec<u8>> {
        let count = self.count::<N>()?;
        let mut bytes = Vec::new();
        let found = self
            .from
            .take(count)
            .read_to_end(&mut bytes)
            .map_err(unreadable)?;
        all_there(count, found as u64).map(|()| bytes)
    }

    fn skip_bytes<const N: usize>(&mut self) -> Result<PickleObject> {
        let count = self.count::<N>()?;
        let found = io::copy(&mut self.from.take(count), &mut io::sink()).map_err(unreadable)?;
        all_there(count, found).map(|()| PickleObject::Other("bytes"))
    }

    fn line(&mut self) -> Result<String> {
        let mut line = String::new();
        self.from
            .take(LONGEST_LINE)
            .read_line(&mut line)
            .map_err(unreadable)?;
        if line.pop() != Some('\n') {
            return Err(malformed(
                "the pickle is truncated or malformed: expected the end of a line, found none",
            ));
        }
        Ok(line)
    }
}

fn all_there(count: u64, found: u64) -> Result<()> {
    if found < count {
        return Err(malformed(format_args!(
            "the pickle is truncated: expected {count} more bytes, found {found}"
        )));
    }
    Ok(())
}

/// Python 2 wrote its strings as bytes, and Python 3 allows half a surrogate pair.
fn text(bytes: Vec<u8>) -> PickleObject {
    String::from_utf8(bytes).map_or(
        PickleObject::Other("a string that is not UTF-8"),
        PickleObject::Text,
    )
}

const TOO_LARGE: PickleObject = PickleObject::Other("an integer of over 64 bits");

/// From little-endian two's complement.
fn integer(bytes: &[u8]) -> PickleObject {
    let is_negative = bytes.last().is_some_and(|last| *last >= 0x80);
    let mut wide = [if is_negative { 0xff } else { 0 }; 16];
    let Some(low) = wide.get_mut(..bytes.len()) else {
        return TOO_LARGE;
    };
    low.copy_from_slice(bytes);
    narrowed(i128::from_le_bytes(wide))
}

/// Protocol 1 writes bools and large integers as text.
fn integer_from_text(text: &str) -> Result<PickleObject> {
    match text.trim_end_matches('L').parse::<i128>() {
        _ if text == "00" || text == "01" => Ok(PickleObject::Bool(text == "01")),
        Ok(number) => Ok(narrowed(number)),
        Err(error) if matches!(error.kind(), PosOverflow | NegOverflow) => Ok(TOO_LARGE),
        Err(error) => Err(broken("an integer", error)),
    }
}

fn narrowed(number: i128) -> PickleObject {
    i64::try_from(number)
        .map(PickleObject::Int)
        .or_else(|_| u64::try_from(number).map(PickleObject::Unsigned))
        .unwrap_or(TOO_LARGE)
}
