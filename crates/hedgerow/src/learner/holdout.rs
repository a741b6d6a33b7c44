//! Holds rows out of training, to judge it by: once, or fold by fold.
//!
//! A group or a query is held out whole. Where rows have times, those held out are later than those learned from.

use crate::kernel::group::Groups;
use crate::kernel::random::Key;
use crate::loss::Goal;
use crate::model::Labelled;
use crate::table::{Column, ids};
use crate::{Error, Result};

/// With fewer groups, queries or times than this, one that is held out is missed more than it helps.
const FEWEST_UNITS: usize = 5;

/// Whether there are enough groups, queries and times to spare some.
pub fn is_possible(all: &Labelled, queries: Option<&Column>) -> Result<bool> {
    fn has_enough<T: PartialEq>(values: impl Iterator<Item = T>) -> bool {
        let mut seen = Vec::new();
        values.into_iter().any(|value| {
            seen.extend((!seen.contains(&value)).then_some(value));
            seen.len() == FEWEST_UNITS
        })
    }
    let relevant = all.rows.select((0..all.len()).filter(|&at| queries.is_some() && all.targets[at] > 0.0));
    Ok(queries.map(|queries| ids(queries, &relevant, "query id")).transpose()?.is_none_or(|ids| has_enough(ids.iter()))
        && all.groups.as_ref().is_none_or(|groups| has_enough(groups.iter()))
        && all.times.as_ref().is_none_or(|times| has_enough(times.iter())))
}

/// What is held out whole: groups, queries or single rows.
struct Units {
    /// Each row's unit.
    of_row: Vec<u32>,
    /// Each unit's stratum, which is that of its rarest kind of row. A number that no row has gets none.
    strata: Vec<Option<u32>>,
    name: &'static str,
}

impl Units {
    fn new(all: &Labelled, goal: &Goal) -> Result<Self> {
        let queries = all.runs.as_ref().filter(|_| *goal == Goal::Order);
        let (of_row, name) = match (&all.groups, queries) {
            (Some(groups), _) => (groups.clone(), "groups"),
            (None, Some(queries)) => ((0..all.len()).map(|row| queries.id_of(row) as u32).collect(), "queries"),
            (None, None) => ((0..all.len() as u32).collect(), "rows"),
        };
        let leader = |row: usize| queries.map_or(row, |queries| queries.rows_of(queries.id_of(row))[0] as usize);
        if let Some(row) = (0..all.len()).find(|&row| of_row[row] != of_row[leader(row)]) {
            return Err(Error::row(all.rows.row(row), "is in another group than the rest of its query"));
        }
        let kind = |row: usize| match goal {
            Goal::Class => (all.targets[row] + 0.5) as usize,
            Goal::Hazard | Goal::Lifetime => all.more_targets[0][row] as usize,
            Goal::Order => usize::from(all.targets[leader(row)] > 0.0),
            _ => 0,
        };
        let mut counts = vec![0; (0..all.len()).map(kind).max().unwrap_or(0) + 1];
        (0..all.len()).for_each(|row| counts[kind(row)] += 1);
        let mut strata = vec![None; of_row.iter().max().map_or(0, |&unit| unit as usize + 1)];
        for (row, &unit) in of_row.iter().enumerate() {
            let stratum: &mut Option<u32> = &mut strata[unit as usize];
            *stratum =
                stratum.iter().copied().chain([kind(row) as u32]).min_by_key(|&kind| (counts[kind as usize], kind));
        }
        Ok(Self { of_row, strata, name })
    }

    fn by_stratum(&self) -> Groups<u32> {
        let present = self.strata.iter().zip(0..).filter_map(|(stratum, unit)| Some(((*stratum)? as usize, unit)));
        Groups::new(self.strata.iter().flatten().max().map_or(0, |&stratum| stratum as usize + 1), present)
    }
}

/// Splits rows into training and validation. Without times it is at random, and every stratum keeps a unit to train on.
pub fn hold_out(all: &Labelled, goal: &Goal, fraction: f64, key: Key) -> Result<(Labelled, Labelled)> {
    let units = Units::new(all, goal)?;
    if let Some(timeline) = Timeline::new(all, &units, goal) {
        return timeline.split(1.0 - fraction, 1.0, key);
    }
    let mut unseen: Vec<usize> = units.by_stratum().starts.windows(2).map(|ends| ends[1] - ends[0]).collect();
    // A few groups may have many rows, so the share of them is rounded up.
    let round = if units.name == "rows" { f64::round } else { f64::ceil };
    let mut wanted: Vec<usize> =
        unseen.iter().map(|&count| (round(count as f64 * fraction) as usize).min(count.max(1) - 1)).collect();
    if wanted.iter().all(|&count| count == 0) {
        let (count, name) = (unseen.iter().sum::<usize>(), units.name);
        let problem = format!("of {fraction} holds out none of {count} {name}; raise it, or turn early_stopping off");
        return Err(Error::parameter("validation_fraction", problem));
    }
    // Selection sampling: each unit is taken with the chance that leaves exactly enough for the rest.
    let draw = |(unit, stratum): (usize, &Option<u32>)| {
        stratum.is_some_and(|stratum| {
            let (unseen, wanted) = (&mut unseen[stratum as usize], &mut wanted[stratum as usize]);
            let taken = key.child(unit).below(*unseen) < *wanted;
            (*unseen, *wanted) = (*unseen - 1, *wanted - usize::from(taken));
            taken
        })
    };
    let held: Vec<bool> = units.strata.iter().enumerate().map(draw).collect();
    let is_held = |row: usize| held[units.of_row[row] as usize];
    Ok((all.filter(|row| !is_held(row)), all.filter(is_held)))
}

