//! Universal Binary JSON (ubjson.org), as far as XGBoost writes it.

use serde::de::value::Error;
use serde::de::{self, DeserializeSeed, Error as _, Visitor};

const MAX_DEPTH: usize = 32;

pub fn from_slice<T: de::DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    let mut input = Input(bytes);
    T::deserialize(Item { marker: input.byte()?, input: &mut input, depth: 0 })
}

struct Input<'de>(&'de [u8]);

impl<'de> Input<'de> {
    fn take(&mut self, count: usize) -> Result<&'de [u8], Error> {
        self.0.split_off(..count).ok_or_else(|| Error::custom("it is cut short"))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        self.take(N)?.try_into().map_err(Error::custom)
    }

    fn byte(&mut self) -> Result<u8, Error> {
        self.array().map(|[byte]| byte)
    }

    /// Passes over the next byte, if it is this.
    fn skip(&mut self, byte: u8) -> bool {
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest).is_some()
    }

    fn integer(&mut self, marker: u8) -> Result<i64, Error> {
        match marker {
            b'i' => self.array().map(i8::from_be_bytes).map(i64::from),
            b'U' => self.array().map(u8::from_be_bytes).map(i64::from),
            b'I' => self.array().map(i16::from_be_bytes).map(i64::from),
            b'l' => self.array().map(i32::from_be_bytes).map(i64::from),
            b'L' => self.array().map(i64::from_be_bytes),
            _ => Err(Error::custom(format_args!("it has the unknown marker {:?}", char::from(marker)))),
        }
    }

    /// A number of bytes or items. Neither can be more than the bytes that are left.
    fn length(&mut self) -> Result<usize, Error> {
        let marker = self.byte()?;
        let length = usize::try_from(self.integer(marker)?).ok().filter(|&length| length <= self.0.len());
        length.ok_or_else(|| Error::custom("it is cut short"))
    }
}

/// A value whose marker has been read.
struct Item<'a, 'de> {
    input: &'a mut Input<'de>,
    marker: u8,
    depth: usize,
}

impl<'de> de::Deserializer<'de> for Item<'_, 'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Self { input, marker, depth } = self;
        match marker {
            b'Z' => visitor.visit_unit(),
            b'T' | b'F' => visitor.visit_bool(marker == b'T'),
            b'd' => visitor.visit_f32(f32::from_be_bytes(input.array()?)),
            b'D' => visitor.visit_f64(f64::from_be_bytes(input.array()?)),
            b'S' => {
                let length = input.length()?;
                visitor.visit_str(str::from_utf8(input.take(length)?).map_err(Error::custom)?)
            }
            b'[' | b'{' if depth == MAX_DEPTH => Err(Error::custom("it is nested too deeply")),
            b'[' => visitor.visit_seq(Container::open(input, b']', depth)?),
            b'{' => visitor.visit_map(Container::open(input, b'}', depth)?),
            _ => visitor.visit_i64(input.integer(marker)?),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.marker == b'Z' { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct seq
        tuple tuple_struct map struct enum identifier ignored_any
    }
}

struct Container<'a, 'de> {
    input: &'a mut Input<'de>,
    /// The marker of all its items, if they share one.
    marker: Option<u8>,
    /// The number of items still to come or, failing that, the byte that comes after them.
    left: Option<usize>,
    end: u8,
    depth: usize,
}

impl<'a, 'de> Container<'a, 'de> {
    fn open(input: &'a mut Input<'de>, end: u8, depth: usize) -> Result<Self, Error> {
        let marker = input.skip(b'$').then(|| input.byte()).transpose()?;
        // Items that take up no bytes would let a small file stand for any amount of work.
        if matches!(marker, Some(b'Z' | b'T' | b'F')) {
            return Err(Error::custom("it has a list of one constant"));
        }
        let left = input.skip(b'#').then(|| input.length()).transpose()?;
        Ok(Self { input, marker, left, end, depth: depth + 1 })
    }

    fn has_next(&mut self) -> bool {
        match &mut self.left {
            Some(left) => left.checked_sub(1).map(|fewer| *left = fewer).is_some(),
            None => !self.input.skip(self.end),
        }
    }

    fn item<S: DeserializeSeed<'de>>(&mut self, marker: Option<u8>, seed: S) -> Result<S::Value, Error> {
        let marker = marker.map_or_else(|| self.input.byte(), Ok)?;
        seed.deserialize(Item { input: self.input, marker, depth: self.depth })
    }
}

impl<'de> de::SeqAccess<'de> for Container<'_, 'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.has_next().then(|| self.item(self.marker, seed)).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        self.left
    }
}

impl<'de> de::MapAccess<'de> for Container<'_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.has_next().then(|| self.item(Some(b'S'), seed)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.item(self.marker, seed)
    }
}
