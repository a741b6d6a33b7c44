//! One chunk's cells of one column of delimited text, and joining such pieces into a column.
//!
//! Plain numbers and ISO times are converted as they are met. Any other column is kept as text, and judged as a whole.

use std::ops::{BitOr, Range};

use hedgerow::Column;
use hedgerow::table::text::is_code;
use hedgerow::table::{Chunks, Kind, time};

use super::Reading;
use super::cells::{Decimal, Notation, Sign, is_grouped, is_missing};
use super::decimal::short_decimal;
use super::records::unquote;
pub use super::text::Fault;
use super::text::Text;

/// What a column is taken for, until a cell shows otherwise.
#[derive(Clone, Copy)]
pub enum Guess {
    /// With whether it could be of times instead.
    Numbers(bool),
    Times,
    Text,
}

impl Guess {
    pub fn first(reading: &Reading) -> Self {
        match reading {
            Reading::Inferred => Self::Numbers(true),
            Reading::As(Kind::Number) | Reading::Like(Kind::Number) => Self::Numbers(false),
            Reading::As(Kind::Time) | Reading::Like(Kind::Time) => Self::Times,
            _ => Self::Text,
        }
    }

    pub fn next(self) -> Self {
        if matches!(self, Self::Numbers(true)) { Self::Times } else { Self::Text }
    }
}

pub enum Piece {
    Numbers(Vec<f64>, Marks),
    Times(Vec<f64>),
    Text(Box<Text>),
    /// It is not what it was taken for.
    Other,
}

/// For the point and the comma: whether some number has it, and whether one has it where it cannot separate thousands.
#[derive(Clone, Copy, Default)]
pub struct Marks(u8);

impl Marks {
    #[inline(always)]
    fn of(decimal: Decimal, is_there: bool, is_sure: bool) -> Self {
        Self((u8::from(is_there) | u8::from(is_there & is_sure) << 1) << (2 * decimal as u8))
    }

    fn has(self, decimal: Decimal, is_sure: bool) -> bool {
        self.0 & Self::of(decimal, true, is_sure).0 == Self::of(decimal, true, is_sure).0
    }

    fn sign(self) -> Option<Sign> {
        let is_assumed = self.has(Decimal::Point, false) && !self.has(Decimal::Point, true);
        if self.has(Decimal::Comma, false) { Some(Sign::Comma) } else { is_assumed.then_some(Sign::AssumedPoint) }
    }

    /// Whether it was right to take each mark for a decimal one.
    fn are_decimal(self, notation: Notation) -> bool {
        let is_decimal = |decimal| notation.decimal.map_or(self.has(decimal, true), |given| given == decimal);
        match (self.has(Decimal::Point, false), self.has(Decimal::Comma, false)) {
            (true, true) => false,
            (true, false) => is_decimal(Decimal::Point) || notation.has_plain_points(),
            (false, true) => is_decimal(Decimal::Comma),
            (false, false) => true,
        }
    }
}

impl BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A number with at most one mark, or NaN for a missing one. It is kept out of line, so that the loop over short decimals
/// stays small.
#[inline(never)]
fn any_number(cell: &str) -> Option<(f64, Marks)> {
    let cell = unquote(cell);
    let text = cell.trim_ascii();
    let marks = |decimal, mark| Marks::of(decimal, text.contains(mark), text.len() > 8 || !is_grouped(text, mark));
    match text.parse() {
        Ok(number) => (!is_code(text)).then(|| (number, marks(Decimal::Point, '.'))),
        Err(_) if is_missing(text) => Some((f64::NAN, Marks::default())),
        Err(_) => text.replace(',', ".").parse().ok().map(|number| (number, marks(Decimal::Comma, ','))),
    }
}

