//! What the text of a cell means, and so what kind a column of text is.

use hedgerow::Column;
use hedgerow::table::{Kind, time};

use super::Reading;

/// A cell that is at fault, and the rest of the sentence.
pub struct Fault {
    pub row: usize,
    pub problem: String,
}

fn is_missing(text: &str) -> bool {
    text.len() <= 4 && ["", "NA", "N/A", "#N/A", "NaN", "null", "?"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Digits after a leading zero make a code, such as a postcode, which must keep its zeros.
fn is_code(text: &str) -> bool {
    text.len() > 1 && text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A plain number, or NaN for a missing one. Anything else has to be looked at beside the rest of its column.
#[inline]
pub fn plain_number(text: &str) -> Option<f64> {
    let text = text.trim_ascii();
    text.parse().ok().filter(|_| !is_code(text)).or_else(|| is_missing(text).then_some(f64::NAN))
}

fn boolean(text: &str) -> Option<f64> {
    ["false", "true"].iter().position(|word| text.eq_ignore_ascii_case(word)).map(|truth| truth as f64)
}

/// Whether a comma can only be a decimal point: it could not be separating thousands.
fn has_decimal_comma(text: &str) -> bool {
    let Some((whole, fraction)) = text.trim_start_matches(['-', '+']).split_once(',') else { return false };
    text.replace(',', ".").parse::<f64>().is_ok() && (fraction.len() != 3 || whole.len() > 3 || whole.starts_with('0'))
}

/// Whether text looks like a number or a date in some dress that is not read: 1,234 or $5 or 01/02/2024.
fn is_dressed_up(text: &str) -> bool {
    let amount = text.trim_matches(|c| "$€£¥% ()+-−\u{a0}".contains(c));
    let date: Vec<_> = text.split([' ', 'T']).next().unwrap_or_default().split(['/', '.', '-']).collect();
    let digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_date = date.iter().all(|part| digits(part))
        && matches!(
            date.iter().map(|part| part.len()).collect::<Vec<_>>()[..],
            [1 | 2, 1 | 2, 2 | 4] | [4, 1 | 2, 1 | 2]
        );
    is_date
        || (amount.matches('.').count() < 2 || amount.contains(','))
            && amount.split([',', '.', '\'', ' ', '\u{a0}', '\u{202f}']).all(digits)
}

/// A column of text: its different cells, and which of them each row has.
#[derive(Default)]
pub struct Text {
    pub cells: Vec<String>,
    pub codes: Vec<u32>,
}

impl Text {
    pub fn interpret(self, reading: &Reading) -> Result<Column<'static>, Fault> {
        match reading {
            Reading::As(kind) => self.parse(*kind),
            Reading::Text(known) => Ok(self.into_categories(|cell| known.contains(cell))),
            Reading::Inferred => match self.infer() {
                Kind::Category => Ok(self.into_categories(|_| false)),
                kind => self.parse(kind).map_err(|Fault { row, problem }| {
                    let remedy = "correct it, or name the column in --categorical-features or --ignore";
                    Fault { row, problem: format!("{problem}; {remedy}") }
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
        let nearly_all = |passes: &dyn Fn(&str) -> bool| {
            let (usual, stray): (Vec<&(&str, usize)>, Vec<_>) = present.iter().partition(|(cell, _)| passes(cell));
            let rows = |cells: &[&(&str, usize)]| cells.iter().map(|(_, count)| count).sum::<usize>();
            rows(&stray) * 9 <= rows(&usual) || stray.len() * 10 <= usual.len() && stray.len() <= 2
        };
        if present.is_empty() {
            Kind::Number
        } else if present.iter().all(|(cell, _)| boolean(cell).is_some()) {
            Kind::Boolean
        } else if present.iter().any(|(cell, _)| is_code(cell)) {
            Kind::Category
        } else if nearly_all(&|cell| time::parse(cell).is_some()) {
            Kind::Time
        } else if nearly_all(&|cell| cell.parse::<f64>().is_ok() || is_dressed_up(cell)) {
            Kind::Number
        } else {
            Kind::Category
        }
    }

    fn parse(&self, kind: Kind) -> Result<Column<'static>, Fault> {
        let cells = || self.cells.iter().map(|cell| cell.trim());
        let decimal_comma = cells().any(has_decimal_comma) && !cells().any(|cell| cell.contains('.'));
        let value = |cell: &str| match kind {
            _ if is_missing(cell) => Some(f64::NAN),
            Kind::Time => time::parse(cell),
            _ if decimal_comma => cell.replace(',', ".").parse().ok(),
            _ => cell.parse().ok().or_else(|| boolean(cell)),
        };
        let by_code: Vec<Option<f64>> = cells().map(value).collect();
        let fault = |row: usize| {
            let cell = self.cells[self.codes[row] as usize].trim();
            let expected = match kind {
                Kind::Time => "a date or time like 2024-01-31 or 2024-01-31 13:45:00",
                Kind::Boolean => "true or false",
                _ if is_dressed_up(cell) => "a number like 1234.5 or a date like 2024-01-31",
                _ => "a number",
            };
            Fault { row, problem: format!("has {cell:?}, which is not {expected}") }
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
