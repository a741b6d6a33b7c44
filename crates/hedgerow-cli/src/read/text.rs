//! Decides what kind a column of text is, and converts it.

use hedgerow::Column;
use hedgerow::table::text::{boolean, is_code};
use hedgerow::table::{Interner, Kind};
use rayon::prelude::*;

use super::Reading;
use super::cells::{Decimal, Notation, Sign, is_amount, is_digits, is_grouped, is_measure, is_missing, is_placeholder};
use super::dates::{self, Order};
use super::records::unquote;

/// With more different cells than this, a column is not found in cache when its turn comes again.
const CACHED_CELLS: usize = 500;

/// Different cells are interpreted on several threads, at least this many on each.
const CELLS_A_TASK: usize = 1 << 16;

/// A cell that is at fault, and the rest of the sentence.
pub struct Fault {
    pub row: usize,
    pub problem: String,
}

/// A column of text: its different cells, and which of them each row has.
#[derive(Default)]
pub struct Text {
    known: Interner<'static>,
    cells: Vec<Box<str>>,
    codes: Vec<u32>,
}

impl Text {
    pub fn with_capacity(rows: usize) -> Self {
        Self { codes: Vec::with_capacity(rows), ..Self::default() }
    }

    #[inline(always)]
    fn code_of(&mut self, cell: impl AsRef<str> + Into<Box<str>>) -> u32 {
        let code = self.known.intern(cell.as_ref(), self.cells.len() as u32, || cell.as_ref().to_owned().into());
        if code as usize == self.cells.len() {
            self.cells.push(cell.into());
        }
        code
    }

