//! Trains a course's model: follows its recipes, with rows held out of each run if anything watches them.

use std::time::Instant;

use super::course::Course;
use super::examples::Verdict;
use super::heritage::Acquaintance;
use super::holdout::{self, Split};
use super::job::Binned;
use super::monitor::Observers;
use super::recipe::{self, Recipe};
use super::run::{Run, Trained};
use super::{blend, weights};
use crate::model::{Labelled, Model, Training};
use crate::params::Settings;
use crate::table::Table;
use crate::threads::Team;
use crate::{Error, Result, Schedule};

impl Course<'_> {
    pub fn train(
        &self,
        all: Labelled,
        validation: Option<(&Table, Labelled)>,
        binned: Option<&Binned>,
        observers: &mut Observers,
        team: &Team,
    ) -> Result<Model> {
        let (started, mut trained) = (Instant::now(), Vec::new());
        let recipes = recipe::choose(self, &all, started, team)?;
        for (recipe, (all, validation)) in recipes.iter().zip(std::iter::repeat_n((all, validation), recipes.len())) {
            let run = Run { schedule: self.wishes.schedule, validation, binned, started, ..Run::new(recipe) };
            trained.push(self.follow(run, all, observers, team)?);
            if trained.last().is_some_and(|last| last.was_stopped || last.verdict.is_none()) {
                break;
            }
        }
        self.conclude(blend::blend(trained, &self.loss, team)?, team)
    }

    /// A model that is fitted only to be scored on rows that are held out, if any can be.
    pub fn trial(&self, all: &Labelled, team: &Team) -> Result<Option<Model>> {
        let Some((training, held)) = self.hold_out(all, team)? else { return Ok(None) };
        let mut recipe = recipe::choose(self, &training, Instant::now(), team)?.swap_remove(0);
        recipe.settings.checkpoint = None;
        let (schedule, validation) = (self.wishes.schedule, Some((self.table, held)));
        let run = Run { schedule, validation, holds_out: true, ..Run::new(&recipe) };
        self.conclude(run.on(self, training, &mut Observers::default(), team)?, team).map(Some)
    }

    /// Scores a model and calibrates its intervals, if it has a verdict.
    fn conclude(&self, Trained { mut model, verdict, .. }: Trained, team: &Team) -> Result<Model> {
        let Some(Verdict { labelled, scores, .. }) = verdict else { return Ok(model) };
        let predictions = model.parts.link.predict_rows(&scores, model.baseline().len(), labelled.len(), team)?;
        model
            .validate_by(&predictions, &labelled, self.settings.scoring.as_slice(), team)
            .map_err(Error::in_validation)?;
        // An earlier model may have learned from these rows, and intervals would then be too narrow.
        model
            .parts
            .calibration
            .take_if(|_| model.parts.training.held_out && self.acquaintance == Acquaintance::Unknown);
        Ok(model)
    }

    fn follow(&self, run: Run, all: Labelled, observers: &mut Observers, team: &Team) -> Result<Trained> {
        if let Some(folds) = self.folds(&all, team)? {
            let validation = Some((self.table, all.clone()));
            return Run { validation, holds_out: true, folds, ..run }.on(self, all, observers, team);
        }
        let alone = &Settings { averaged_folds: 1, ..run.settings.clone() };
        let (Settings { early_stopping, schedule, validation_fraction, .. }, run) =
            (alone, Run { settings: alone, recorded: alone, ..run });
        let watches = *validation_fraction > 0.0 && (*early_stopping || *schedule == Schedule::Adaptive);
        if run.validation.is_some() || !watches {
            return run.on(self, all, observers, team);
        }
        let is_worthwhile = self.fallback.is_none() || holdout::is_ample(&all, &self.loss.goal, team)?;
        let split =
            if is_worthwhile && self.acquaintance != Acquaintance::Learned { self.hold_out(&all, team)? } else { None };
        match (split, &self.fallback) {
            (Some((training, held)), _) => {
                let all = all.times.is_some().then_some(all);
                let run = Run { validation: Some((self.table, held)), holds_out: true, ..run };
                match all {
                    Some(all) => self.rehearse_and_run(training, all, run, observers, team),
                    None => run.on(self, training, observers, team),
                }
            }
            (None, Some(settings)) => {
                let ideas = if settings.derived_features { run.ideas } else { &[] };
                Run { settings, recorded: settings, ideas, ..run }.on(self, all, observers, team)
            }
            (None, None) if self.acquaintance == Acquaintance::Learned => {
                let problem = "cannot hold out rows that the earlier model has learned from; give validation data, or turn it off";
                Err(Error::parameter("early_stopping", problem))
            }
            (None, None) => {
                let problem = format!(
                    "of {validation_fraction} holds out none of {} rows, given their classes, groups and times; raise it, or turn early_stopping off",
                    all.total()
                );
                Err(Error::parameter("validation_fraction", problem))
            }
        }
    }

    /// The folds to average, unless there is to be one model. The preset gives up its own idea where the rows do not suit it.
    fn folds(&self, all: &Labelled, team: &Team) -> Result<Option<Vec<Split>>> {
        let (count, goal, is_asked) =
            (self.settings.averaged_folds, &self.loss.goal, self.wishes.params.averaged_folds.is_some());
        let give_up =
            |problem: String| if is_asked { Err(Error::parameter("averaged_folds", problem)) } else { Ok(None) };
        if count == 1 {
            return Ok(None);
        } else if self.acquaintance != Acquaintance::None {
            return give_up("must be 1, or else deal the same rows into the same folds as the earlier model's".into());
        } else if !holdout::fills_folds(all, goal, count) {
            return give_up(format!("of {count} needs {} rows, groups, queries or events", 2 * count));
        }
        let folding = holdout::deal(all, goal, count, self.key().child(0))?;
        let folds = team.try_map(0..count, |fold, _| folding(fold))?;
        let Some(classes) = self.classes.as_ref().filter(|_| !is_asked) else { return Ok(Some(folds)) };
        let factors =
            self.settings.class_weight.as_ref().map(|by| weights::class_factors(by, Some(classes), [all], team));
        let factors = factors.transpose()?.unwrap_or_else(|| vec![1.0; classes.len()]);
        Ok(holdout::judge_fairly(&folds, &factors).then_some(folds))
    }

    fn hold_out(&self, all: &Labelled, team: &Team) -> Result<Option<Split>> {
        holdout::hold_out(all, &self.loss.goal, self.settings.validation_fraction, self.key().child(0), team)
    }

    /// The latest rows say most about the future. So they only choose the rounds, which are then taken on all rows.
    fn rehearse_and_run(
        &self,
        training: Labelled,
        all: Labelled,
        run: Run,
        observers: &mut Observers,
        team: &Team,
    ) -> Result<Trained> {
        let Run { settings, ideas, key, binned, started, .. } = run;
        let halfway = settings.max_time.map(|seconds| seconds.midpoint(started.elapsed().as_secs_f64()));
        let rehearsal = Run { settings: &Settings { max_time: halfway, ..settings.clone() }, ..run }
            .on(self, training, observers, team)?;
        let (rounds, record) = (rehearsal.model.rounds(), rehearsal.model.parts.training);
        let standing = record.standing.unwrap_or_default();
        let as_before =
            |round: usize| Ok(record.history.rate_of(round, standing.rounds).unwrap_or(settings.learning_rate));
        let settings = Settings {
            n_estimators: rounds - standing.inherited,
            early_stopping: false,
            schedule: Schedule::Constant,
            max_time: None,
            checkpoint: None,
            ..settings.clone()
        };
        let recipe = Recipe { settings, ideas: ideas.into(), key };
        let run = Run { schedule: Some(&as_before), binned, ..Run::new(&recipe) };
        let mut model = run.on(self, all, &mut Observers::default(), team)?.model;
        let Training { rows, estimator_weights, estimator_errors, .. } = std::mem::take(&mut model.parts.training);
        model.parts.training = Training { rows, estimator_weights, estimator_errors, ..record };
        Ok(Trained { model, ..rehearsal })
    }
}
