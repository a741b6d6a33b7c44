//! Derived features that may be worth trying on a table.

use std::cmp::Reverse;

use super::course::Course;
use crate::features::{DatePart, Feature, Formula};
use crate::model::Labelled;
use crate::table::{Kind, Rows};
use crate::{Goal, Model};

/// Arithmetic is for columns of more values than this. Trees tell fewer apart in a few splits.
const FEW_VALUES: usize = 8;

/// Statistics are for columns of more levels than this.
const FEW_LEVELS: usize = 32;

/// A statistic can have an entry for every row, and a larger table's would swell the model.
const MOST_ROWS_FOR_STATISTICS: usize = 200_000;

/// The most columns that have arithmetic, and that have statistics or date parts.
const MOST_NUMBERS: usize = 14;
const MOST_COLUMNS: usize = 8;

/// A column's spread and order are judged by about this many rows.
const GLANCE: usize = 512;

#[derive(Clone, Debug, PartialEq)]
pub enum Idea {
    Formula(usize, Formula),
    /// A column that rises with time, and whose later values are to count as missing.
    Clock(usize),
    Statistic(usize, Option<usize>),
}

impl Idea {
    /// The column that trees then no longer split on directly.
    pub fn replaces(&self) -> Option<usize> {
        if let Self::Clock(column) | Self::Statistic(column, None) = *self { Some(column) } else { None }
    }
}

/// A table's columns that may be derived from, with the most useful first.
pub struct Prospects<'a> {
    course: &'a Course<'a>,
    /// Each with its number of bins.
    columns: Vec<(usize, usize)>,
    /// Those that never fall as time goes by or, if rows have no times, down the table.
    clocks: Vec<usize>,
}

impl<'a> Prospects<'a> {
    /// Goes by the plan of a table's plain features, and the models that were trained on them.
    pub fn new(course: &'a Course, rows: &Labelled, plan: &[Feature], models: &[Model]) -> Self {
        let importances: Vec<_> = models.iter().map(Model::importances).collect();
        let by_column = plan.chunk_by(|a, b| a.column == b.column);
        let mut columns: Vec<_> =
            by_column.map(|own| (own[0].column, own.iter().map(|feature| feature.bins() - 1).sum())).collect();
        // A formula need not rise with its columns.
        columns.retain(|&(column, _)| course.constraints.direction(column) == 0.0);
        columns.sort_by_key(|&(column, _)| {
            Reverse(importances.iter().map(|shares| shares[column]).sum::<f64>().to_bits())
        });
        let mut order = Vec::from_iter(0..rows.len());
        rows.times.iter().for_each(|times| order.sort_by(|&a, &b| times[a].total_cmp(&times[b])));
        let rises = |&column: &usize| {
            let values = glance(course, column, order.iter().map(|&at| rows.rows.row(at)));
            values.is_sorted() && values.first() < values.get(values.len() / 2)
        };
        let prospects = Self { course, columns, clocks: Vec::new() };
        let clocks = prospects.of_kind(Kind::Time, 3).chain(prospects.of_kind(Kind::Number, 3)).filter(rises).collect();
        Self { clocks, ..prospects }
    }

    fn of_kind(&self, kind: Kind, fewest_bins: usize) -> impl Iterator<Item = usize> {
        let fits = move |&&(column, bins): &&(usize, usize)| {
            let field = &self.course.schema.fields()[column];
            bins >= fewest_bins && kind == if field.categorical { Kind::Category } else { field.kind }
        };
        self.columns.iter().filter(fits).map(|&(column, _)| column)
    }

    /// Each two of some columns, unless constraints keep columns apart.
    fn pairs<T: Copy>(&self, columns: &[T]) -> Vec<(T, T)> {
        let columns = if self.course.constraints.limits_company() { &[] } else { columns };
        columns
            .iter()
            .enumerate()
            .flat_map(|(at, &first)| columns[at + 1..].iter().map(move |&second| (first, second)))
            .collect()
    }

    /// The parts of dates, and the time between two.
    pub fn calendar(&self) -> Vec<Idea> {
        let dates: Vec<_> = self.of_kind(Kind::Time, FEW_VALUES).take(MOST_COLUMNS).collect();
        let parts =
            dates.iter().flat_map(|&date| DatePart::ALL.map(|part| Idea::Formula(date, Formula::Calendar(part))));
        let gaps = self.pairs(&dates[..dates.len().min(4)]).into_iter();
        parts.chain(gaps.map(|(date, other)| Idea::Formula(date, Formula::Sum { other, factor: -1.0 }))).collect()
    }