    /// Appends cells, which may have quotes.
    pub fn extend<'a>(&mut self, cells: impl ExactSizeIterator<Item = &'a str> + Clone) {
        if self.cells.len() > CACHED_CELLS {
            cells.clone().for_each(|cell| self.known.prefetch(cell));
        }
        let mut codes = std::mem::take(&mut self.codes);
        codes.extend(cells.map(|cell| self.code_of(unquote(cell))));
        self.codes = codes;
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.codes[..]) + self.cells.iter().map(|cell| 2 * cell.len() + 64).sum::<usize>()
    }

    pub fn join(pieces: Vec<Self>) -> Self {
        let (rows, mut pieces) = (pieces.iter().map(|piece| piece.codes.len()).sum::<usize>(), pieces.into_iter());
        let mut all = pieces.next().unwrap_or_default();
        all.codes.reserve_exact(rows - all.codes.len());
        for Self { cells, codes, .. } in pieces {
            let renumbered: Vec<u32> = cells.into_iter().map(|cell| all.code_of(cell)).collect();
            all.codes.extend(codes.into_iter().map(|code| renumbered[code as usize]));
        }
        all
    }

    pub fn interpret(self, reading: &Reading, notation: Notation) -> Result<(Column<'static>, Option<Sign>), Fault> {
        match reading {
            Reading::As(kind) => self.parse(*kind, notation),
            Reading::Text(known) => Ok((self.into_categories(|cell| known.contains(cell)), None)),
            Reading::Inferred => match self.infer() {
                Kind::Category => self.check_last_row().map(|()| (self.into_categories(|_| false), None)),
                kind => self.interpret(&Reading::Like(kind), notation),
            },
            Reading::Like(kind) => self.parse(*kind, notation).map_err(|Fault { row, problem }| {
                let remedy = "Mend the cell, or delete the row if it is a total. \
                              If the column is text, name it in --categorical-features or --ignore";
                Fault { row, problem: format!("{problem}. {remedy}") }
            }),
        }
    }

    /// A row of totals would be learned from as if it were one more, and a huge one.
    fn check_last_row(&self) -> Result<(), Fault> {
        let Some((last, earlier)) = self.codes.split_last() else { return Ok(()) };
        let cell = self.cells[*last as usize].trim();
        let is_total =
            ["total", "totals", "grand total"].iter().any(|word| cell.trim_end_matches(':').eq_ignore_ascii_case(word));
        let problem = format!(
            "has {cell:?}, which seems to be a row of totals. Delete it, or name the column in --categorical-features"
        );
        if is_total && !earlier.contains(last) { Err(Fault { row: earlier.len(), problem }) } else { Ok(()) }
    }

    /// The kind that nearly all cells have. The stray ones are then errors: one typing slip must not quietly turn
    /// a column of amounts into categories.
    fn infer(&self) -> Kind {
        let mut counts = vec![0; self.cells.len()];
        self.codes.iter().for_each(|&code| counts[code as usize] += 1);
        let present: Vec<(&str, usize)> =
            self.cells.iter().map(|cell| cell.trim()).zip(counts).filter(|(cell, _)| !is_missing(cell)).collect();
        let rows = |cells: &[&(&str, usize)]| cells.iter().map(|(_, count)| count).sum::<usize>();
        let nearly_all = |passes: &(dyn Fn(&str) -> bool + Sync)| {
            let (usual, stray): (Vec<_>, Vec<_>) =
                present.par_iter().with_min_len(CELLS_A_TASK).partition(|(cell, _)| passes(cell));
            rows(&stray) * 9 <= rows(&usual)
                || stray.len() * 10 <= usual.len()
                || (usual.len() > 2 && (rows(&stray) == 1 || stray.iter().all(|(cell, _)| is_placeholder(cell))))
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
        } else if nearly_all(&dates::is_shaped_so) {
            Kind::Time
        } else if nearly_all(&is_number) {
            Kind::Number
        } else {
            Kind::Category
        }
    }

    fn parse(&self, kind: Kind, notation: Notation) -> Result<(Column<'static>, Option<Sign>), Fault> {
        let cells = self.cells.iter().map(|cell| cell.trim());
        let (decimal, order) = match kind {
            Kind::Time => (None, notation.dates.or_else(|| Order::shown_by(cells))),
            _ => (notation.decimal_of(cells), None),
        };
        let value = |cell: &str| match kind {
            _ if is_missing(cell) => Some(f64::NAN),
            Kind::Time => dates::parse(cell, order),
            _ => {
                decimal.map_or_else(|| notation.unmarked(cell), |decimal| decimal.parse(cell)).or_else(|| boolean(cell))
            }
        };
        let by_code: Vec<Option<f64>> =
            self.cells.par_iter().with_min_len(CELLS_A_TASK).map(|cell| value(cell.trim())).collect();
        let fault = |row: usize| {
            let cell = self.cells[self.codes[row] as usize].trim();
            let why = match kind {
                Kind::Time if order.is_none() && dates::is_ambiguous(cell) => {
                    "may have the day or the month first: say --dates day-first or --dates month-first"
                }
                Kind::Time if order == Some(Order::DayFirst) => "is not a date with the day first",
                Kind::Time if order == Some(Order::MonthFirst) => "is not a date with the month first",
                Kind::Time => "is not a date or a time, such as 2024-01-31 or 2024-01-31 13:45:00",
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
        let is_assumed = decimal.is_none() && self.cells.iter().any(|cell| is_grouped(cell.trim(), '.'));
        let sign =
            if decimal == Some(Decimal::Comma) { Some(Sign::Comma) } else { is_assumed.then_some(Sign::AssumedPoint) };
        Ok(match kind {
            Kind::Time => (Column::times(values), None),
            Kind::Boolean => (Column::booleans(values), None),
            _ => (Column::numbers(values), sign),
        })
    }

    fn into_categories(mut self, is_known: impl Fn(&str) -> bool) -> Column<'static> {
        let is_bare =
            |cell: &str| [cell.bytes().next(), cell.bytes().next_back()].iter().flatten().all(u8::is_ascii_graphic);
        let levels: Vec<&str> = self
            .cells
            .iter()
            .map(|cell| if is_bare(cell) || is_known(cell) { &cell[..] } else { cell.trim() })
            .collect();
        let missing: Vec<bool> = levels.iter().map(|level| is_missing(level) && !is_known(level)).collect();
        if missing.contains(&true) {
            self.codes.iter_mut().for_each(|code| *code = if missing[*code as usize] { u32::MAX } else { *code });
        }
        Column::categories(self.codes, levels)
    }
}
