//! Predicting a table.

use std::sync::atomic::AtomicBool;

use bytemuck::Pod;

use super::prepared::MOST_LEAVES_REPLAYED;
use super::{Combination, Members, Model, Parts, Scores};
use crate::kernel::buffer::zeros;
use crate::kernel::{TILE, Tile};
use crate::loss::Link;
use crate::metric::likeliest;
use crate::table::{Label, Rows, Table};
use crate::threads::{self, Team, ranges};
use crate::{Error, Result};

/// Starting a thread costs about as much as this many rows times splits.
const WORK_A_THREAD: usize = 4 << 20;

/// Each thread is given rows that have about this many scores at a time.
const SCORES_A_THREAD: usize = 1 << 17;

/// Numbers for each row of a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Predictions {
    /// Row after row.
    pub values: Vec<f64>,
    /// How many each row has.
    pub width: usize,
}

impl Predictions {
    /// Each row's values.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.values.chunks_exact(self.width)
    }

    /// One row's values.
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.width..][..self.width]
    }

    /// The position of a row's largest value: among probabilities, the predicted class.
    pub fn likeliest(&self, row: usize) -> usize {
        likeliest(self.row(row))
    }
}

/// A model, and how to run it. [`Model::predict`] and its like use every core and cannot be cancelled.
#[derive(Clone, Copy)]
pub struct Predictor<'a> {
    /// The model.
    pub model: &'a Model,
    /// The most threads to use. `None` is every core that the process may use.
    pub n_jobs: Option<usize>,
    /// A flag that stops the call with [`Error::Cancelled`] when it is raised.
    pub cancel: Option<&'a AtomicBool>,
}

impl Model {
    /// A predictor that uses every core.
    pub fn predictor(&self) -> Predictor<'_> {
        Predictor { model: self, n_jobs: None, cancel: None }
    }

    /// For each row: a number for each target or quantile, a probability for each class or label, or a ranking score.
    pub fn predict(&self, table: &Table) -> Result<Predictions> {
        self.predictor().predict(table)
    }

    /// A classifier's likeliest class for each row.
    pub fn predict_labels(&self, table: &Table) -> Result<Vec<&Label>> {
        let (places, classes) = (self.predictor().predict_classes(table)?, self.classes());
        Ok(places.into_iter().filter_map(|place| classes?.get(place as usize)).collect())
    }

    pub(crate) fn predict_rows(&self, table: &Table, rows: &Rows, team: &Team) -> Result<Predictions> {
        self.scores(table, rows, self.parts.link, team)
    }

    /// Some rows' raw scores: tile after tile, and output after output within each.
    pub(crate) fn raw_tiles(&self, table: &Table, rows: &Rows, team: &Team) -> Result<Vec<Tile>> {
        self.applier(table, rows, team)?.raw_tiles(0..rows.len(), team)
    }

    fn scores(&self, table: &Table, rows: &Rows, link: Link, team: &Team) -> Result<Predictions> {
        let width = link.width(self.baseline().len());
        Ok(Predictions { values: self.results(table, rows, width, |raw, out| link.predict(raw, out), team)?, width })
    }

    /// So many values for each row, which `write` works out from a tile's raw scores.
    fn results<T: Pod + Send>(
        &self,
        table: &Table,
        rows: &Rows,
        width: usize,
        write: impl Fn(&[Tile], &mut [T]) + Sync,
        team: &Team,
    ) -> Result<Vec<T>> {
        let (Parts { combination, baseline, .. }, applier) = (&self.parts, self.applier(table, rows, team)?);
        let scores_a_row =
            if let Combination::Median(weights) = combination { weights.len().max(1) } else { baseline.len() };
        let block_rows = team.size() * (SCORES_A_THREAD / scores_a_row).max(8 * TILE).next_power_of_two();
        let mut values = zeros(rows.len(), width)?;
        for (block, out) in ranges(rows.len(), block_rows).zip(values.chunks_mut(block_rows * width)) {
            let mut scores = Scores::new(block.len());
            applier.add(&mut scores, block.start, self.rounds(), team)?;
            scores.write((combination, baseline), (out, width), &write, team)?;
        }
        table.check_reads().map(|()| values)
    }

    /// The cost of a row, in splits that are replayed.
    pub(crate) fn work_a_row(&self) -> usize {
        let tree = |leaves: usize| if leaves > MOST_LEAVES_REPLAYED { 2048 } else { leaves + 16 };
        let bases: usize = self.parts.bases.iter().map(|base| base.0.work_a_row()).sum();
        bases
            + match &self.parts.members {
                Members::Trees { features, .. } => {
                    self.trees().map(|each| tree(each.leaves())).sum::<usize>() + 64 * features.len()
                }
                Members::Linear { rounds, .. } => {
                    (64 + 8 * rounds.len() * self.baseline().len()) * self.schema().fields().len().min(256)
                }
                Members::Custom { .. } => 0,
            }
    }
}

