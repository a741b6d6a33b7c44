//! What the text of one cell means.

use super::dates::Order;

/// These separate thousands, whatever the decimal mark.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

pub fn is_missing(text: &str) -> bool {
    const WORDS: [&str; 7] = ["", "NA", "N/A", "#N/A", "NaN", "null", "?"];
    text.len() <= 4
        && (WORDS.iter().any(|word| text.eq_ignore_ascii_case(word)) || ["<NA>", "NaT", "\\N"].contains(&text))
}

/// Whether text may stand where a value is lacking, or else be a level: a dash, `None`, or a spreadsheet's error.
pub fn is_placeholder(text: &str) -> bool {
    let is_error = text.starts_with('#') && text.ends_with(['!', '?']);
    is_error
        || !text.contains(char::is_alphanumeric)
        || ["none", "n.a.", "missing"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// How a file writes numbers and dates, as far as is known.
#[derive(Clone, Copy)]
pub struct Notation {
    pub decimal: Option<Decimal>,
    /// Files with semicolons mostly come from places where a point separates thousands.
    pub doubts_points: bool,
    pub dates: Option<Order>,
}

impl Notation {
    /// Whether a point is a decimal point, whatever else the column holds.
    pub fn has_plain_points(self) -> bool {
        self.decimal.map_or(!self.doubts_points, |decimal| decimal == Decimal::Point)
    }

    /// A column's decimal mark: the one given, or else one that some cell shows, by having it where it cannot separate
    /// thousands or by having the other twice.
    pub fn decimal_of<'a>(self, cells: impl Iterator<Item = &'a str> + Clone) -> Option<Decimal> {
        let shown = |shows: fn(Decimal, &str) -> bool| {
            [Decimal::Point, Decimal::Comma].into_iter().find(|&decimal| cells.clone().any(|cell| shows(decimal, cell)))
        };
        self.decimal.or_else(|| shown(Decimal::is_marked_in)).or_else(|| shown(Decimal::is_implied_by))
    }

    /// A number in a column that shows no decimal mark, if it has only one meaning.
    pub fn unmarked(self, cell: &str) -> Option<f64> {
        Decimal::Point.parse(cell).filter(|_| !(cell.contains(',') || (self.doubts_points && is_grouped(cell, '.'))))
    }
}

/// What a column of numbers says of its file's decimal mark.
#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Comma,
    /// It has only numbers such as 1.234, whose points were taken for decimal ones.
    AssumedPoint,
}

/// What separates a number's whole part from its fraction.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Decimal {
    /// As in 1,234.5
    Point,
    /// As in 1.234,5
    Comma,
}

impl Decimal {
    /// The decimal mark, and the one that then separates thousands.
    #[inline(always)]
    pub fn marks(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }

    /// Whether a number has this mark where it cannot separate thousands.
    fn is_marked_in(self, text: &str) -> bool {
        let (mark, _) = self.marks();
        text.contains(mark) && !is_grouped(text, mark) && self.parse(text).is_some()
    }

    fn is_implied_by(self, text: &str) -> bool {
        let (_, separator) = self.marks();
        text.matches(separator).count() > 1 && is_grouped(text, separator)
    }

    pub fn parse(self, text: &str) -> Option<f64> {
        let ((mark, usual), text) = (self.marks(), text.replace('−', "-"));
        let (whole, fraction) = text.split_once(mark).unwrap_or((&text, ""));
        let whole = match whole.chars().find(|c| *c == usual || SPACERS.contains(c)) {
            Some(separator) => is_grouped(whole, separator).then(|| whole.replace(separator, ""))?,
            None => whole.to_owned(),
        };
        if text.contains(mark) { format!("{whole}.{fraction}") } else { whole }.parse().ok()
    }
}

/// Whether text is a whole number with its thousands separated, as 1,234 may be.
pub fn is_grouped(text: &str, separator: char) -> bool {
    let Some((first, rest)) = text.trim_start_matches(['-', '+']).split_once(separator) else { return false };
    is_digits(first)
        && first.len() <= 3
        && !first.starts_with('0')
        && rest.split(separator).all(|group| group.len() == 3 && is_digits(group))
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether text looks like a number in some dress: 1,234 or $5 or 12%.
pub fn is_amount(text: &str) -> bool {
    let amount =
        text.trim_start_matches(|c| "$€£¥₹₩₽₺ (+-−".contains(c)).trim_end_matches(|c| "$€£¥₹₩₽₺ )%\u{a0}".contains(c));
    let is_address = amount.matches('.').count() > 1 && !amount.contains(',') && !is_grouped(amount, '.');
    !is_address && amount.split(|c| matches!(c, ',' | '.') || SPACERS.contains(&c)).all(is_digits)
}

/// Whether text looks like a number with a unit, such as 39.5 mm.
pub fn is_measure(text: &str) -> bool {
    text.rsplit_once(' ').is_some_and(|(amount, unit)| is_amount(amount) && unit.chars().count() <= 6)
}
