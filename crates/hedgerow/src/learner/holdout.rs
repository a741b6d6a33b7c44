//! Holds rows out of training, to judge it by: once, or fold by fold.
//!
//! A group or a query is held out whole. Where rows have times, those held out are later than those learned from.

use crate::kernel::group::Groups;
use crate::kernel::random::Key;
use crate::loss::{Goal, Runs};
use crate::model::Labelled;
use crate::threads::Team;
use crate::{Error, Result};

/// With fewer groups, queries or times than this, one that is held out is missed more than it helps.
const FEWEST_UNITS: usize = 5;

/// Some rows to train on, and others to validate on.
pub type Split = (Labelled, Labelled);

/// Whether there are enough groups, queries with a relevant row, and times to spare some.
pub fn is_ample(all: &Labelled, goal: &Goal, team: &Team) -> Result<bool> {
    let is_by_row = shapers(all, goal).is_empty();
    Ok(is_by_row || has_units(all.gathered(team)?.as_ref().unwrap_or(all), goal, FEWEST_UNITS))
}

/// Whether each of so many folds can have a few of those, and of any events.
pub fn fills_folds(all: &Labelled, goal: &Goal, folds: usize) -> bool {
    let is_survival = matches!(goal, Goal::Hazard | Goal::Lifetime);
    let telling =
        if is_survival { all.more_targets[0].iter().filter(|&&event| event > 0.0).count() } else { all.len() };
    telling >= 2 * folds && has_units(all, goal, 2 * folds)
}

/// Whether folds can say when to stop, given each class's factor. They cannot if much of the weight is in classes that
/// one fold largely has to itself, since that fold's loss only rises.
pub fn judge_fairly(folds: &[Split], factors: &[f64]) -> bool {
    let class = |target: f64| (target + 0.5) as usize;
    let tally = |rows: &Labelled| {
        let mut tally = vec![[0.0; 2]; factors.len()];
        rows.iter().for_each(|(target, weight)| {
            let [rows, weights] = &mut tally[class(target)];
            (*rows, *weights) = (*rows + 1.0, *weights + weight * factors[class(target)]);
        });
        tally
    };
    let tallies: Vec<_> = folds.iter().map(|(_, held)| tally(held)).collect();
    let (mut whole, mut unfair) = (0.0, 0.0);
    for class in 0..factors.len() {
        let rows: f64 = tallies.iter().map(|tally| tally[class][0]).sum();
        for &[held, weight] in tallies.iter().map(|tally| &tally[class]) {
            (whole, unfair) = (whole + weight, unfair + if held >= rows / 2.0 { weight } else { 0.0 });
        }
    }
    unfair <= whole / 100.0 && tallies.iter().all(|tally| tally.iter().any(|&[_, weight]| weight > 0.0))
}

fn has_units(all: &Labelled, goal: &Goal, fewest: usize) -> bool {
    fn has_enough<T: PartialEq>(values: impl IntoIterator<Item = T>, fewest: usize) -> bool {
        let mut seen = Vec::new();
        values.into_iter().any(|value| {
            seen.extend((!seen.contains(&value)).then_some(value));
            seen.len() == fewest
        })
    }
    let judged = |queries: &Runs| {
        let leaders =
            (0..queries.len()).map(|id| queries.rows_of(id)[0] as usize).filter(|&row| all.targets[row] > 0.0);
        has_enough(leaders.map(|row| all.groups.as_ref().map_or(row, |groups| groups[row] as usize)), fewest)
    };
    all.runs.as_ref().filter(|_| *goal == Goal::Order).is_none_or(judged)
        && all.groups.as_ref().is_none_or(|groups| has_enough(groups, fewest))
        && all.times.as_ref().is_none_or(|times| has_enough(times, fewest))
}

/// What shapes a split of some rows, in words.
pub fn shapers(rows: &Labelled, goal: &Goal) -> Vec<String> {
    let all = [("time", rows.times.is_some()), ("groups", rows.groups.is_some()), ("queries", *goal == Goal::Order)];
    all.into_iter().filter(|&(_, shapes)| shapes).map(|(name, _)| name.into()).collect()
}