/// A table's scores after some of a model's rounds. See [`Predictor::next_stage`].
#[derive(Default)]
pub struct Stages(Option<Scores>);

impl<'a> Predictor<'a> {
    /// As many threads as the work repays.
    pub(crate) fn team(&self, table: &Table) -> Team<'a> {
        self.team_for(table.rows(), TILE, self.model.work_a_row())
    }

    pub(crate) fn team_for(&self, rows: usize, batch: usize, work_a_row: usize) -> Team<'a> {
        let worthwhile = (rows * work_a_row / WORK_A_THREAD).min(rows.div_ceil(batch));
        Team::new(if worthwhile > 1 { threads::count(self.n_jobs).min(worthwhile) } else { 1 }, self.cancel)
    }

    /// What [`predict`](Self::predict) would give after each round.
    pub fn staged_predict(self, table: &'a Table) -> impl Iterator<Item = Result<Predictions>> {
        let mut stages = Stages::default();
        std::iter::from_fn(move || self.next_stage(&mut stages, table, false).transpose())
    }

    /// Adds one more round to a table's scores, and returns the predictions or the raw scores; `None` after the last
    /// round. Every call with the same stages must be for the same model and table.
    pub fn next_stage(&self, Stages(scores): &mut Stages, table: &Table, raw: bool) -> Result<Option<Predictions>> {
        let (Parts { combination, baseline, link, .. }, rows) = (&self.model.parts, Rows::all(table.rows()));
        let scores = scores.get_or_insert_with(|| Scores::new(rows.len()));
        if scores.rows != rows.len() {
            return Err(Error::Data("the table has changed since the last stage".into()));
        }
        if scores.rounds >= self.model.rounds() {
            return Ok(None);
        }
        let team = self.team_for(rows.len(), TILE, 64 * self.model.schema().fields().len().min(256));
        self.model.applier(table, &rows, &team)?.add(scores, 0, scores.rounds + 1, &team)?;
        scores.predictions(combination, baseline, if raw { Link::Identity } else { *link }, &team).map(Some)
    }

    /// See [`Model::predict`].
    pub fn predict(&self, table: &Table) -> Result<Predictions> {
        self.model.scores(table, &Rows::all(table.rows()), self.model.parts.link, &self.team(table))
    }

    /// For each row, the place of its likeliest class among the model's [`classes`](Model::classes).
    pub fn predict_classes(&self, table: &Table) -> Result<Vec<u32>> {
        let (model, rows) = (self.model, Rows::all(table.rows()));
        model.classes().ok_or_else(|| Error::Data("a regressor has no labels to predict".into()))?;
        model.results(table, &rows, 1, |raw, out| model.parts.link.choose(raw, out), &self.team(table))
    }

    /// The scores before the link: one for two classes, and one a class for more. They are log-odds, except in
    /// bagging, where they are the probabilities themselves.
    pub fn predict_raw(&self, table: &Table) -> Result<Predictions> {
        self.model.scores(table, &Rows::all(table.rows()), Link::Identity, &self.team(table))
    }
}
