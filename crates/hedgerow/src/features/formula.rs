//! Numbers that are worked out from a row's columns, for trees to split on as they would on a column.

use std::sync::Arc;

use chrono::{Datelike, NaiveDate};
use serde::{Deserialize, Serialize};

use crate::table::Level;

/// What a derived feature makes of its column, x, and perhaps of an `other`, y. A missing number stays missing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Formula {
    /// x + factor · y
    Sum { other: usize, factor: f64 },
    /// x · y
    Product { other: usize },
    /// x / y, where -0 is 0.
    Ratio { other: usize },
    /// A part of a date, in UTC.
    Calendar(DatePart),
    /// x, which is missing above this limit.
    Until(f64),
    /// What the target was like in the training rows that had the row's level, or its pair of levels.
    Statistic { other: Option<usize>, means: Arc<Means> },
    /// A number for each row of one table. In training it stands in for a statistic, which knows the rows' own targets.
    #[serde(skip)]
    Given(Arc<[f32]>),
}

impl Formula {
    pub fn other(&self) -> Option<usize> {
        match *self {
            Self::Sum { other, .. } | Self::Product { other } | Self::Ratio { other } => Some(other),
            Self::Statistic { other, .. } => other,
            Self::Calendar(_) | Self::Until(_) | Self::Given(_) => None,
        }
    }

    pub fn other_mut(&mut self) -> Option<&mut usize> {
        match self {
            Self::Sum { other, .. } | Self::Product { other } | Self::Ratio { other } => Some(other),
            Self::Statistic { other, .. } => other.as_mut(),
            Self::Calendar(_) | Self::Until(_) | Self::Given(_) => None,
        }
    }

    /// The levels that it knows of x and of y, if it reads them as categories.
    pub fn levels(&self) -> Option<&[Arc<[Level]>; 2]> {
        if let Self::Statistic { means, .. } = self { Some(&means.levels) } else { None }
    }
}

/// How far the target's mean lay from the usual, by level or by pair of levels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Means {
    /// Of x and of y. Without a y, the second list is empty.
    pub levels: [Arc<[Level]>; 2],
    /// The [keys](Self::key) of the combinations that were seen. Any other has the value 0.
    pub keys: Vec<u32>,
    pub values: Vec<f32>,
}

impl Means {
    /// Numbers a combination, given the levels' positions in their lists. All unlisted levels are NaN, and count as one
    /// more.
    #[inline]
    pub fn key(&self, x: f64, y: f64) -> u32 {
        let [xs, ys] = [self.levels[0].len() as f64, self.levels[1].len() as f64];
        (x.min(xs) * (ys + 1.0) + y.min(ys)) as u32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DatePart {
    /// With its fraction.
    Hour,
    /// Monday is 1.
    Weekday,
    DayOfMonth,
    DayOfYear,
}

impl DatePart {
    pub const ALL: [Self; 4] = [Self::Hour, Self::Weekday, Self::DayOfMonth, Self::DayOfYear];
    pub const DAY: f64 = 86_400.0;

    /// The calendar repeats after 400 years.
    pub const CYCLE: f64 = 146_097.0;

    /// Its value throughout each day of the cycle that starts with 1970, unless it changes within a day.
    pub fn by_day(self) -> Option<impl Fn(i32) -> u32> {
        let of_date: fn(NaiveDate) -> u32 = match self {
            Self::Hour => return None,
            Self::Weekday => |date| date.weekday().number_from_monday(),
            Self::DayOfMonth => |date| date.day(),
            Self::DayOfYear => |date| date.ordinal(),
        };
        Some(move |day| NaiveDate::from_epoch_days(day).map_or(0, of_date))
    }

    pub fn of(self, seconds: f64) -> f64 {
        let remainder = |value: f64, period: f64| value - (value / period).floor() * period;
        let Some(by_day) = self.by_day() else { return remainder(seconds, Self::DAY) / 3600.0 };
        let day = remainder((seconds / Self::DAY).floor(), Self::CYCLE);
        if (0.0..Self::CYCLE).contains(&day) { by_day(day as i32).into() } else { f64::NAN }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::time::parse;

    #[test]
    fn dates_have_their_parts_in_any_century() {
        for (date, parts) in [
            ("2024-02-29 18:30", [18.5, 4.0, 29.0, 60.0]),
            ("1969-12-31 23:00", [23.0, 3.0, 31.0, 365.0]),
            ("1900-03-01", [0.0, 4.0, 1.0, 60.0]),
            ("2400-12-31 06:00", [6.0, 7.0, 31.0, 366.0]),
        ] {
            assert_eq!(DatePart::ALL.map(|part| part.of(parse(date).unwrap())), parts, "{date}");
        }
        assert!(DatePart::ALL.iter().all(|part| part.of(f64::NAN).is_nan() && part.of(f64::INFINITY).is_nan()));
    }
}