/// Each row's group or query, if rows have any.
pub fn units(all: &Labelled, goal: &Goal) -> Result<Option<Vec<u32>>> {
    Ok(Units::new(all, goal)?.of_row)
}

/// A row's class, or the like: what both sides should have their share of. A query goes by its most relevant row.
#[inline]
fn kind(all: &Labelled, goal: &Goal, row: usize) -> usize {
    match goal {
        Goal::Class => (all.targets[row] + 0.5) as usize,
        Goal::Hazard | Goal::Lifetime => all.more_targets[0][row] as usize,
        Goal::Order => usize::from(all.targets[row] > 0.0),
        _ => 0,
    }
}

/// What is held out whole: groups, queries or single rows.
struct Units {
    /// Each row's unit, unless each is its own.
    of_row: Option<Vec<u32>>,
    name: &'static str,
    kinds: Vec<u32>,
    /// The rows of each kind.
    counts: Vec<usize>,
}

impl Units {
    fn new(all: &Labelled, goal: &Goal) -> Result<Self> {
        let queries = all.runs.as_ref().filter(|_| *goal == Goal::Order);
        let (of_row, name) = match (&all.groups, queries) {
            (Some(groups), _) => (Some(groups.clone()), "group"),
            (None, Some(queries)) => (Some((0..all.len()).map(|row| queries.id_of(row) as u32).collect()), "query"),
            (None, None) => (None, "row"),
        };
        let leader = |row: usize| queries.map_or(row, |queries| queries.rows_of(queries.id_of(row))[0] as usize);
        if let Some(row) =
            all.groups.iter().find_map(|groups| (0..all.len()).find(|&row| groups[row] != groups[leader(row)]))
        {
            return Err(Error::row(all.rows.row(row), "is in another group than the rest of its query"));
        }
        let kinds: Vec<u32> = (0..all.len())
            .map(|row| kind(all, goal, if *goal == Goal::Order { leader(row) } else { row }) as u32)
            .collect();
        let mut counts = vec![0; kinds.iter().max().map_or(0, |&kind| kind as usize + 1)];
        kinds.iter().for_each(|&kind| counts[kind as usize] += 1);
        Ok(Self { of_row, name, kinds, counts })
    }

    fn of(&self, row: usize) -> usize {
        self.of_row.as_ref().map_or(row, |units| units[row] as usize)
    }

    /// Each unit's rows. A number that no row has gets none.
    fn rows(&self) -> Groups<u32> {
        let units = (0..self.kinds.len()).map(|row| (self.of(row), row as u32));
        Groups::new(units.clone().map(|(unit, _)| unit + 1).max().unwrap_or(0), units)
    }

    /// The units at random, but kind by kind: each goes with its rarest.
    fn shuffled(&self, rows: &Groups<u32>, key: Key) -> Vec<u32> {
        let rarest = |unit: usize| {
            let kinds = rows.get(unit).iter().map(|&row| self.kinds[row as usize] as usize);
            Some((kinds.min_by_key(|&kind| (self.counts[kind], kind))?, unit as u32))
        };
        let Groups { starts, mut items } =
            Groups::new(self.counts.len(), (0..rows.starts.len() - 1).filter_map(rarest));
        starts.windows(2).for_each(|ends| key.child(ends[0]).draw(&mut items[ends[0]..ends[1]], 0..ends[1] - ends[0]));
        items
    }

