//! One chunk's cells of one column of delimited text, and joining such pieces into a column.

use std::ops::Range;

use super::cells::Notation;
use super::decimal::short_decimal;
use super::records::unquote;
use super::text::Text;

pub enum Piece<'a> {
    Numbers(Vec<f64>),
    Text(Text<'a>),
    /// It began as numbers and then had something else, so it must be read again as text.
    Mixed,
}

pub enum Joined<'a> {
    Numbers(Vec<f64>),
    Text(Text<'a>),
}

/// Kept out of line, so that the loop over short decimals stays small.
#[inline(never)]
fn any_number(cell: &str, notation: Notation) -> Option<f64> {
    notation.plain_number(&unquote(cell))
}

impl<'a> Piece<'a> {
    pub fn new(is_text: bool) -> Self {
        if is_text { Self::Text(Text::default()) } else { Self::Numbers(Vec::new()) }
    }

    /// Appends the cells at some places in a text.
    pub fn extend(
        &mut self,
        text: &'a str,
        cells: impl ExactSizeIterator<Item = Range<usize>> + Clone,
        notation: Notation,
    ) {
        match self {
            Self::Numbers(numbers) => {
                let (mut all_numbers, has_plain_points) = (true, notation.has_plain_points());
                numbers.extend(cells.map(|cell| {
                    let short = if has_plain_points { short_decimal(text.as_bytes(), cell.clone()) } else { None };
                    short.or_else(|| any_number(&text[cell], notation)).unwrap_or_else(|| {
                        all_numbers = false;
                        f64::NAN
                    })
                }));
                if !all_numbers {
                    *self = Self::Mixed;
                }
            }
            Self::Text(column) => column.extend(cells.map(|cell| &text[cell])),
            Self::Mixed => {}
        }
    }

    /// The pieces must all be numbers, or all text.
    pub fn join(pieces: Vec<Self>) -> Joined<'a> {
        let joined = pieces.into_iter().reduce(|mut all, piece| {
            match (&mut all, piece) {
                (Self::Numbers(all), Self::Numbers(piece)) => all.extend(piece),
                (Self::Text(all), Self::Text(piece)) => all.append(piece),
                _ => unreachable!("a mixed column is read again as text"),
            }
            all
        });
        match joined {
            Some(Self::Numbers(numbers)) => Joined::Numbers(numbers),
            Some(Self::Text(text)) => Joined::Text(text),
            _ => Joined::Text(Text::default()),
        }
    }
}
