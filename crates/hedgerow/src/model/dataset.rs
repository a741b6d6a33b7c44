//! A table with its targets, and all else that is known of each row: reading those, and checking them.

use super::Classes;
use crate::loss::{Domain, Goal, Runs, Targets};
use crate::table::{Column, Kind, Reader, Rows, Table, ids};
use crate::threads::Team;
use crate::{Error, Result};

/// The largest target, weight or offset. Their squares and sums must stay finite.
pub const MAX_MAGNITUDE: f64 = 1e100;

/// A table with a target for each row. Any [offsets](Table::with_offsets) go with the table.
#[derive(Clone, Copy)]
pub struct Dataset<'a> {
    /// The columns to learn from.
    pub table: &'a Table<'a>,
    /// One or more columns of numbers; a column of class labels; a column of 0 and 1 for each of several labels;
    /// relevances for ranking; or for survival, a time and whether it ended in an event.
    pub targets: &'a [Column<'a>],
    /// Only their proportions matter. A row of weight zero is left out altogether.
    pub weights: Option<&'a Column<'a>>,
    /// For ranking, each row's query. They may come in any order.
    pub queries: Option<&'a Column<'a>>,
    /// Rows of one group, such as a customer's, are never on both sides of a validation split.
    pub groups: Option<&'a Column<'a>>,
    /// A validation split puts later rows in the validation data, and earlier ones in the training data.
    pub times: Option<&'a Column<'a>>,
}

/// The rows of a dataset that have weight.
pub(crate) struct Weighted<'a> {
    data: Dataset<'a>,
    pub rows: Rows,
    weights: Option<Vec<f64>>,
}

/// Those rows with their targets: numbers, or the positions of classes.
#[derive(Clone)]
pub(crate) struct Labelled {
    pub rows: Rows,
    pub targets: Vec<f64>,
    pub more_targets: Vec<Vec<f64>>,
    pub weights: Option<Vec<f64>>,
    /// Their queries or, for survival, their times.
    pub runs: Option<Runs>,
    pub groups: Option<Vec<u32>>,
    pub times: Option<Vec<f64>>,
}

pub(super) fn is_within_bounds(number: f64) -> bool {
    number.abs() <= MAX_MAGNITUDE
}

/// Reads a column of so-called values as numbers.
pub(super) fn numbers<'a>(column: &'a Column, kind: Kind, name: &str) -> Result<Reader<'a>> {
    Reader::numbers(column, kind).map_err(|problem| Error::Data(format!("the {name} {problem}")))
}

impl<'a> Dataset<'a> {
    /// A dataset with one target, and nothing else.
    pub fn new(table: &'a Table<'a>, target: &'a Column<'a>) -> Self {
        Self { table, targets: std::slice::from_ref(target), weights: None, queries: None, groups: None, times: None }
    }

    pub(super) fn others(self) -> [Option<&'a Column<'a>>; 4] {
        [self.weights, self.queries, self.groups, self.times]
    }

    pub(super) fn check_lengths(self) -> Result<()> {
        let others = ["weights", "query ids", "groups", "times"].into_iter().zip(self.others());
        let mut all = self.targets.iter().map(|target| ("targets", Some(target))).chain(others);
        all.try_for_each(|(name, column)| column.map_or(Ok(()), |column| self.table.check_length(column, name)))
    }

    pub(crate) fn weighted(self, team: &Team) -> Result<Weighted<'a>> {
        self.any_weighted(team)?.ok_or_else(|| Error::Data("every weight is zero".into()))
    }

    /// `None` if every weight is zero.
    pub(crate) fn any_weighted(self, team: &Team) -> Result<Option<Weighted<'a>>> {
        let rows = self.table.all_rows();
        if rows.total() == 0 || self.targets.is_empty() {
            return Err(Error::Data(
                if rows.total() == 0 { "the table has no rows" } else { "there is no target" }.into(),
            ));
        }
        self.check_lengths()?;
        let Some(weights) = self.weights else { return Ok(Some(Weighted { data: self, rows, weights: None })) };
        let fault = |weight| match weight {
            Some(weight) => format!("has weight {weight}; weights must be from 0 to 1e100"),
            None => "has no weight".into(),
        };
        let allows = |weight| (0.0..=MAX_MAGNITUDE).contains(&weight);
        let mut weights =
            numbers(weights, Kind::Number, "weight")?.read_checked((&rows, 0..rows.len()), allows, fault, team)?;
        let rows = rows.choose((0..rows.len()).filter(|&row| weights[row] > 0.0))?;
        weights.retain(|&weight| weight > 0.0);
        Ok((rows.total() > 0).then_some(Weighted { data: self, rows, weights: Some(weights) }))
    }
}

