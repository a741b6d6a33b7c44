//! The levels of a category: counting them, and matching them by value whatever container they come in.

use foldhash::HashMap;

use super::{Column, Kind, Rows};
use crate::Result;
use crate::kernel::TILE;
use crate::threads::{Team, ranges};

/// A level as text. `None`, the missing value, is a level too.
pub type Level = Option<String>;

/// Whole numbers of this size or more may have been rounded on their way to an `f64`.
const EXACT_BELOW: f64 = (1u64 << 53) as f64;

/// Equal for equal numbers, and for all NaNs.
#[inline]
pub(super) fn identity(number: f64) -> u64 {
    if number.is_nan() { f64::NAN.to_bits() } else { (number + 0.0).to_bits() }
}

/// The number that a text stands for, with 1 and 0 for true and false.
pub(super) fn as_number(text: &str) -> Option<f64> {
    let text = text.trim();
    let boolean = || ["false", "true"].iter().position(|word| text.eq_ignore_ascii_case(word)).map(|at| at as f64);
    text.parse().ok().or_else(boolean)
}

/// Each level of a column among some rows, with its count, sorted by text.
///
/// The inner error says why the column's numbers cannot be levels.
pub fn tally(column: &Column, rows: &Rows, team: &Team) -> Result<Result<Vec<(Level, usize)>, String>> {
    let parts = team.map(ranges(rows.len(), rows.len().div_ceil(team.size()).max(1 << 15)), |part| {
        let (mut by_code, mut by_value) = (vec![0; column.levels().len() + 1], HashMap::<u64, usize>::default());
        let mut values = [0.0; TILE];
        for tile in ranges(part.len(), TILE) {
            let values = &mut values[..tile.len()];
            column.read(rows, part.start + tile.start, values);
            match column.kind() {
                Kind::Category => values.iter().for_each(|&value| by_code[column.code(value)] += 1),
                _ => values.iter().for_each(|&value| *by_value.entry(identity(value)).or_default() += 1),
            }
        }
        (by_code, by_value)
    })?;
    let mut counts = HashMap::<Level, usize>::default();
    for (by_code, by_value) in parts {
        for (code, count) in by_code.into_iter().enumerate().filter(|&(_, count)| count > 0) {
            *counts.entry(column.levels().get(code).cloned()).or_default() += count;
        }
        for (value, count) in by_value.into_iter().map(|(bits, count)| (f64::from_bits(bits), count)) {
            let level = match column.kind() {
                _ if value.is_nan() => None,
                _ if value.abs() >= EXACT_BELOW => {
                    return Ok(Err("has numbers of 2^53 or more, too large to tell apart; pass them as text".into()));
                }
                Kind::Boolean => Some((value != 0.0).to_string()),
                _ => Some(value.to_string()),
            };
            *counts.entry(level).or_default() += count;
        }
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable();
    Ok(Ok(counts))
}

/// Finds levels by value. The number 10 and the texts "10" and "10.0" are one level; the text "010" is another.
#[derive(Debug, Default)]
pub struct LevelIndex {
    by_text: HashMap<String, u32>,
    by_number: HashMap<u64, u32>,
    /// Whether some level is a whole number that an `f64` cannot hold.
    pub(super) has_long_numbers: bool,
}

/// A number or a boolean as programs write it, which other programs may spell differently.
fn as_plain_number(text: &str) -> Option<f64> {
    let number = as_number(text).filter(|number| number.abs() < EXACT_BELOW)?;
    let plain = text.starts_with(char::is_alphabetic) || text.strip_suffix(".0").unwrap_or(text) == number.to_string();
    plain.then_some(number)
}

impl LevelIndex {
    /// Numbers the levels in order, from 0.
    pub fn new<'a>(levels: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        let mut index = Self::default();
        for (level, id) in levels.into_iter().zip(0..) {
            if let Some(number) = level.map_or(Some(f64::NAN), as_plain_number) {
                index.by_number.entry(identity(number)).or_insert(id);
            }
            if let Some(text) = level {
                index.has_long_numbers |= text.parse::<i128>().is_ok_and(|whole| whole.unsigned_abs() >= 1 << 53);
                index.by_text.insert(text.to_owned(), id);
            }
        }
        index
    }

    pub fn of_text(&self, text: &str) -> Option<u32> {
        self.by_text.get(text).copied().or_else(|| self.of_number(as_plain_number(text)?))
    }

    /// NaN finds the missing level.
    #[inline]
    pub fn of_number(&self, number: f64) -> Option<u32> {
        self.by_number.get(&identity(number)).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_match_by_value() {
        let index =
            LevelIndex::new([Some("007"), Some("10"), None, Some("True"), Some("2.5"), Some("nan"), Some("3.0")]);
        assert_eq!(
            ["10", "10.0", "007", "TRUE", "nan", "3"].map(|text| index.of_text(text).unwrap()),
            [1, 1, 0, 3, 5, 6]
        );
        assert_eq!(["010", "7", "2.50", "NaN", ""].map(|text| index.of_text(text)), [None; 5]);
        assert_eq!([10.0, f64::NAN, 1.0, 2.5, 3.0].map(|number| index.of_number(number).unwrap()), [1, 2, 3, 4, 6]);
    }
}
