//! Batch prediction: bin a few hundred rows by the model's own cuts, then replay every tree on them.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use super::{Dataset, Label, Labelled, Model};
use crate::features::{Codebook, Encoder};
use crate::kernel::route::Split;
use crate::kernel::{TILE, Tile};
use crate::loss::Link;
use crate::metric::{Metric, Outcomes, likeliest};
use crate::table::{Rows, Table};
use crate::threads::{self, Team, lock};
use crate::{Error, Result};

/// Starting a thread costs about as much as this many rows times splits.
const WORK_A_THREAD: usize = 4 << 20;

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

    /// The position of each row's largest value: among probabilities, the predicted class.
    pub fn likeliest(&self) -> impl ExactSizeIterator<Item = usize> {
        self.rows().map(likeliest)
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

    /// A regressor's prediction for each row, or a classifier's probability for each row and class.
    pub fn predict(&self, table: &Table) -> Result<Predictions> {
        self.predictor().predict(table)
    }

    /// A classifier's likeliest class for each row.
    pub fn predict_labels(&self, table: &Table) -> Result<Vec<&Label>> {
        let classes = self.classes().ok_or_else(|| Error::Data("a regressor has no labels to predict".into()))?;
        Ok(self.predict(table)?.likeliest().map(|class| &classes[class]).collect())
    }

    /// The metrics that apply to the model and are defined on the data.
    pub fn evaluate(&self, data: Dataset) -> Result<Vec<(Metric, f64)>> {
        self.predictor().evaluate(data)
    }

    pub(crate) fn measure(&self, table: &Table, labelled: &Labelled, team: &Team) -> Result<Vec<(Metric, f64)>> {
        let predictions = self.scores(table, &labelled.rows, self.parts.link, team)?.values;
        let outcomes =
            Outcomes { predictions: &predictions, targets: &labelled.targets, weights: labelled.weights.as_deref() };
        let measured = team
            .map(Metric::applicable(self.classes().is_some()), |metric| Some((metric, metric.measure(&outcomes)?)))?;
        Ok(measured.into_iter().flatten().collect())
    }

    fn scores(&self, table: &Table, rows: &Rows, link: Link, team: &Team) -> Result<Predictions> {
        let width = link.width(self.baseline().len());
        let mut values = vec![0.0; rows.len() * width];
        self.for_each_tile(table, rows, &mut values, width, team, |tile, out| {
            let mut scores: Vec<Tile> = self.baseline().iter().map(|&score| [score; TILE]).collect();
            self.trees().for_each(|tree| tree.add_to(&mut scores, |_, split| tile.bins(split)));
            link.predict(&scores, out);
        })?;
        Ok(Predictions { values, width })
    }

    /// Bins each tile of rows, and has `write` fill in its part of an array with `width` values a row.
    fn for_each_tile<T: Send>(
        &self,
        table: &Table,
        rows: &Rows,
        out: &mut [T],
        width: usize,
        team: &Team,
        write: impl Fn(BinnedTile, &mut [T]) + Sync,
    ) -> Result<()> {
        let encoders = self.codebook.get_or_init(|| Codebook::new(&self.parts.features)).bind(self.schema(), table)?;
        let has_sparse = encoders.iter().any(Encoder::is_sparse);
        let tiles = if has_sparse { rows.len().div_ceil(TILE).clamp(1, 8) } else { 1 };
        let buffers: Vec<Mutex<Vec<Tile<u8>>>> = (0..team.size()).map(|_| Mutex::default()).collect();
        team.try_map(out.chunks_mut(tiles * TILE * width).enumerate(), |(batch, out), member| {
            let bins = &mut *lock(&buffers[member]);
            bins.resize(self.parts.features.len() * tiles, [0; TILE]);
            let positions = batch * tiles * TILE..batch * tiles * TILE + out.len() / width;
            for encoder in &encoders {
                encoder.encode(
                    rows,
                    positions.clone(),
                    bins[encoder.features().start * tiles..].as_flattened_mut(),
                    tiles * TILE,
                );
            }
            for (tile, out) in out.chunks_mut(TILE * width).enumerate() {
                write(BinnedTile { bins, tiles, tile }, out);
            }
            Ok(())
        })?;
        Ok(())
    }
}

/// One of the tiles of a batch whose bins lie feature after feature.
#[derive(Clone, Copy)]
struct BinnedTile<'a> {
    bins: &'a [Tile<u8>],
    tiles: usize,
    tile: usize,
}

impl<'a> BinnedTile<'a> {
    #[inline]
    fn bins(self, split: &Split) -> &'a Tile<u8> {
        &self.bins[split.feature as usize * self.tiles + self.tile]
    }
}

impl<'a> Predictor<'a> {
    /// As many threads as the work repays.
    fn team(&self, table: &Table) -> Team<'a> {
        let work_a_row =
            self.model.trees().map(|tree| tree.leaves() + 16).sum::<usize>() + 64 * self.model.parts.features.len();
        let worthwhile = (table.rows() * work_a_row / WORK_A_THREAD).min(table.rows().div_ceil(TILE));
        Team::new(if worthwhile > 1 { threads::count(self.n_jobs).min(worthwhile) } else { 1 }, self.cancel)
    }

    /// See [`Model::predict`].
    pub fn predict(&self, table: &Table) -> Result<Predictions> {
        self.model.scores(table, &Rows::all(table.rows()), self.model.parts.link, &self.team(table))
    }

    /// The sum of the baseline and the trees: the log-odds for two classes, or a score a class for more.
    pub fn predict_raw(&self, table: &Table) -> Result<Predictions> {
        self.model.scores(table, &Rows::all(table.rows()), Link::Identity, &self.team(table))
    }

    /// See [`Model::evaluate`].
    pub fn evaluate(&self, data: Dataset) -> Result<Vec<(Metric, f64)>> {
        let team = self.team(data.table);
        let labelled = data.weighted(&team)?.labelled(data.target, self.model.classes(), &team)?;
        self.model.measure(data.table, &labelled, &team)
    }
}
