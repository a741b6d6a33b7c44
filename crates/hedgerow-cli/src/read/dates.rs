//! Dates and times as people and spreadsheets spell them. Each is put into ISO 8601, which the library reads.

use hedgerow::table::time;

use super::cells::is_digits;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A year of two digits is from this one on, as in POSIX.
const FIRST_SHORT_YEAR: u32 = 1969;

/// What comes first in a date of numbers that ends in its year.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Order {
    /// 31/01/2024
    DayFirst,
    /// 01/31/2024
    MonthFirst,
}

impl Order {
    /// The order of the first cell that can be read in only one.
    pub fn shown_by<'a>(mut cells: impl Iterator<Item = &'a str>) -> Option<Self> {
        cells.find_map(|cell| match readings(cell) {
            [Some(_), None] => Some(Self::DayFirst),
            [None, Some(_)] => Some(Self::MonthFirst),
            _ => None,
        })
    }
}

fn read(text: &str, order: Order) -> Option<f64> {
    time::parse(text).or_else(|| time::parse(&iso(text, order)?))
}

/// What text means with the day first, and with the month first. Where dates have points, the day is always first.
fn readings(text: &str) -> [Option<f64>; 2] {
    let has_points = text.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('.');
    [Order::DayFirst, if has_points { Order::DayFirst } else { Order::MonthFirst }].map(|order| read(text, order))
}

/// The seconds that text stands for. Without an order, it must mean the same in both.
pub fn parse(text: &str, order: Option<Order>) -> Option<f64> {
    match order {
        Some(order) => read(text, order),
        None => Some(readings(text)).filter(|[a, b]| a == b)?[0],
    }
}

/// Whether text is one date or another, depending on the order.
pub fn is_ambiguous(text: &str) -> bool {
    matches!(readings(text), [Some(a), Some(b)] if a != b)
}

/// Whether text has the shape of a date or time, although it may be the 30th of February.
pub fn is_shaped_so(text: &str) -> bool {
    time::parse(text).is_some()
        || iso(text, Order::DayFirst).is_some_and(|iso| iso.contains('-') || time::parse(&iso).is_some())
}

/// The position of the name that a word is, or is short for.
fn among(names: &[&str], word: &str) -> Option<u32> {
    let starts =
        |name: &&str| word.len() >= 3 && name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    names.iter().position(starts).map(|at| at as u32)
}

fn iso(text: &str, order: Order) -> Option<String> {
    let Some(colon) = text.find(':') else { return date(text, order) };
    let (day, time) = text.split_at(text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    if day.is_empty() {
        clock(time)
    } else {
        Some(format!("{} {}", date(day.strip_suffix([' ', 'T'])?, order)?, clock(time)?))
    }
}

fn date(text: &str, order: Order) -> Option<String> {
    let parts = text.split(['/', '.', '-', ' ', ',']).filter(|part| !part.is_empty());
    let parts: Vec<&str> = parts.skip_while(|word| among(&WEEKDAYS, word).is_some()).take(4).collect();
    let &[first, second, third] = &parts[..] else { return None };
    let is_month = |word| among(&MONTHS, word).is_some();
    let (year, month, day) = match order {
        _ if !is_month(first) && !is_month(second) && text.trim_end_matches(',').contains([' ', ',']) => return None,
        _ if is_month(first) => (third, first, second),
        _ if first.len() == 4 => (first, second, third),
        _ if is_month(second) => (third, second, first),
        // 1.2.10 is a version.
        _ if text.contains('.') && third.len() < 4 && text.len() < 8 => return None,
        Order::MonthFirst => (third, first, second),
        Order::DayFirst => (third, second, first),
    };
    let number =
        |digits: &str, most: usize| digits.parse::<u32>().ok().filter(|_| is_digits(digits) && digits.len() <= most);
    let year = match (number(year, 4)?, year.len()) {
        (year, 4) => year,
        (year, 2) => FIRST_SHORT_YEAR + (year + 2000 - FIRST_SHORT_YEAR) % 100,
        _ => return None,
    };
    let day = ["st", "nd", "rd", "th"].iter().find_map(|ending| day.strip_suffix(ending)).unwrap_or(day);
    Some(format!(
        "{year:04}-{:02}-{:02}",
        among(&MONTHS, month).map(|at| at + 1).or_else(|| number(month, 2))?,
        number(day, 2)?
    ))
}

fn clock(text: &str) -> Option<String> {
    let (hour, rest) = text.split_once(':')?;
    let (hour, rest) = (hour.parse::<u32>().ok()?, rest.to_ascii_uppercase().replace(" GMT", "Z").replace(',', "."));
    let rest = if matches!(rest.as_bytes(), [.., b'+' | b'-', _, _]) { rest + ":00" } else { rest };
    Some(match (rest.strip_suffix("AM"), rest.strip_suffix("PM")) {
        (Some(rest), _) if hour <= 12 => format!("{:02}:{}", hour % 12, rest.trim_end()),
        (_, Some(rest)) if hour <= 12 => format!("{:02}:{}", hour % 12 + 12, rest.trim_end()),
        _ => format!("{hour:02}:{rest}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_is_its_iso_date() {
        let days = [
            "2024/1/31",
            "2024.01.31",
            "31/01/2024",
            "1/31/24",
            "31-01-2024",
            "31.1.2024",
            "31.01.24",
            "31-Jan-24",
            "31 January 2024",
            "Jan. 31st, 2024",
            "Wednesday, January 31, 2024",
            "2024-JAN-31",
        ];
        for day in days {
            for (clock, iso) in
                [("", ""), (" 0:05", " 00:05"), (" 12:05:09 AM", " 00:05:09"), (", 1:45\u{202f}pm", " 13:45")]
            {
                let text = format!("{day}{clock}");
                let read = parse(&text, Order::shown_by([&text[..]].into_iter()));
                assert_eq!(read, Some(time::parse(&format!("2024-01-31{iso}")).unwrap()), "{text}");
            }
        }
        assert_eq!(parse("31/12/69", Some(Order::DayFirst)), Some(-86_400.0));
        assert_eq!(parse("01.02.1970", Some(Order::MonthFirst)), Some(86_400.0));
        for text in ["1970-01-01 01:00:00+01", "Thu, 01 Jan 1970 00:00:00 GMT", "1970-01-01 00:00:00,000"] {
            assert_eq!(parse(text, None), Some(0.0), "{text}");
        }
        assert_eq!(parse("12:30 PM", None), Some(45_000.0));
    }

    #[test]
    fn nothing_is_guessed() {
        assert!(is_ambiguous("01/02/2024") && parse("01/02/2024", None).is_none());
        assert_eq!(parse("02/02/1970", None), Some(32.0 * 86_400.0));
        assert_eq!(parse("01/31/2024", Some(Order::DayFirst)), None);
        assert!(is_shaped_so("30/02/2024") && readings("30/02/2024") == [None; 2]);
        for text in [
            "1.2.10",
            "1 2 2024",
            "1,234,56",
            "10.0.0.1",
            "12-345-678",
            "Mary 1 2024",
            "3:2:1:0",
            "a:b",
            "May",
            "16:90",
        ] {
            assert!(!is_shaped_so(text), "{text}");
        }
    }
}
