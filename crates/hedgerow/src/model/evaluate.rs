//! Scoring a model on rows whose targets are known.

use super::intervals::Calibration;
use super::{Dataset, Labelled, Model, Parts, Predictor};
use crate::metric::{Metric, Outcomes};
use crate::threads::{self, Team};
use crate::{Error, Result};

impl Model {
    /// The metrics that are usual for the model and are defined on the data.
    pub fn evaluate(&self, data: Dataset) -> Result<Vec<(Metric, f64)>> {
        self.predictor().evaluate(data, &[])
    }

    /// Scores the model on validation data, and keeps the scores in its record of training.
    pub fn validated(mut self, data: Dataset) -> Result<Self> {
        let team = Team::new(threads::count(None), None);
        let labelled = self.read(data, &team)?;
        self.validate_by(&self.predict_rows(data.table, &labelled.rows, &team)?.values, &labelled, &[], &team)?;
        self.parts.training.held_out = false;
        Ok(self)
    }

    pub(crate) fn read(&self, data: Dataset, team: &Team) -> Result<Labelled> {
        data.weighted(team)?.labelled(self.classes(), team)?.fitted_to(
            data,
            (self.goal(), self.baseline().len()),
            None,
            team,
        )
    }

    /// Records the scores of its predictions for some rows, and calibrates its intervals on them.
    pub(crate) fn validate_by(
        &mut self,
        predictions: &[f64],
        labelled: &Labelled,
        extra: &[Metric],
        team: &Team,
    ) -> Result<()> {
        let Parts { goal, training, calibration, .. } = &mut self.parts;
        Outcomes { predictions, goal, truth: labelled.truth(team) }.whole(|outcomes| {
            (training.validation, training.validation_rows) = (outcomes.measure_all(extra)?, labelled.total());
            *calibration = Calibration::of(outcomes)?;
            Ok(())
        })
    }
}

impl Predictor<'_> {
    /// See [`Model::evaluate`]. It measures some metrics besides the usual ones.
    pub fn evaluate(&self, data: Dataset, extra: &[Metric]) -> Result<Vec<(Metric, f64)>> {
        match extra.iter().find(|metric| !metric.applies_to(self.model.goal())) {
            Some(metric) => {
                Err(Error::parameter("metrics", format!("lists \"{metric}\", which does not apply to this model")))
            }
            None => self.judge(data, |outcomes| outcomes.measure_all(extra)),
        }
    }

    pub(crate) fn judge<T>(&self, data: Dataset, judge: impl FnOnce(&Outcomes) -> Result<T>) -> Result<T> {
        let (model, team) = (self.model, &self.team(data.table));
        let labelled = model.read(data, team)?;
        let predictions = model.predict_rows(data.table, &labelled.rows, team)?.values;
        judge(&Outcomes { predictions: &predictions, goal: model.goal(), truth: labelled.truth(team) })
    }
}