impl Weighted<'_> {
    /// Reads the targets, as numbers if there are no classes, and the groups and times.
    pub fn labelled(self, classes: Option<&Classes>, team: &Team) -> Result<Labelled> {
        let (Dataset { targets, groups, times, .. }, all) = (self.data, (&self.rows, 0..self.rows.len()));
        let index = classes.map(Classes::index);
        let read = |target: &Column| {
            // A number between the classes 0 and 1 is the probability of the second.
            let is_soft = classes.is_some_and(|classes| *classes == Classes::binary()) && target.kind() == Kind::Number;
            let reader = match index.as_ref().filter(|_| !is_soft) {
                Some(index) => {
                    Reader::levels(target, index).map_err(|problem| Error::Data(format!("the target {problem}")))
                }
                None => numbers(target, Kind::Number, "target"),
            };
            let allows = |target| if is_soft { (0.0..=1.0).contains(&target) } else { is_within_bounds(target) };
            let fault = |target| match (target, classes) {
                (None, _) => "has no target: it is null or NaN. Leave out the rows that have none".into(),
                (Some(target), None) => format!("has target {target}; targets must be within ±1e100"),
                (Some(target), Some(classes)) => {
                    format!("has target {target}, which is not one of the model's classes ({classes})")
                }
            };
            reader?.read_checked(all.clone(), allows, fault, team)
        };
        let read_times = |times: &Column| {
            let reader = numbers(times, times.kind(), "time").or_else(|_| numbers(times, Kind::Time, "time"))?;
            reader.read_checked(all.clone(), |time| !time.is_nan(), |_| "has no time".into(), team)
        };
        Ok(Labelled {
            targets: read(&targets[0])?,
            more_targets: targets[1..].iter().map(read).collect::<Result<_>>()?,
            runs: None,
            groups: groups.map(|groups| ids(groups, &self.rows, "group")).transpose()?,
            times: times.map(read_times).transpose()?,
            rows: self.rows,
            weights: self.weights,
        })
    }
}

impl Labelled {
    /// Checks that the targets are fit for a model with some goal and outputs, and puts the rows in the runs that it
    /// needs. A loss may have a domain besides.
    pub fn fitted_to(
        mut self,
        data: Dataset,
        (goal, outputs): (&Goal, usize),
        domain: Option<Domain>,
        team: &Team,
    ) -> Result<Self> {
        let (given, wanted) = (data.targets.len(), goal.targets(outputs));
        if given != wanted {
            return Err(Error::Data(format!("there are {given} targets, and the model needs {wanted}")));
        }
        // A column of booleans can only be the event.
        if goal.is_survival() && data.targets[0].kind() == Kind::Boolean {
            std::mem::swap(&mut self.targets, &mut self.more_targets[0]);
        }
        let truth = self.truth(team);
        for at in 0..given {
            let (values, own) = (truth.of_output(at), domain.as_ref().filter(|_| at == 0 || !goal.is_survival()));
            for Domain { allows, expected } in own.into_iter().chain(goal.domain(at)) {
                let faulty = team.map_rows(self.len(), |mut part| part.find(|&row| !allows(values[row])))?;
                if let Some(row) = faulty.into_iter().flatten().next() {
                    return Err(Error::row(
                        self.rows.row(row),
                        format!("has target {}, but the loss needs {expected}", values[row]),
                    ));
                }
            }
        }
        self.runs = match (goal, data.queries) {
            (Goal::Order, Some(queries)) => {
                let (ids, peers) = (ids(queries, &self.rows, "query id")?, self.rows.peers());
                let runs = Runs::of_queries(&ids, &self.targets, team)?;
                if peers.count(runs.len())? > 1 + peers.combine(ids.into_iter().fold(0, u32::max), u32::max)? as usize {
                    return Err(Error::Data("all the rows of a query must be on one worker".into()));
                }
                Some(runs)
            }
            (Goal::Order, None) => {
                return Err(Error::Data(
                    "ranking needs each row's query id, as an argument or a column called qid".into(),
                ));
            }
            (_, Some(_)) => return Err(Error::Data("query ids apply only to ranking".into())),
            _ => goal.is_survival().then(|| Runs::of_times(&self.targets, team)).transpose()?,
        };
        Ok(self)
    }

    pub fn len(&self) -> usize {
        self.targets.len()
    }

    /// The number of rows in all processes.
    pub fn total(&self) -> usize {
        self.rows.total()
    }

    /// The targets, with the weights as they were given.
    pub fn truth<'a>(&'a self, team: &'a Team) -> Targets<'a> {
        let first = Targets::new(&self.targets, self.weights.as_deref(), team);
        Targets { more: &self.more_targets, runs: self.runs.as_ref(), share: self.rows.share(), ..first }
    }

    /// Each row's first target, and its weight.
    pub fn iter(&self) -> impl Iterator<Item = (f64, f64)> {
        let weight = |at: usize| self.weights.as_ref().map_or(1.0, |weights| weights[at]);
        self.targets.iter().enumerate().map(move |(at, &target)| (target, weight(at)))
    }

    /// The rows whose positions pass a test, with those that the other processes keep.
    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Result<Self> {
        fn pick<T: Copy>(values: &[T], positions: &[u32]) -> Vec<T> {
            positions.iter().map(|&at| values[at as usize]).collect()
        }
        let positions: Vec<u32> = (0..self.len() as u32).filter(|&at| keep(at as usize)).collect();
        Ok(Self {
            rows: self.rows.choose(positions.iter().map(|&at| at as usize))?,
            targets: pick(&self.targets, &positions),
            more_targets: self.more_targets.iter().map(|targets| pick(targets, &positions)).collect(),
            weights: self.weights.as_ref().map(|weights| pick(weights, &positions)),
            runs: self.runs.as_ref().map(|runs| runs.select(&positions)),
            groups: self.groups.as_ref().map(|groups| pick(groups, &positions)),
            times: self.times.as_ref().map(|times| pick(times, &positions)),
        })
    }
}