    /// Five formulas for each two columns of numbers. A clock has none, since they would drift with it.
    pub fn arithmetic(&self, rows: &Rows) -> Vec<Idea> {
        let spread = |column: usize| {
            let mut values = glance(self.course, column, (0..rows.len()).map(|at| rows.row(at)));
            values.retain(|value| value.is_finite());
            values.sort_unstable_by(f64::total_cmp);
            values.dedup();
            Some((column, values.iter().nth_back(values.len() / 20)? - values[values.len() / 20]))
        };
        let numbers: Vec<_> = self
            .of_kind(Kind::Number, FEW_VALUES + 1)
            .filter(|column| !self.clocks.contains(column))
            .take(MOST_NUMBERS)
            .filter_map(spread)
            .collect();
        let formulas = |((column, ours), (other, theirs)): ((usize, f64), (usize, f64))| {
            // Two digits read well, and serve as well as any.
            let even =
                format!("{:.1e}", ours / theirs).parse().ok().filter(|factor: &f64| factor.is_normal()).unwrap_or(1.0);
            let factors = [even, -even].into_iter().chain((even != 1.0).then_some(-1.0));
            let sums = factors.map(move |factor| Formula::Sum { other, factor });
            sums.chain([Formula::Product { other }, Formula::Ratio { other }])
                .map(move |formula| Idea::Formula(column, formula))
        };
        self.pairs(&numbers).into_iter().flat_map(formulas).collect()
    }

    /// Statistics of the columns of many levels, and perhaps of their pairs with other categories. Rows with times have
    /// none, since a mean would carry their future.
    pub fn statistics(&self, with_pairs: bool, rows: &Labelled) -> Vec<Idea> {
        let has_mean = self.course.loss.outputs == 1
            && !matches!(self.course.loss.goal, Goal::Order | Goal::Hazard | Goal::Lifetime);
        let most =
            if has_mean && rows.times.is_none() && rows.len() <= MOST_ROWS_FOR_STATISTICS { MOST_COLUMNS } else { 0 };
        let large: Vec<_> = self.of_kind(Kind::Category, FEW_LEVELS + 1).take(most).collect();
        let mut pairs = self.pairs(&Vec::from_iter(self.of_kind(Kind::Category, 2).take(most).filter(|_| with_pairs)));
        pairs.retain(|(first, second)| large.contains(first) || large.contains(second));
        let singles =
            large.iter().filter(|_| !with_pairs || !pairs.is_empty()).map(|&column| Idea::Statistic(column, None));
        singles.chain(pairs.iter().map(|&(first, second)| Idea::Statistic(first, Some(second)))).collect()
    }

    /// The most useful clock whose last value has under a quarter of the rows of a usual one, and a twentieth of all.
    pub fn unfinished_clock(&self, rows: &Rows) -> Option<Clock> {
        self.clocks.iter().find_map(|&column| {
            let mut values = vec![0.0; rows.len()];
            self.course.table.columns()[column].read(rows, 0, &mut values);
            values.sort_unstable_by(f64::total_cmp);
            let last = values.chunk_by(f64::eq).next_back()?.len();
            let usual = values.iter().filter(|&&value| value == values[values.len() / 2]).count();
            // Trees would have learned what a missing value means, and a later time does not mean that.
            let is_complete = values.iter().all(|value| value.is_finite());
            let last_share = last as f64 / rows.len() as f64;
            (is_complete && 4 * last < usual && last_share < 0.05).then_some(Clock { column, last_share })
        })
    }
}

/// A column of periods, such as months, whose last has only just begun.
pub struct Clock {
    pub column: usize,
    /// That period's share of the rows.
    pub last_share: f64,
}

/// A column's values at evenly spaced ones of some of the table's rows.
fn glance(course: &Course, column: usize, rows: impl ExactSizeIterator<Item = usize>) -> Vec<f64> {
    let (all, step) = (Rows::all(course.table.rows()), rows.len().div_ceil(GLANCE));
    let read = |row| {
        let mut value = [0.0];
        course.table.columns()[column].read(&all, row, &mut value);
        value[0]
    };
    rows.step_by(step).map(read).collect()
}
