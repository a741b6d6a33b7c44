//! One process's part in training on rows that several share.

use std::sync::Arc;

use super::fit::Wishes;
use super::preset::TALL;
use super::{Learner, checks};
use crate::params::Base;
use crate::peers::{Peers, Share, out_of_step};
use crate::table::Spool;
use crate::{Collective, Dataset, Error, LossName, Method, Model, OwnedDataset, Preset, Result, Solver};

/// A table of up to this many cells costs less to send once than to take many short rounds on.
const SMALL_CELLS: usize = 32_000_000;

/// The place of each of a process's rows in the whole table, counting from 0. They must ascend.
#[derive(Clone, Default)]
pub struct RowNumbers {
    /// For the training data.
    pub training: Vec<u32>,
    /// For the validation data, if there is any.
    pub validation: Vec<u32>,
}

/// Whether all that a fit needs of the rows can be added up where they lie.
fn stays_in_place(wishes @ Wishes { method, params, .. }: &Wishes, rows: usize, columns: usize) -> Result<bool> {
    let needs_all_rows = |model: &Model| {
        model.training().has_own_folds() || model.derived_features().any(|own| own.formula.levels().is_some())
    };
    let auditions = params.preset != Preset::Plain || params.derived_features == Some(true);
    Ok(match (method, checks::base(wishes)?) {
        (_, Base::Custom) => return Err(Error::parameter("estimator", "cannot be your own on a cluster")),
        _ if params.asked_loss() == Some(LossName::Cox) => false,
        (Method::Linear, _) => {
            params.solver == Solver::Gd || (params.solver == Solver::Auto && params.batch_size.is_none())
        }
        (Method::Boosting, Base::Trees) => {
            let is_small = auditions && rows <= TALL && rows * columns <= SMALL_CELLS;
            let has_folds = params.averaged_folds.is_some_and(|folds| folds > 1);
            !(is_small || has_folds || wishes.init.or(wishes.warm_start).is_some_and(needs_all_rows))
        }
        _ => false,
    })
}

/// The first process's model, if it has one. The others need not.
pub fn from_first(peers: Peers, make: impl FnOnce() -> Result<Option<Model>>) -> Result<Option<Model>> {
    if peers.rank() > 0 {
        let bytes = peers.concat(Vec::new())?;
        return (!bytes.is_empty()).then(|| Model::from_bytes(&bytes)).transpose();
    }
    let model = make()?;
    let bytes = model.as_ref().filter(|_| !peers.is_alone()).map(Model::to_bytes).transpose()?;
    peers.concat(bytes.unwrap_or_default()).map(|_| model)
}

/// An error about one of a process's rows, in terms of the whole table.
fn renumbered(error: Error, training: &OwnedDataset, validation: Option<&OwnedDataset>) -> Error {
    match (error, validation) {
        (Error::Row { row, problem }, _) => Error::row(training.table.all_rows().number(row), problem),
        (Error::Validation(error), Some(data)) => Error::Validation(renumbered(*error, data, None).into()),
        (error, _) => error,
    }
}

impl Learner<'_> {
    /// Trains on the rows of several processes. Each calls this with its own rows, if it has any, and the same
    /// parameters; and each gets the model. The rows of a query must all be in one.
    ///
    /// Under the plain preset, the trees are those that one process would grow. Only the first process reads and
    /// writes checkpoints. If one fails, the others fail when they next wait for it.
    pub fn fit_among(mut self, collective: Arc<dyn Collective>, data: Dataset, numbers: RowNumbers) -> Result<Model> {
        let (peers, share) = (Peers::of(&*collective), |numbers| Share::new(Arc::clone(&collective), numbers));
        let training = data.shared(share(numbers.training)?)?;
        let validation = self.validation.take().map(|data| data.shared(share(numbers.validation)?));
        let validation = validation.transpose().map_err(Error::in_validation)?;

        if stays_in_place(&self.wishes, training.table.all_rows().total(), data.table.columns().len())? {
            let model = self.fit_with(training.dataset(), validation.as_ref().map(OwnedDataset::dataset));
            let model = model.map_err(|error| renumbered(error, &training, validation.as_ref()))?;
            let is_agreed = peers.combine(Some(model.to_bytes()?), |a, b| a.filter(|a| Some(a) == b.as_ref()))?;
            return is_agreed.map(|_| model).ok_or_else(out_of_step);
        }

        let gather = |own: &OwnedDataset| own.dataset().gathered(&own.table.all_rows(), Some(Spool::new()?));
        let (training, validation) = (gather(&training)?, validation.as_ref().map(gather).transpose()?);
        let validation = validation.as_ref().map(OwnedDataset::dataset);
        if matches!(self.wishes.method, Method::Forest | Method::Bagging) && checks::base(&self.wishes)? == Base::Trees
        {
            self.wishes.crew = Some(Arc::clone(&collective));
            return self.fit_with(training.dataset(), validation);
        }
        from_first(peers, || self.fit_with(training.dataset(), validation).map(Some))?.ok_or_else(out_of_step)
    }
}
