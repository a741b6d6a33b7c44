//! What a model takes a column's values to mean, one value at a time.

use super::convention::{Codes, Convention, Missing, NEARLY_ZERO};
use super::levels::as_number;
use super::{Field, Kind, LevelIndex, time};

/// A value means a number or, if there is an index, its level's number in that. NaN is missing, or not in the index.
/// Errors are the rest of a sentence that starts with the column's name.
#[derive(Clone, Copy)]
pub struct Meaning<'a> {
    kind: Kind,
    pub(super) index: Option<&'a LevelIndex>,
    convention: &'a Convention,
    /// Whether the values come from an array, which has no names.
    in_array: bool,
}

impl<'a> Meaning<'a> {
    pub fn numbers(kind: Kind) -> Self {
        Self { kind, index: None, convention: Convention::OURS, in_array: false }
    }

    pub fn levels(index: &'a LevelIndex) -> Self {
        Self { index: Some(index), ..Self::numbers(Kind::Category) }
    }

    #[inline]
    pub fn of_field(field: &'a Field, index: Option<&'a LevelIndex>, in_array: bool) -> Self {
        Self { kind: field.kind, index, convention: &field.convention, in_array }
    }

    /// Whether every number means itself.
    pub fn is_literal(&self) -> bool {
        self.index.is_none() && self.convention.missing != Missing::Zero
    }

    /// What an entry that a sparse matrix leaves out means.
    pub fn of_absent(&self) -> f64 {
        self.of_number(if self.convention.missing == Missing::Absent { f64::NAN } else { 0.0 })
    }

    #[inline(always)]
    pub fn of_number(&self, number: f64) -> f64 {
        let is_missing = self.convention.missing == Missing::Zero && number.abs() <= NEARLY_ZERO;
        let number = if is_missing { f64::NAN } else { number };
        let Some(index) = self.index else { return number };
        id_or_nan(match &self.convention.codes {
            Some(Codes::Bare) => index.of_number(number.trunc()),
            Some(Codes::Named(levels)) if self.in_array && !number.is_nan() => {
                levels.get(number as usize).filter(|_| number > -1.0).and_then(|level| index.of_text(level))
            }
            _ => index.of_number(number),
        })
    }

    /// Text that stands for a number or a time is parsed.
    #[inline]
    pub fn of_text(&self, text: &str) -> Result<f64, String> {
        match self.index {
            Some(_) if matches!(self.convention.codes, Some(Codes::Bare)) => {
                Err("must hold the codes that the model was trained on, as numbers: its file does not name the levels"
                    .into())
            }
            Some(index) => Ok(id_or_nan(index.of_text(text))),
            None if self.convention.numbers_alone => Err("must hold plain numbers. If it was an ordered category in \
                training, the model's file does not show that; train with it as categorical_feature"
                .into()),
            None => {
                let number = if self.kind == Kind::Time { time::parse(text) } else { as_number(text) };
                let problem = || format!("must hold {}, but has the text {text:?}", self.wanted());
                number.map(|number| self.of_number(number)).ok_or_else(problem)
            }
        }
    }

    /// Why numbers of some kind have no meaning, if they have none.
    #[inline(always)]
    pub fn objection(&self, given: Kind) -> Option<String> {
        match self.index {
            None if (given == Kind::Time) == (self.kind == Kind::Time) => None,
            None => Some(self.wrong_kind(given)),
            Some(_) if self.in_array && self.convention.codes.is_some() => None,
            Some(index) => {
                index.objection_to_numbers().map(|why| format!("holds {given}s, but {why}; pass them as text"))
            }
        }
    }

    #[cold]
    fn wrong_kind(&self, given: Kind) -> String {
        format!("must hold {}, but holds {given}s", self.wanted())
    }

    fn wanted(&self) -> &'static str {
        if self.kind == Kind::Time { "ISO 8601 dates or times" } else { "numbers" }
    }
}

fn id_or_nan(id: Option<u32>) -> f64 {
    id.map_or(f64::NAN, f64::from)
}