/// Appends numbers, with a quick way for the mark that they most likely have. Returns their marks if they all are numbers.
#[inline(always)]
fn extend_numbers(
    numbers: &mut Vec<f64>,
    text: &str,
    cells: impl Iterator<Item = Range<usize>>,
    likely: Decimal,
) -> Option<Marks> {
    let (mut all_marks, mut all_numbers) = (Marks::default(), true);
    numbers.extend(cells.map(|cell| {
        let short = short_decimal(text.as_bytes(), cell.clone(), likely.marks().0 as u8);
        let short = short.map(|(number, decimals)| {
            (number, Marks::of(likely, decimals > 0, (decimals != 3) | !(1.0..1000.0).contains(&number.abs())))
        });
        let (number, marks) = short.or_else(|| any_number(&text[cell])).unwrap_or_else(|| {
            all_numbers = false;
            Default::default()
        });
        all_marks = all_marks | marks;
        number
    }));
    all_numbers.then_some(all_marks)
}

impl Piece {
    /// With room for about so many rows.
    pub fn new(guess: Guess, rows: usize) -> Self {
        match guess {
            Guess::Numbers(_) => Self::Numbers(Vec::with_capacity(rows), Marks::default()),
            Guess::Times => Self::Times(Vec::with_capacity(rows)),
            Guess::Text => Self::Text(Text::with_capacity(rows).into()),
        }
    }

    /// About the memory that it will have taken once it is part of a column.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Numbers(values, _) | Self::Times(values) => size_of_val(&values[..]),
            Self::Text(text) => 2 * text.bytes(),
            Self::Other => 0,
        }
    }

    /// Appends the cells at some places in a text.
    pub fn extend(
        &mut self,
        text: &str,
        mut cells: impl ExactSizeIterator<Item = Range<usize>> + Clone,
        notation: Notation,
    ) {
        let fits = match self {
            Self::Numbers(numbers, marks) => {
                let more = match marks.has(Decimal::Point, false)
                    || (notation.has_plain_points() && !marks.has(Decimal::Comma, false))
                {
                    true => extend_numbers(numbers, text, cells, Decimal::Point),
                    false => extend_numbers(numbers, text, cells, Decimal::Comma),
                };
                more.map(|more| *marks = *marks | more)
            }
            Self::Times(seconds) => cells.try_for_each(|cell| {
                let cell = unquote(&text[cell]);
                time::parse(cell.trim_ascii())
                    .or_else(|| is_missing(cell.trim_ascii()).then_some(f64::NAN))
                    .map(|time| seconds.push(time))
            }),
            Self::Text(column) => return column.extend(cells.map(|cell| &text[cell])),
            Self::Other => return,
        };
        if fits.is_none() {
            *self = Self::Other;
        }
    }
}

/// `None` if some piece is not what it was taken for.
fn marks_of(pieces: &[Piece]) -> Option<Marks> {
    pieces.iter().try_fold(Marks::default(), |all, piece| match piece {
        Piece::Numbers(_, marks) => Some(all | *marks),
        Piece::Times(_) | Piece::Text(_) => Some(all),
        Piece::Other => None,
    })
}

/// Whether a column is what its pieces were taken for.
pub fn agree(pieces: &[Piece], notation: Notation) -> bool {
    marks_of(pieces).is_some_and(|marks| marks.are_decimal(notation))
}

/// The column that some pieces make, if they [`agree`], and what it says of the decimal mark.
pub fn join(
    pieces: Vec<Piece>,
    reading: &Reading,
    notation: Notation,
) -> Result<(Column<'static>, Option<Sign>), Fault> {
    let make = match pieces.first() {
        Some(Piece::Numbers(..)) => |chunks: Chunks<Vec<f64>>| Column::numbers(chunks),
        Some(Piece::Times(_)) => |chunks: Chunks<Vec<f64>>| Column::times(chunks),
        _ => {
            let texts =
                pieces.into_iter().filter_map(|piece| if let Piece::Text(text) = piece { Some(*text) } else { None });
            return Text::join(texts.collect()).interpret(reading, notation);
        }
    };
    // Numbers stay where they were parsed, since fresh memory to join them in would cost as much again.
    let sign = marks_of(&pieces).and_then(Marks::sign);
    let values = |piece| if let Piece::Numbers(values, _) | Piece::Times(values) = piece { Some(values) } else { None };
    Ok((make(pieces.into_iter().filter_map(values).collect()), sign))
}
