//! What the text of one cell means.

use hedgerow::table::text::is_code;

pub fn is_missing(text: &str) -> bool {
    text.len() <= 4 && ["", "NA", "N/A", "#N/A", "NaN", "null", "?"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// How a file writes numbers, as far as is known.
#[derive(Clone, Copy)]
pub struct Notation {
    pub decimal: Option<Decimal>,
    /// Files with semicolons mostly come from places where a point separates thousands.
    pub has_semicolons: bool,
}

impl Notation {
    /// Whether a point is a decimal point, whatever else the column holds.
    pub fn has_plain_points(self) -> bool {
        self.decimal.map_or(!self.has_semicolons, |decimal| decimal == Decimal::Point)
    }

    /// A plain number, or NaN for a missing one. Anything else has to be looked at beside the rest of its column.
    #[inline]
    pub fn plain_number(self, text: &str) -> Option<f64> {
        let text = text.trim_ascii();
        let is_doubtful = || match self.decimal {
            None => self.has_semicolons && is_grouped(text, '.'),
            Some(decimal) => decimal == Decimal::Comma && text.contains('.'),
        };
        text.parse().ok().filter(|_| !is_code(text) && !is_doubtful()).or_else(|| is_missing(text).then_some(f64::NAN))
    }

    /// A column's decimal mark: the one given, or else one that some cell has where it cannot separate thousands.
    pub fn decimal_of<'a>(self, cells: impl Iterator<Item = &'a str> + Clone) -> Option<Decimal> {
        let shows = |decimal: Decimal| {
            let (mark, _) = decimal.marks();
            cells.clone().any(|cell| cell.contains(mark) && !is_grouped(cell, mark) && decimal.parse(cell).is_some())
        };
        self.decimal.or_else(|| [Decimal::Point, Decimal::Comma].into_iter().find(|&decimal| shows(decimal)))
    }

    /// A number in a column that shows no decimal mark, if it has only one meaning.
    pub fn unmarked(self, cell: &str) -> Option<f64> {
        cell.parse().ok().filter(|_| !(self.has_semicolons && is_grouped(cell, '.')))
    }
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
    fn marks(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }

    pub fn parse(self, text: &str) -> Option<f64> {
        let (mark, separator) = self.marks();
        let (whole, fraction) = text.split_at(text.find(mark).unwrap_or(text.len()));
        let is_well_formed =
            !fraction.contains(separator) && (!whole.contains(separator) || is_grouped(whole, separator));
        is_well_formed.then(|| text.replace(separator, "").replace(mark, ".").parse().ok())?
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
    let amount = text.trim_start_matches(|c| "$€£¥ (+-−".contains(c)).trim_end_matches(|c| "$€£¥ )%\u{a0}".contains(c));
    let is_address = amount.matches('.').count() > 1 && !amount.contains(',') && !is_grouped(amount, '.');
    !is_address && amount.split([',', '.', '\'', ' ', '\u{a0}', '\u{202f}']).all(is_digits)
}

/// Whether text looks like a number with a unit, such as 39.5 mm.
pub fn is_measure(text: &str) -> bool {
    text.rsplit_once(' ').is_some_and(|(amount, unit)| is_amount(amount) && unit.chars().count() <= 6)
}

/// Whether text looks like a date in a spelling that is not read: 01/02/2024 or 31-Jan-2020.
pub fn is_other_date(text: &str) -> bool {
    const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let is_month =
        |part: &str| part.get(..3).is_some_and(|start| MONTHS.iter().any(|month| start.eq_ignore_ascii_case(month)));
    let digits = |part: &str| {
        if is_digits(part) {
            part.len()
        } else if is_month(part) {
            2
        } else {
            0
        }
    };
    let lengths =
        |parts: &mut dyn Iterator<Item = &str>| parts.filter(|part| !part.is_empty()).map(digits).collect::<Vec<_>>();
    let first_word = lengths(&mut text.split(' ').next().unwrap_or_default().split(['/', '.', '-']));
    let in_words = if text.split(' ').any(is_month) { lengths(&mut text.split([' ', ','])) } else { Vec::new() };
    [first_word, in_words].iter().any(|lengths| matches!(lengths[..], [1 | 2, 1 | 2, 2 | 4] | [4, 1 | 2, 1 | 2]))
}