/// Makes any fold's training and validation rows.
pub type Folding<'a> = Box<dyn Fn(usize) -> Result<(Labelled, Labelled)> + Sync + 'a>;

/// Folds that take each row once. With times, there is one more stretch than folds, and the first is only learned from.
pub fn fold<'a>(all: &'a Labelled, goal: &Goal, folds: usize, key: Key) -> Result<Folding<'a>> {
    let units = Units::new(all, goal)?;
    let Groups { starts, items: mut order } = units.by_stratum();
    if !(2..=order.len()).contains(&folds) {
        return Err(Error::parameter(
            "folds",
            format!("must be from 2 to the number of {}, {}, not {folds}", units.name, order.len()),
        ));
    }
    if let Some(timeline) = Timeline::new(all, &units, goal) {
        let share = move |fold: usize| (fold + 1) as f64 / (folds + 1) as f64;
        return Ok(Box::new(move |fold| timeline.split(share(fold), share(fold + 1), key.child(fold))));
    }
    starts.windows(2).for_each(|ends| key.child(ends[0]).draw(&mut order[ends[0]..ends[1]], 0..ends[1] - ends[0]));
    let mut of_unit = vec![0; units.strata.len()];
    order.iter().zip((0..folds as u32).cycle()).for_each(|(&unit, fold)| of_unit[unit as usize] = fold);
    Ok(by_number(all, units.of_row.iter().map(|&unit| of_unit[unit as usize]).collect()))
}

/// Folds from each row's number.
pub fn by_number(all: &Labelled, folds: Vec<u32>) -> Folding<'_> {
    Box::new(move |fold| {
        Ok((all.filter(|row| folds[row] as usize != fold), all.filter(|row| folds[row] as usize == fold)))
    })
}

/// Rows in order of time.
struct Timeline<'a> {
    all: &'a Labelled,
    /// All rows of a query have its latest.
    times: Vec<f64>,
    sorted: Vec<f64>,
    units: Vec<u32>,
}

impl<'a> Timeline<'a> {
    fn new(all: &'a Labelled, units: &Units, goal: &Goal) -> Option<Self> {
        let mut times = all.times.clone()?;
        for queries in all.runs.iter().filter(|_| *goal == Goal::Order) {
            for rows in (0..queries.len()).map(|id| queries.rows_of(id)) {
                let latest = rows.iter().map(|&row| times[row as usize]).fold(f64::MIN, f64::max);
                rows.iter().for_each(|&row| times[row as usize] = latest);
            }
        }
        let mut sorted = times.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        Some(Self { all, times, sorted, units: units.of_row.clone() })
    }

    /// The rows before one share of the way, and those from there to another. Rows of one time stay together.
    fn split(&self, from: f64, until: f64, key: Key) -> Result<(Labelled, Labelled)> {
        let (Self { all, times, sorted, units }, rows) = (self, self.times.len());
        let time_at = |share: f64| sorted.get((share * rows as f64).round() as usize).copied();
        let second = sorted.get(sorted.partition_point(|&time| time == sorted[0])).copied();
        let start = time_at(from).unwrap_or(sorted[rows - 1]).max(second.unwrap_or(f64::MIN));
        let is_early = |row: usize| times[row] < start;
        let is_late = |row: usize| !is_early(row) && time_at(until).is_none_or(|end| times[row] < end);

        // A group with rows on both sides can serve only one. Every third is validated on, and the rest learned from.
        let mut sides = vec![[false; 2]; units.iter().max().map_or(0, |&unit| unit as usize + 1)];
        for (row, &unit) in units.iter().enumerate() {
            let [early, late] = &mut sides[unit as usize];
            (*early, *late) = (*early || is_early(row), *late || is_late(row));
        }
        let mut torn: Vec<usize> = (0..sides.len()).filter(|&unit| sides[unit] == [true; 2]).collect();
        let count = torn.len();
        key.draw(&mut torn, 0..count);
        torn.into_iter().enumerate().for_each(|(at, unit)| sides[unit][usize::from(at % 3 != 0)] = false);

        let training = all.filter(|row| is_early(row) && sides[units[row] as usize][0]);
        let validation = all.filter(|row| is_late(row) && sides[units[row] as usize][1]);
        if training.len() == 0 || validation.len() == 0 {
            let problem = "there are too few different times or groups to validate on later rows than are learned from; \
                           turn early_stopping off, or use fewer folds";
            return Err(Error::Data(problem.into()));
        }
        Ok((training, validation))
    }
}