    /// Whether each unit is held out. One is taken when enough rows are owed, unless training would then lose more
    /// than half of a kind. If none is, the smallest that can be spared is.
    fn draw_units(&self, fraction: f64, key: Key) -> Vec<bool> {
        let (rows, mut spare) = (
            self.rows(),
            self.counts.iter().map(|&count| (count as f64 * fraction.max(0.5)) as usize).collect::<Vec<_>>(),
        );
        let mut take = |unit: usize| {
            let kinds = rows.get(unit).iter().map(|&row| self.kinds[row as usize] as usize);
            let taken = kinds
                .clone()
                .take_while(|&kind| spare[kind].checked_sub(1).map(|left| spare[kind] = left).is_some())
                .count();
            let is_whole = taken == rows.get(unit).len();
            kinds.take(if is_whole { 0 } else { taken }).for_each(|kind| spare[kind] += 1);
            is_whole
        };
        let (mut order, mut held, mut owed) = (self.shuffled(&rows, key), vec![false; rows.starts.len() - 1], 0.0);
        for unit in order.iter().map(|&unit| unit as usize) {
            let size = rows.get(unit).len() as f64;
            owed += fraction * size;
            held[unit] = owed >= size / 2.0 && take(unit);
            owed -= size * f64::from(held[unit]);
        }
        if !held.contains(&true) {
            order.sort_by_key(|&unit| rows.get(unit as usize).len());
            order.into_iter().find(|&unit| take(unit as usize)).inspect(|&unit| held[unit as usize] = true);
        }
        held
    }
}

/// Holds out about a fraction of the rows, if any can be.
pub fn hold_out(all: &Labelled, goal: &Goal, fraction: f64, key: Key, team: &Team) -> Result<Option<Split>> {
    if shapers(all, goal).is_empty() {
        return draw_rows(all, goal, fraction, key, team);
    }
    if let Some(whole) = all.gathered(team)? {
        // Its rows are not this process's, so an error must keep the number that it has.
        let split = hold_out(&whole, goal, fraction, key, team).map_err(|error| Error::Data(error.to_string()))?;
        let own = |side: Labelled| all.filter(|row| side.rows.position(all.rows.number(row)).is_some());
        return split.map(|(training, held)| Ok((own(training)?, own(held)?))).transpose();
    }
    let units = Units::new(all, goal)?;
    if all.times.is_some() {
        return Timeline::new(all, units, goal).split(1.0 - fraction, 1.0, key);
    }
    let held = units.draw_units(fraction, key);
    parted(all, |row| held[units.of(row)]).map(if_both)
}

/// Of each kind, holds out the rows that draw the lowest lots. Every kind keeps a row to train on.
fn draw_rows(all: &Labelled, goal: &Goal, fraction: f64, key: Key, team: &Team) -> Result<Option<Split>> {
    let (rows, kind) = (all.truth(team), |row: usize| kind(all, goal, row));
    let last = team.map_rows(all.len(), |part| part.map(kind).fold(0, usize::max))?.into_iter().fold(0, usize::max);
    let counts = rows.sums_by(1 + rows.peers().combine(last, usize::max)?, |row| (kind(row), 1.0))?;
    let shares = Vec::from_iter(
        counts.iter().map(|count| (count * fraction).round().min(count - 1.0).max(0.0) / count.max(1.0)),
    );
    let lot = |row: usize| key.child(all.rows.number(row)).fraction();
    let limits = rows.quantiles(&shares, |row| (kind(row), lot(row), 1.0))?;
    parted(all, |row| lot(row) < limits[kind(row)] && shares[kind(row)] > 0.0).map(if_both)
}

fn parted(all: &Labelled, is_held: impl Fn(usize) -> bool) -> Result<Split> {
    Ok((all.filter(|row| !is_held(row))?, all.filter(is_held)?))
}

fn if_both(split: Split) -> Option<Split> {
    (split.0.total() > 0 && split.1.total() > 0).then_some(split)
}

/// Makes any fold's split.
pub type Folding<'a> = Box<dyn Fn(usize) -> Result<Split> + Sync + 'a>;

/// Folds that take each row once. With times, there is one more stretch than folds, and the first is only learned from.
pub fn deal<'a>(all: &'a Labelled, goal: &Goal, folds: usize, key: Key) -> Result<Folding<'a>> {
    let units = Units::new(all, goal)?;
    let rows = units.rows();
    let order = units.shuffled(&rows, key);
    if !(2..=order.len()).contains(&folds) {
        let (name, count) = (units.name, order.len());
        return Err(Error::parameter(
            "folds",
            format!("must be from 2 to {count}, so that each has a {name}, not {folds}"),
        ));
    }
    if all.times.is_some() {
        let (timeline, share) =
            (Timeline::new(all, units, goal), move |fold: usize| (fold + 1) as f64 / (folds + 1) as f64);
        let too_many = || Error::parameter("folds", "are too many for the different times and groups that there are");
        return Ok(Box::new(move |fold| {
            timeline.split(share(fold), share(fold + 1), key.child(fold))?.ok_or_else(too_many)
        }));
    }
    let mut of_unit = vec![0; rows.starts.len()];
    order.iter().zip((0..folds as u32).cycle()).for_each(|(&unit, fold)| of_unit[unit as usize] = fold);
    Ok(by_number(all, (0..all.len()).map(|row| of_unit[units.of(row)]).collect()))
}

