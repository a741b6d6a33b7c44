//! Sets a way of learning up for a dataset.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::checks;
use super::examples::read_targets;
use super::fit::Wishes;
use super::footprint::{self, BYTES_A_LABEL};
use super::heritage::{self, Acquaintance};
use super::preset::{self, Situation};
use crate::kernel::random::Key;
use crate::kernel::scratch::Storage;
use crate::loss::{self, Curvature, Loss, Setup, Shape};
use crate::model::{Classes, Dataset, Fingerprint, Labelled};
use crate::params::{Base, Settings};
use crate::table::{Schema, Table};
use crate::threads::Team;
use crate::tree::Constraints;
use crate::{Error, Method, Result, Schedule, Step};

/// All that is decided before any rows are held out.
#[derive(Clone)]
pub struct Course<'a> {
    pub wishes: &'a Wishes<'a>,
    pub base: Base,
    pub table: &'a Table<'a>,
    pub schema: Schema,
    pub classes: Option<Classes>,
    pub shape: Shape,
    pub settings: Settings,
    /// What the preset would choose if no rows could be held out, where holding them out was its own idea.
    pub fallback: Option<Settings>,
    pub loss: Arc<Loss<'a>>,
    pub constraints: Constraints,
    pub fingerprint: Fingerprint,
    pub acquaintance: Acquaintance,
    pub storage: Storage,
}

impl<'a> Course<'a> {
    /// With the dataset's rows. `validation` is the number of rows that there are to validate on, if any were given.
    pub fn new(
        wishes: &'a Wishes,
        data: Dataset<'a>,
        validation: Option<usize>,
        team: &Team,
    ) -> Result<(Self, Labelled)> {
        let (method, base, earlier) = (wishes.method, checks::base(wishes)?, wishes.warm_start.or(wishes.init));
        let params =
            earlier.map_or(Ok(wishes.params.clone()), |model| heritage::inherit(wishes, base, model, data.table))?;
        params.check_scope(method, base)?;
        footprint::check(
            params.memory_limit,
            data.table.rows(),
            data.table.rows() * data.targets.len() * BYTES_A_LABEL,
        )?;
        let (classes, shape, all) = read_targets(data, wishes.task, &params, earlier, team)?;
        checks::wishes(wishes, data, shape)?;

        let situation = Situation {
            method,
            base,
            shape,
            rows: all.total(),
            has_validation: validation.is_some(),
            can_hold_out: true,
            can_fold: all.times.is_none()
                && all.rows.peers().is_alone()
                && earlier.map_or(Ok(true), |model| heritage::has_folded(model, &all, team))?,
            columns: data.table.columns().len(),
            targets: Some(all.truth(team)),
            custom_loss: wishes
                .loss
                .map(|loss| if loss.hessian(&[], &[]).is_some() { Curvature::Exact } else { Curvature::Flat }),
        };
        let settings = preset::settings(&params, &situation)?;
        let is_own_idea =
            settings.early_stopping && params.early_stopping.is_none() && settings.schedule != Schedule::Adaptive;
        let fallback = is_own_idea
            .then(|| preset::settings(&params, &Situation { can_hold_out: false, ..situation }))
            .transpose()?;
        let mut loss = match (wishes.loss, method) {
            (Some(custom), _) => loss::adopt(custom, shape)?,
            (None, Method::Boosting | Method::Linear) => {
                Loss::built_in(&Setup { shape, settings: &settings, smooth: method == Method::Linear })?
            }
            (None, _) => Loss::usual(shape.classes()),
        };
        checks::loss(&loss, &settings, &situation)?;
        if settings.step == Step::Gradient {
            loss.curvature = Curvature::Flat;
        }
        let all = all.fitted_to(data, (&loss.goal, loss.outputs), loss.domain, team)?;
        let schema = Schema::of(data.table, settings.categorical_features.as_deref().unwrap_or_default())?;
        let constraints =
            Constraints::new(settings.monotonic_cst.as_ref(), settings.interaction_cst.as_ref(), &schema)?;
        checks::constraints(&constraints, &loss)?;
        let (table, fingerprint) = (data.table, Fingerprint::of(&all, all.total(), team)?.with_units(&all, team)?);
        let acquaintance = earlier.map_or(Ok(Acquaintance::None), |model| {
            Acquaintance::of(model, &all, (&settings, &schema), &loss.goal, team)
        })?;
        let mut course = Self {
            wishes,
            base,
            table,
            schema,
            classes,
            shape,
            settings,
            fallback,
            loss: loss.into(),
            constraints,
            fingerprint,
            acquaintance,
            storage: Storage::Memory,
        };
        course.storage = footprint::storage(&course, &all, validation.unwrap_or(0), team.size())?;
        Ok((course, all))
    }

    /// Reads validation data.
    pub fn read(&self, data: Dataset, team: &Team) -> Result<Labelled> {
        let problem = match (self.table.offsets().is_empty(), data.table.offsets().is_empty()) {
            (false, true) => "there is no offset, although the training data has one",
            (true, false) => "there is an offset, although the training data has none",
            _ => {
                let labelled = data.weighted(team)?.labelled(self.classes.as_ref(), team)?;
                return labelled.fitted_to(data, (&self.loss.goal, self.loss.outputs), self.loss.domain, team);
            }
        };
        Err(Error::Data(problem.into()))
    }

    /// The parameters that the model remembers.
    pub fn record(&self, settings: &Settings) -> Map<String, Value> {
        let Wishes { method, loss, metric, schedule, init, .. } = *self.wishes;
        let own = [
            ("loss", loss.is_some()),
            ("scoring", metric.is_some()),
            ("learning_rate", schedule.is_some()),
            ("init", init.is_some()),
        ];
        let mut record = settings.record(method, self.base);
        record.extend(own.into_iter().filter(|&(_, is_own)| is_own).map(|(name, _)| (name.into(), "custom".into())));
        record
    }

    pub fn key(&self) -> Key {
        Key(self.settings.random_state.unwrap_or(0))
    }
}
