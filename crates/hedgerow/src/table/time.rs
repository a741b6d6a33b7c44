//! Dates and times as seconds, the same whichever unit or spelling they arrive in.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

/// Seconds from a count of ticks. One instant gives one number, whatever the tick.
#[inline]
pub fn seconds(ticks: i64, ticks_per_second: i64) -> f64 {
    ticks.div_euclid(ticks_per_second) as f64 + ticks.rem_euclid(ticks_per_second) as f64 / ticks_per_second as f64
}

/// Reads an ISO 8601 date, a date and time (in UTC unless it gives an offset), or a time of day.
///
/// ```
/// assert_eq!(hedgerow::table::time::parse("1970-01-02 00:00:30+00:00"), Some(86_430.0));
/// assert_eq!(hedgerow::table::time::parse("01/02/2024"), None);
/// ```
pub fn parse(text: &str) -> Option<f64> {
    let with_fraction = |whole: i64, nanoseconds: u32| whole as f64 + seconds(nanoseconds.into(), 1_000_000_000);
    if text.as_bytes().get(4) != Some(&b'-') {
        let time: NaiveTime = text.parse().ok()?;
        return Some(with_fraction(time.num_seconds_from_midnight().into(), time.nanosecond()));
    }
    if let Some(instant) = in_usual_form(text.as_bytes()) {
        return Some(instant.and_utc().timestamp() as f64);
    }
    let (date, rest) = NaiveDate::parse_and_remainder(text, "%Y-%m-%d").ok()?;
    let instant = match rest.strip_prefix(['T', ' ']) {
        None if rest.is_empty() => date.and_time(NaiveTime::MIN).and_utc(),
        None => return None,
        Some(time) => match time.parse() {
            Ok(time) => NaiveDateTime::new(date, time).and_utc(),
            Err(_) => text.parse::<DateTime<chrono::FixedOffset>>().ok()?.to_utc(),
        },
    };
    Some(with_fraction(instant.timestamp(), instant.timestamp_subsec_nanos()))
}

/// A date, perhaps with a time to the second, read by position. That spares interpreting a format for each cell.
#[inline]
fn in_usual_form(text: &[u8]) -> Option<NaiveDateTime> {
    let pair = |at: usize| Some(10 * char::from(text[at]).to_digit(10)? + char::from(text[at + 1]).to_digit(10)?);
    let time = match *text {
        [_, _, _, _, b'-', _, _, b'-', _, _] => NaiveTime::MIN,
        [_, _, _, _, b'-', _, _, b'-', _, _, b' ' | b'T', _, _, b':', _, _, b':', _, _] => {
            NaiveTime::from_hms_opt(pair(11)?, pair(14)?, pair(17)?)?
        }
        _ => return None,
    };
    Some(NaiveDate::from_ymd_opt((100 * pair(0)? + pair(2)?) as i32, pair(5)?, pair(8)?)?.and_time(time))
}

/// The ISO 8601 date, and time unless it is midnight. A number too large to be either is written as it is.
pub fn format(seconds: f64) -> String {
    let instant = DateTime::from_timestamp_micros((seconds * 1e6).round() as i64).map(|instant| instant.naive_utc());
    instant.map_or_else(|| seconds.to_string(), |instant| instant.to_string().trim_end_matches(" 00:00:00").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instant_is_one_number_in_every_unit_and_spelling() {
        let expected = seconds(1_700_000_000_123, 1_000);
        assert_eq!(seconds(1_700_000_000_123_000_000, 1_000_000_000), expected);
        for text in ["2023-11-14T22:13:20.123", "2023-11-14 22:13:20.123Z", "2023-11-14 23:13:20.123+01:00"] {
            assert_eq!(parse(text), Some(expected), "{text}");
        }
        assert_eq!([expected, -86_400.0].map(format), ["2023-11-14 22:13:20.123", "1969-12-31"]);
        assert_eq!(parse("2023-11-14 22:13:20"), Some(1_700_000_000.0));
        assert_eq!(parse("1969-12-31"), Some(-86_400.0));
        assert_eq!(parse("1970-01-01 01:30"), parse("01:30"));
        assert_eq!(["2023-02-30", "2023-11-14x", "25:00", "1234-5", "12"].map(parse), [None; 5]);
    }
}
