//! Decides what kind a column of text is, and converts it.

use hedgerow::Column;
use hedgerow::table::text::{boolean, is_code};
use hedgerow::table::{Kind, time};

use super::Reading;
use super::cells::{Notation, is_amount, is_digits, is_grouped, is_measure, is_missing, is_other_date};

/// A cell that is at fault, and the rest of the sentence.
pub struct Fault {
    pub row: usize,
    pub problem: String,
}

/// A column of text: its different cells, and which of them each row has.
#[derive(Default)]
pub struct Text {
    pub cells: Vec<String>,
    pub codes: Vec<u32>,
}

impl Text {
    pub fn interpret(self, reading: &Reading, notation: Notation) -> Result<Column<'static>, Fault> {
        match reading {
            Reading::As(kind) => self.parse(*kind, notation),
            Reading::Text(known) => Ok(self.into_categories(|cell| known.contains(cell))),
            Reading::Inferred => match self.infer() {
                Kind::Category => Ok(self.into_categories(|_| false)),
                kind => self.parse(kind, notation).map_err(|Fault { row, problem }| {
                    let remedy = "If the column is text, name it in --categorical-features or --ignore";
                    Fault { row, problem: format!("{problem}. {remedy}") }
                }),
            },
        }
    }

    /// The kind that nearly all cells have. The stray ones are then errors: one typing slip must not quietly turn
    /// a column of amounts into categories.
    fn infer(&self) -> Kind {
        let mut counts = vec![0; self.cells.len()];
        self.codes.iter().for_each(|&code| counts[code as usize] += 1);
        let present: Vec<(&str, usize)> =
            self.cells.iter().map(|cell| cell.trim()).zip(counts).filter(|(cell, _)| !is_missing(cell)).collect();
        let rows = |cells: &[&(&str, usize)]| cells.iter().map(|(_, count)| count).sum::<usize>();
        let nearly_all = |passes: &dyn Fn(&str) -> bool| {
            let (usual, stray): (Vec<_>, Vec<_>) = present.iter().partition(|(cell, _)| passes(cell));
            rows(&stray) * 9 <= rows(&usual) || stray.len() * 10 <= usual.len()
        };
        // Codes are all of one length, or often start with a zero. One padded number makes no column of codes.
        let (codes, others): (Vec<&(&str, usize)>, Vec<_>) = present.iter().partition(|(cell, _)| is_code(cell));
        let are_codes = codes.first().is_some_and(|(code, _)| {
            rows(&codes) * 19 >= rows(&others)
                || others.iter().all(|(cell, _)| cell.len() == code.len() && is_digits(cell))
        });
        // A few different measures, such as "36 months" and "60 months", do well enough as categories.
        let is_number =
            |cell: &str| cell.parse::<f64>().is_ok() || is_amount(cell) || (present.len() > 20 && is_measure(cell));
        if present.is_empty() {
            Kind::Number
        } else if present.iter().all(|(cell, _)| boolean(cell).is_some()) {
            Kind::Boolean
        } else if are_codes {
            Kind::Category
        } else if nearly_all(&|cell| time::parse(cell).is_some() || is_other_date(cell)) {
            Kind::Time
        } else if nearly_all(&is_number) {
            Kind::Number
        } else {
            Kind::Category
        }
    }

    fn parse(&self, kind: Kind, notation: Notation) -> Result<Column<'static>, Fault> {
        let cells = self.cells.iter().map(|cell| cell.trim());
        let decimal = notation.decimal_of(cells.clone());
        let value = |cell: &str| match kind {
            _ if is_missing(cell) => Some(f64::NAN),
            Kind::Time => time::parse(cell),
            _ => {
                decimal.map_or_else(|| notation.unmarked(cell), |decimal| decimal.parse(cell)).or_else(|| boolean(cell))
            }
        };
        let by_code: Vec<Option<f64>> = cells.map(value).collect();
        let fault = |row: usize| {
            let cell = self.cells[self.codes[row] as usize].trim();
            let why = match kind {
                Kind::Time => "is not a date like 2024-01-31, or a time like 2024-01-31 13:45:00",
                Kind::Boolean => "is not true or false",
                _ if decimal.is_none() && (is_grouped(cell, ',') || is_grouped(cell, '.')) => {
                    "may have a decimal mark or a thousands separator: say --decimal point or --decimal comma"
                }
                _ => "is not a number",
            };
            Fault { row, problem: format!("has {cell:?}, which {why}") }
        };
        let values = self.codes.iter().enumerate().map(|(row, &code)| by_code[code as usize].ok_or_else(|| fault(row)));
        let values = values.collect::<Result<Vec<f64>, _>>()?;
        Ok(match kind {
            Kind::Time => Column::times(values),
            Kind::Boolean => Column::booleans(values),
            _ => Column::numbers(values),
        })
    }

    fn into_categories(mut self, is_known: impl Fn(&str) -> bool) -> Column<'static> {
        self.cells.iter_mut().filter(|cell| !is_known(cell)).for_each(|cell| *cell = cell.trim().to_owned());
        let missing: Vec<bool> = self.cells.iter().map(|cell| is_missing(cell) && !is_known(cell)).collect();
        self.codes.iter_mut().filter(|code| missing[**code as usize]).for_each(|code| *code = u32::MAX);
        Column::categories(self.codes, self.cells)
    }
}
