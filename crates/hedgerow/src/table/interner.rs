//! Lists and maps of short texts, such as levels, that allocate nothing for each.

use std::borrow::Cow;

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;

use crate::kernel::prefetch_all;

/// A map from texts to numbers.
///
/// A text of up to 15 bytes is its own key, in a table with linear probing. So finding it costs one cache miss, which
/// can be asked for ahead; a general map costs three in a row.
#[derive(Debug, Default)]
pub struct Interner<'a> {
    /// Their number is a power of two, and at most half are taken.
    slots: Vec<Slot>,
    taken: usize,
    hasher: RandomState,
    long: HashMap<Cow<'a, str>, u32>,
}

type Key = (u64, u64);

#[derive(Clone, Copy, Debug)]
#[repr(C, packed(4))]
struct Slot(u64, u64, u32);

/// No text is so long.
const EMPTY: Slot = Slot(0, u64::MAX, 0);

/// A short text's bytes and length, as two numbers. Loads that overlap cover any length without a loop.
#[inline(always)]
fn packed(text: &str) -> Option<Key> {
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
    #[inline(always)]
    fn home(&self, key: Key) -> usize {
        self.hasher.hash_one(key) as usize & self.slots.len().wrapping_sub(1)
    }

    /// The slot that has a key, or else the empty one where it would go. There must be slots.
    #[inline(always)]
    fn find(&self, key: Key) -> Result<usize, usize> {
        let mut at = self.home(key);
        loop {
            match self.slots[at] {
                slot if (slot.0 == key.0) & (slot.1 == key.1) => return Ok(at),
                Slot(_, u64::MAX, _) => return Err(at),
                _ => at = (at + 1) & (self.slots.len() - 1),
            }
        }
    }

    /// A text's number.
    #[inline]
    pub fn get(&self, text: &str) -> Option<u32> {
        match packed(text) {
            Some(_) if self.slots.is_empty() => None,
            Some(key) => self.find(key).ok().map(|at| self.slots[at].2),
            None => self.long.get(text).copied(),
        }
    }

    /// Asks for the memory in which a text will soon be looked for.
    #[inline(always)]
    pub fn prefetch(&self, text: &str) {
        prefetch_all(packed(text).and_then(|key| self.slots.get(self.home(key))));
    }

    /// A text's number, which is `next` if it had none. `keep` is then asked for a lasting copy, if one is needed.
    #[inline(always)]
    pub fn intern(&mut self, text: &str, next: u32, keep: impl FnOnce() -> Cow<'a, str>) -> u32 {
        let Some(key) = packed(text) else {
            return self.long.get(text).copied().unwrap_or_else(|| *self.long.entry(keep()).or_insert(next));
        };
        if 2 * self.taken >= self.slots.len() {
            self.grow();
        }
        self.find(key).map(|at| self.slots[at].2).unwrap_or_else(|at| {
            (self.slots[at], self.taken) = (Slot(key.0, key.1, next), self.taken + 1);
            next
        })
    }

    #[cold]
    fn grow(&mut self) {
        // Small tables grow faster, since it is growing that costs them most.
        let length = if self.slots.len() < 1 << 14 { 4 * self.slots.len().max(16) } else { 2 * self.slots.len() };
        for slot in std::mem::replace(&mut self.slots, vec![EMPTY; length]).into_iter().filter(|slot| slot.1 != EMPTY.1)
        {
            let (Ok(at) | Err(at)) = self.find((slot.0, slot.1));
            self.slots[at] = slot;
        }
    }
}

/// Texts laid end to end.
#[derive(Clone, Debug, Default)]
pub(super) struct TextList {
    text: String,
    ends: Vec<usize>,
}

impl TextList {
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.ends.push(self.text.len());
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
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
