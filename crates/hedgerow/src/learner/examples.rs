//! The rows that a fit learns from and is judged on, with their targets.

use super::statistic::StandIns;
use super::{checks, weights};
use crate::Task;
use crate::features::{Codebook, Columns, Feature};
use crate::kernel::Tile;
use crate::kernel::scratch::Storage;
use crate::linear::{Basis, Design};
use crate::loss::{Goal, Loss, Shape, Targets};
use crate::model::{Classes, Dataset, Labelled, Model, offsets};
use crate::table::{Schema, Table};
use crate::threads::Team;
use crate::{Error, LossName, Params, Result};

/// A dataset's classes if it has any, what there is to predict, and its rows that have weight. A model that is to be
/// built on keeps its classes, although new rows may lack some.
pub fn read_targets(
    data: Dataset,
    task: Task,
    params: &Params,
    earlier: Option<&Model>,
    team: &Team,
) -> Result<(Option<Classes>, Shape, Labelled)> {
    let weighted = data.weighted(team)?;
    let classes = match (task, data.targets, earlier.and_then(Model::classes)) {
        (Task::Classification, [_], Some(classes)) => Some(classes.clone()),
        (Task::Classification, [target], None) => {
            Some(Classes::of(target, &weighted.rows, params.loss == Some(LossName::LogLoss), team)?)
        }
        _ => None,
    };
    let labelled = weighted.labelled(classes.as_ref(), team)?;
    if let Some([only]) = classes.as_deref() {
        return Err(Error::Data(format!("the target has only one class, {only}; a classifier needs two or more")));
    }
    let shape = task.shape(classes.as_ref(), data.targets.len());
    Ok((classes, shape, labelled))
}

/// Some rows of a table.
pub struct Part<'a> {
    pub table: &'a Table<'a>,
    pub labelled: Labelled,
    /// What the loss weighs them by.
    loss_weights: Option<Vec<f64>>,
    /// The weight that the loss counts as 1.
    pub unit_weight: f64,
    /// Their offsets, plus the scores of any model that is built on.
    starts: Option<Vec<Tile>>,
    /// What they take for the values of statistics that know their targets.
    pub stand_ins: StandIns,
}

/// A model's raw scores for rows that it has not learned from.
pub struct Verdict {
    pub labelled: Labelled,
    loss_weights: Option<Vec<f64>>,
    /// Tile after tile, and output after output within each.
    pub scores: Vec<Tile>,
}

impl Verdict {
    /// As the loss sees them.
    pub fn targets<'a>(&'a self, team: &'a Team) -> Targets<'a> {
        Targets { weights: self.loss_weights.as_deref(), ..self.labelled.truth(team) }
    }
}

impl<'a> Part<'a> {
    pub fn new(
        table: &'a Table<'a>,
        labelled: Labelled,
        class_factors: Option<&[f64]>,
        loss: &Loss,
        (earlier, stand_ins): (Option<&Model>, StandIns),
        team: &Team,
    ) -> Result<Self> {
        if loss.goal == Goal::Order {
            checks::signal(&labelled, &loss.goal)?;
        }
        let (loss_weights, unit_weight) = weights::loss_weights(&labelled, class_factors, None, team)?;
        let starts = match earlier {
            Some(model) => Some(model.raw_tiles(table, &labelled.rows, team)?),
            None => offsets(table, (&labelled.rows, 0..labelled.len()), (loss.link, loss.outputs), team)?,
        };
        Ok(Self { table, labelled, loss_weights, unit_weight, starts, stand_ins })
    }

    pub fn judged(self, scores: Vec<Tile>) -> Verdict {
        Verdict { labelled: self.labelled, loss_weights: self.loss_weights, scores }
    }

    /// As the loss sees them.
    pub fn targets(&'a self, team: &'a Team) -> Targets<'a> {
        Targets { weights: self.loss_weights.as_deref(), offsets: self.starts.as_deref(), ..self.labelled.truth(team) }
    }

    pub fn design(&self, basis: &Basis, schema: &Schema, team: &Team) -> Result<Design> {
        Design::new(&basis.bind(schema, self.table, team)?, &self.labelled.rows, 0..self.labelled.len(), team)
    }

    pub fn columns(&self, plan: &[Feature], schema: &Schema, storage: Storage, team: &Team) -> Result<Columns> {
        let codebook = Codebook::new(&self.stand_ins.in_plan(plan));
        Columns::encode(&codebook.bind(schema, self.table)?, &self.labelled.rows, storage, team)
    }
}
