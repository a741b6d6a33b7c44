//! The rows that a fit learns from and is judged on, with their targets.

use super::holdout::hold_out;
use super::{Task, weights};
use crate::features::{Codebook, Encoder};
use crate::kernel::random::Key;
use crate::linear::{Basis, Design};
use crate::loss::Targets;
use crate::model::{Classes, Dataset, Labelled};
use crate::params::Settings;
use crate::table::{Schema, Table};
use crate::threads::Team;
use crate::tree::Examples;
use crate::{Error, Result};

/// A dataset's classes, if the task has any, and its rows that have weight.
pub fn read_targets(data: Dataset, task: Task, team: &Team) -> Result<(Option<Classes>, Labelled)> {
    let weighted = data.weighted(team)?;
    let classes =
        (task == Task::Classification).then(|| Classes::of(data.target, weighted.rows(), team)).transpose()?;
    let labelled = weighted.labelled(data.target, classes.as_ref(), team)?;
    if let Some([only]) = classes.as_deref() {
        return Err(Error::Data(format!("the target has only one class, {only}; a classifier needs two or more")));
    }
    Ok((classes, labelled))
}

/// Some rows of a table.
pub struct Part<'a> {
    pub table: &'a Table<'a>,
    pub labelled: Labelled,
    /// What the loss weighs them by.
    loss_weights: Option<Vec<f64>>,
    /// The weight that the loss counts as 1.
    pub unit_weight: f64,
}

impl<'a> Part<'a> {
    /// The training rows, and the validation rows: those given, or else some that are held out if that is asked for.
    pub fn split(
        (table, all): (&'a Table<'a>, Labelled),
        given: Option<Dataset<'a>>,
        holds_out: bool,
        classes: Option<&Classes>,
        settings: &Settings,
        key: Key,
        team: &Team,
    ) -> Result<(Self, Option<Self>)> {
        let factors = settings.class_weight.as_ref().map(|by| weights::class_factors(by, classes, &all)).transpose()?;
        let part = |table, labelled| {
            let (loss_weights, unit_weight) = weights::loss_weights(&labelled, factors.as_deref(), None)?;
            Ok(Self { table, labelled, loss_weights, unit_weight })
        };
        let (training, validation) = match given {
            Some(given) => {
                let read = given.weighted(team).and_then(|rows| rows.labelled(given.target, classes, team));
                (all, Some(read.and_then(|labelled| part(given.table, labelled))))
            }
            None if holds_out => {
                let (training, held) =
                    hold_out(&all, classes.map(|classes| classes.len()), settings.validation_fraction, key)?;
                (training, Some(part(table, held)))
            }
            None => (all, None),
        };
        Ok((part(table, training)?, validation.transpose().map_err(Error::in_validation)?))
    }

    pub fn targets(&'a self, team: &'a Team) -> Targets<'a> {
        Targets { values: &self.labelled.targets, weights: self.loss_weights.as_deref(), team }
    }

    pub fn design(&self, basis: &Basis, schema: &Schema, team: &Team) -> Result<Design> {
        Design::new(&basis.bind(schema, self.table, team)?, &self.labelled.rows, 0..self.labelled.len(), team)
    }

    /// Matches the table's columns to a plan's.
    pub fn bind(&'a self, codebook: &'a Codebook, schema: &Schema) -> Result<Bound<'a>> {
        Ok(Bound { encoders: codebook.bind(schema, self.table)?, part: self })
    }
}

/// Some rows, and how to bin them.
pub struct Bound<'a> {
    part: &'a Part<'a>,
    encoders: Vec<Encoder<'a>>,
}

impl Bound<'_> {
    pub fn examples(&self) -> Examples<'_> {
        let Part { labelled, loss_weights, .. } = self.part;
        Examples {
            encoders: &self.encoders,
            rows: &labelled.rows,
            targets: &labelled.targets,
            weights: loss_weights.as_deref(),
        }
    }
}
