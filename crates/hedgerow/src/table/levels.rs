//! The levels of a category: counting them, and matching them by value whatever container they come in.

use std::borrow::Cow;

use foldhash::HashMap;

use super::text::{boolean, is_code};
use super::{Column, Interner, Kind, Rows, time};
use crate::Result;
use crate::kernel::TILE;
use crate::threads::{Team, ranges};

/// A level as text. `None`, the missing value, is a level too.
pub type Level = Option<String>;

/// Whole numbers of this size or more may have been rounded on their way to an `f64`.
pub(super) const EXACT_BELOW: f64 = (1u64 << 53) as f64;

/// Equal for equal numbers, and for all NaNs.
#[inline]
pub(super) fn identity(number: f64) -> u64 {
    if number.is_nan() { f64::NAN.to_bits() } else { (number + 0.0).to_bits() }
}

/// The number that a text stands for, with 1 and 0 for true and false.
pub(super) fn as_number(text: &str) -> Option<f64> {
    let text = text.trim();
    text.parse().ok().or_else(|| boolean(text))
}

/// Levels with their counts, in no particular order.
pub type Tally<'a> = HashMap<Option<Cow<'a, str>>, usize>;

/// A number as a level.
pub(super) fn level_of(value: f64, kind: Kind) -> Level {
    match kind {
        _ if value.is_nan() => None,
        Kind::Boolean => Some((value != 0.0).to_string()),
        _ => Some(value.to_string()),
    }
}

/// Counts a column's levels among some rows. The inner error says why its numbers cannot be levels.
pub fn tally<'a>(column: &'a Column, rows: &Rows, team: &Team) -> Result<Result<Tally<'a>, String>> {
    tally_new(column, rows, &LevelIndex::default(), team)
}

/// The same, but for the levels that an index has already.
pub fn tally_new<'a>(
    column: &'a Column,
    rows: &Rows,
    known: &LevelIndex,
    team: &Team,
) -> Result<Result<Tally<'a>, String>> {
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
    let mut counts = Tally::default();
    let mut add = |level: Option<Cow<'a, str>>, count| {
        if known.of_level(level.as_deref()).is_none() {
            *counts.entry(level).or_default() += count;
        }
    };
    for (by_code, by_value) in parts {
        for (code, count) in by_code.into_iter().enumerate().filter(|&(_, count)| count > 0) {
            team.check()?;
            known.look_ahead(column, code);
            add(column.levels().get(code).map(Cow::from), count);
        }
        for (value, count) in by_value.into_iter().map(|(bits, count)| (f64::from_bits(bits), count)) {
            team.check()?;
            if value.abs() >= EXACT_BELOW {
                return Ok(Err("has numbers of 2^53 or more, too large to tell apart; pass them as text".into()));
            }
            add(level_of(value, column.kind()).map(Cow::from), count);
        }
    }
    let merge = |mut counts: Tally<'a>, others: Tally<'a>| {
        others.into_iter().for_each(|(level, count)| *counts.entry(level).or_default() += count);
        counts
    };
    rows.peers().combine(counts, merge).map(Ok)
}

/// Finds levels by value, since one program's "1.50", " a" or "TRUE" is another's 1.5, "a" or `true`.
#[derive(Debug, Default)]
pub struct LevelIndex {
    by_text: Interner<'static>,
    /// The first level in order, for messages.
    example: Option<String>,
    /// The levels that have spaces around them.
    by_trimmed_text: HashMap<String, u32>,
    /// With whether the level is a code, which text must spell exactly.
    by_number: HashMap<u64, (u32, bool)>,
    /// Fractions, which may have been through an `f32` on one side.
    by_rounded_number: HashMap<u32, u32>,
    missing: Option<u32>,
    /// Why numbers cannot say which level they mean.
    ambiguity: Option<String>,
}

/// The number that a level stands for, if any.
pub fn value_of(text: &str) -> Option<f64> {
    as_number(text).or_else(|| time::parse(text.trim())).filter(|number| number.is_finite())
}

fn rounded(number: f64) -> Option<u32> {
    (number.fract() != 0.0 && number.abs() < 1e6).then(|| (number as f32).to_bits())
}