/// Folds from each row's number. They must keep each group and query whole.
pub fn follow<'a>(all: &'a Labelled, goal: &Goal, folds: Vec<u32>) -> Result<Folding<'a>> {
    let (units, mut of_unit) = (Units::new(all, goal)?, foldhash::HashMap::default());
    let is_torn =
        |&row: &usize| units.of_row.is_some() && *of_unit.entry(units.of(row)).or_insert(folds[row]) != folds[row];
    if let Some(row) = (0..all.len()).find(is_torn) {
        return Err(Error::row(all.rows.row(row), format!("is in another fold than the rest of its {}", units.name)));
    }
    Ok(by_number(all, folds))
}

fn by_number(all: &Labelled, folds: Vec<u32>) -> Folding<'_> {
    Box::new(move |fold| parted(all, |row| folds[row] as usize == fold))
}

/// Rows in order of time.
struct Timeline<'a> {
    all: &'a Labelled,
    /// All rows of a query have its latest.
    times: Vec<f64>,
    sorted: Vec<f64>,
    units: Units,
}

impl<'a> Timeline<'a> {
    fn new(all: &'a Labelled, units: Units, goal: &Goal) -> Self {
        let mut times = all.times.clone().unwrap_or_default();
        for queries in all.runs.iter().filter(|_| *goal == Goal::Order) {
            for rows in (0..queries.len()).map(|id| queries.rows_of(id)) {
                let latest = rows.iter().map(|&row| times[row as usize]).fold(f64::MIN, f64::max);
                rows.iter().for_each(|&row| times[row as usize] = latest);
            }
        }
        let mut sorted = times.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        Self { all, times, sorted, units }
    }

    /// The rows before one share of the way, and those from there to another. Rows of one time stay together.
    fn split(&self, from: f64, until: f64, key: Key) -> Result<Option<Split>> {
        let (Self { all, times, sorted, units }, rows) = (self, self.times.len());
        // The time that starts nearest to a share of the way.
        let time_at = |share: f64| {
            let at = (share * rows as f64).round() as usize;
            let here = *sorted.get(at)?;
            let (first, next) =
                (sorted.partition_point(|&time| time < here), sorted.partition_point(|&time| time <= here));
            sorted.get(if at - first <= next - at { first } else { next }).copied()
        };
        let second = sorted.get(sorted.partition_point(|&time| time == sorted[0])).copied();
        let start = time_at(from).unwrap_or(sorted[rows - 1]).max(second.unwrap_or(f64::MIN));
        let (end, is_early) = (time_at(until), |row: usize| times[row] < start);
        let is_late = |row: usize| !is_early(row) && end.is_none_or(|end| times[row] < end);

        // A group with rows on both sides can serve only one. Every third is validated on, and the rest learned from.
        let mut sides = vec![[false; 2]; (0..rows).map(|row| units.of(row) + 1).fold(0, usize::max)];
        for row in 0..rows {
            let [early, late] = &mut sides[units.of(row)];
            (*early, *late) = (*early || is_early(row), *late || is_late(row));
        }
        let mut torn: Vec<usize> = (0..sides.len()).filter(|&unit| sides[unit] == [true; 2]).collect();
        let count = torn.len();
        key.draw(&mut torn, 0..count);
        torn.into_iter().enumerate().for_each(|(at, unit)| sides[unit][usize::from(at % 3 != 0)] = false);

        let training = all.filter(|row| is_early(row) && sides[units.of(row)][0])?;
        let validation = all.filter(|row| is_late(row) && sides[units.of(row)][1])?;
        Ok(if_both((training, validation)))
    }
}
