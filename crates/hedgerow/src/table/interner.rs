//! Lists and maps of short texts, such as levels, that allocate nothing for each.

use std::borrow::Cow;

use foldhash::HashMap;

/// A map from texts to numbers. A text of up to 15 bytes is its own key, so finding it reads no other memory.
#[derive(Debug, Default)]
pub struct Interner<'a> {
    short: HashMap<(u64, u64), u32>,
    long: HashMap<Cow<'a, str>, u32>,
}

/// A short text's bytes and length, as two numbers. Loads that overlap cover any length without a loop.
#[inline(always)]
fn packed(text: &str) -> Option<(u64, u64)> {
    let (bytes, length) = (text.as_bytes(), text.len() as u64);
    let (low, high) = match (bytes.first_chunk().zip(bytes.last_chunk()), bytes.first_chunk().zip(bytes.last_chunk())) {
        _ if length > 15 => return None,
        (Some((&first, &last)), _) => (u64::from_le_bytes(first), u64::from_le_bytes(last) >> 8),
        (_, Some((&first, &last))) => (u32::from_le_bytes(first).into(), u32::from_le_bytes(last).into()),
        _ if length == 0 => (0, 0),
        _ => (u64::from(bytes[0]) << 8 | u64::from(bytes[bytes.len() / 2]), bytes[bytes.len() - 1].into()),
    };
    Some((low, high | length << 56))
}

impl<'a> Interner<'a> {
    /// A text's number.
    #[inline]
    pub fn get(&self, text: &str) -> Option<u32> {
        packed(text).map_or_else(|| self.long.get(text), |key| self.short.get(&key)).copied()
    }

    /// A text's number, which is `next` if it had none. `keep` is then asked for a lasting copy, if one is needed.
    #[inline]
    pub fn intern(&mut self, text: &str, next: u32, keep: impl FnOnce() -> Cow<'a, str>) -> u32 {
        match packed(text) {
            Some(key) => *self.short.entry(key).or_insert(next),
            None => self.long.get(text).copied().unwrap_or_else(|| *self.long.entry(keep()).or_insert(next)),
        }
    }
}

/// Texts laid end to end.
#[derive(Debug, Default)]
pub(super) struct TextList {
    text: String,
    ends: Vec<usize>,
}

impl TextList {
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.ends.push(self.text.len());
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, at: usize) -> Option<&str> {
        Some(
            &self.text
                [at.checked_sub(1).map_or(Some(&0), |before| self.ends.get(before)).copied()?..*self.ends.get(at)?],
        )
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).filter_map(|at| self.get(at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_that_differ_in_one_byte_or_in_length_are_told_apart() {
        let variant =
            |length: usize, place| (0..length).map(|at| if at == place { 'x' } else { '\0' }).collect::<String>();
        let texts: Vec<String> =
            (0..20).flat_map(|length| (0..=length).map(move |place| variant(length, place))).collect();
        let mut interner = Interner::default();
        for (text, id) in texts.iter().zip(0..) {
            assert_eq!(interner.intern(text, id, || text.into()), id);
        }
        assert!(texts.iter().zip(0..).all(|(text, id)| interner.get(text) == Some(id)));
    }
}