impl LevelIndex {
    /// Numbers the levels in order, from 0.
    pub fn new<'a>(levels: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        let mut index = Self::default();
        levels.into_iter().zip(0..).for_each(|(level, id)| index.insert(level, id));
        index
    }

    pub fn insert(&mut self, level: Option<&str>, id: u32) {
        let Some(text) = level else {
            self.missing = Some(id);
            return;
        };
        self.by_text.intern(text, id, || text.to_owned().into());
        if self.example.as_deref().is_none_or(|example| text < example) {
            self.example = Some(text.to_owned());
        }
        if text.trim() != text {
            self.by_trimmed_text.entry(text.trim().to_owned()).or_insert(id);
        }
        match value_of(text) {
            Some(number) if number.abs() >= EXACT_BELOW => {
                self.ambiguity = Some(format!("level {text} is 2^53 or more"))
            }
            Some(number) => {
                if self.by_number.entry(identity(number)).or_insert((id, is_code(text.trim()))).0 != id {
                    self.ambiguity = Some(format!("several levels, such as {text:?}, are the number {number}"));
                }
                self.by_rounded_number.extend(rounded(number).map(|bits| (bits, id)));
            }
            None => {}
        }
    }

    /// Why a column of numbers cannot be matched to these levels, if it cannot.
    pub(super) fn objection_to_numbers(&self) -> Option<String> {
        let text = self.example.as_ref().filter(|_| self.by_number.is_empty());
        self.ambiguity.clone().or_else(|| text.map(|text| format!("the model's levels are text, such as {text:?}")))
    }

    /// Asks ahead for the memory that a level some way after this one of a column's will be looked up in.
    #[inline]
    pub(super) fn look_ahead(&self, column: &Column, code: usize) {
        column.levels().get(code + 16).inspect(|text| self.by_text.prefetch(text));
    }

    #[inline]
    pub fn of_text(&self, text: &str) -> Option<u32> {
        let by_value = || {
            let number = (!self.by_number.is_empty() && !is_code(text.trim())).then(|| value_of(text))??;
            match self.by_number.get(&identity(number)) {
                Some(&(id, level_is_code)) => (!level_is_code).then_some(id),
                None => self.of_number(number),
            }
        };
        let without_spaces = || (text.trim().len() < text.len()).then(|| self.by_text.get(text.trim()))?;
        let trimmed = || without_spaces().or_else(|| self.by_trimmed_text.get(text.trim()).copied());
        self.by_text.get(text).or_else(trimmed).or_else(by_value)
    }

    fn of_level(&self, level: Option<&str>) -> Option<u32> {
        level.map_or(self.missing, |text| self.of_text(text))
    }

    /// NaN finds the missing level.
    #[inline]
    pub fn of_number(&self, number: f64) -> Option<u32> {
        match self.by_number.get(&identity(number)) {
            Some(&(id, _)) => Some(id),
            None if number.is_nan() => self.missing,
            None if number.is_infinite() => self.by_text.get(&number.to_string()),
            None => self.by_rounded_number.get(&rounded(number)?).copied(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_match_by_value() {
        let levels = ["007", "10", "True", "2.50", "nan", " a", "0.1", "1970-01-02"];
        let index = LevelIndex::new(levels.map(Some).into_iter().chain([None]));
        let texts = ["007", "10.0", "TRUE", "2.5", "nan", "a ", "1e-1", "1970-01-02 00:00"];
        assert_eq!(texts.map(|text| index.of_text(text).unwrap()), [0, 1, 2, 3, 4, 5, 6, 7]);
        assert_eq!(["010", "7", "2.51", "NaN", "", "A"].map(|text| index.of_text(text)), [None; 6]);
        let numbers = [7.0, 10.0, 1.0, 2.5, f64::from(0.1f32), 86_400.0, f64::NAN];
        assert_eq!(numbers.map(|number| index.of_number(number).unwrap()), [0, 1, 2, 3, 6, 7, 8]);
        assert_eq!(index.objection_to_numbers(), None);
    }

    #[test]
    fn numbers_are_refused_where_they_could_not_match() {
        for levels in [["free", "pro"], ["01", "1"], ["1", "9007199254740993"]] {
            assert!(LevelIndex::new(levels.map(Some)).objection_to_numbers().is_some());
        }
    }
}
