//! The model that boosting goes on from: a checkpoint, a warm start or an `init`.

use std::path::PathBuf;

use super::cluster::from_first;
use super::course::Course;
use super::heritage::of_columns;
use crate::model::{Combination, Members, Model, Parts, Standing, Training};
use crate::params::{Base, Settings};
use crate::tree::Constraints;
use crate::{Error, Method, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The same run, which must carry on exactly where it was.
    Checkpoint,
    /// An earlier run, whose rounds count towards `n_estimators`.
    WarmStart,
    /// Any model.
    Init,
}

pub struct Origin {
    pub source: Source,
    /// Its members are trees on the course's columns, and may be none: any other kind of model is among its bases.
    pub model: Model,
    /// The rounds that count as this run's own, and those before them.
    pub own: usize,
    pub inherited: usize,
}

impl Source {
    pub fn refusal(self, problem: impl std::fmt::Display) -> Error {
        match self {
            Self::Checkpoint => Error::parameter(
                "checkpoint",
                format!("is from another run: {problem}. Delete it, or name another file"),
            ),
            Self::WarmStart => {
                Error::parameter("warm_start", format!("cannot go on from the earlier model: {problem}"))
            }
            Self::Init => Error::parameter("init", format!("cannot be built on: {problem}")),
        }
    }
}

impl Origin {
    pub fn find(course: &Course, settings: &Settings, recorded: &Settings) -> Result<Option<Self>> {
        let load = |path: &PathBuf| from_first(course.table.all_rows().peers(), || course.wishes.vault.load(path));
        let saved = settings.checkpoint.as_ref().map(load).transpose()?.flatten();
        let earlier = [
            (Source::Checkpoint, saved.as_ref()),
            (Source::WarmStart, course.wishes.warm_start),
            (Source::Init, course.wishes.init),
        ];
        let Some((source, model)) = earlier.into_iter().find_map(|(source, model)| Some((source, model?))) else {
            return Ok(None);
        };
        check(model, course).map_err(|problem| source.refusal(problem))?;
        if source == Source::Checkpoint {
            check_same_run(model, course, recorded).map_err(|problem| source.refusal(problem))?;
        }

        let is_like_ours = course.base == Base::Trees && is_boosted_trees(model) && *model.schema() == course.schema;
        let parts = match source {
            _ if is_like_ours => model.parts.clone(),
            Source::Init => underneath(model, course)?,
            _ => return Err(source.refusal("it must be boosted trees on the same columns, in the same order")),
        };
        let (rounds, standing) = (parts.members.rounds(), parts.training.standing);
        let inherited =
            if source == Source::Init { rounds } else { standing.map_or(0, |standing| standing.inherited.min(rounds)) };
        if rounds - inherited > settings.n_estimators {
            return Err(
                source.refusal(format!("it has {} rounds, which is more than n_estimators", rounds - inherited))
            );
        }
        let parts = Parts { takes_offset: !course.table.offsets().is_empty(), ..parts };
        Ok(Some(Self { source, model: Model::new(parts, Vec::new()), own: rounds - inherited, inherited }))
    }

    /// How the earlier run stood, if this one is to carry on from there.
    pub fn standing(&self) -> Option<Standing> {
        let fits = |standing: &Standing| match self.source {
            Source::Checkpoint => standing.rounds == self.own,
            Source::WarmStart => standing.rounds >= self.own && standing.best.is_none_or(|best| best.round <= self.own),
            Source::Init => false,
        };
        self.model.training().standing.filter(fits)
    }
}

fn is_boosted_trees(model: &Model) -> bool {
    model.training().method == Method::Boosting
        && model.parts.combination == Combination::Sum
        && matches!(model.parts.members, Members::Trees { .. })
}

/// A model of no rounds, whose scores are another's.
fn underneath(model: &Model, course: &Course) -> Result<Parts> {
    let mut bases = Vec::new();
    for base in model.layers() {
        let parts = Parts { takes_offset: false, bases: Vec::new(), calibration: None, ..base.parts.clone() };
        bases.push(parts.rearranged(&course.schema)?.into());
    }
    Ok(Parts {
        schema: course.schema.clone(),
        baseline: vec![0.0; course.loss.outputs],
        bases,
        combination: Combination::Sum,
        members: Members::Trees { features: Vec::new(), rounds: Vec::new() },
        training: Training::default(),
        ..model.parts.clone()
    })
}

/// Says why a course cannot go on from a model, if it cannot.
fn check(model: &Model, course: &Course) -> Result<(), String> {
    let (Parts { link, baseline, takes_offset, training, .. }, loss) = (&model.parts, &course.loss);
    if !model.custom_members().is_empty() {
        return Err("its members are a user's own; pass its raw scores as the offset instead".into());
    }
    if (*link, baseline.len(), model.classes()) != (loss.link, loss.outputs, course.classes.as_ref()) {
        let [theirs, ours] = [link, &loss.link].map(|link| serde_json::json!(link));
        let (count, outputs) = (baseline.len(), loss.outputs);
        return Err(format!(
            "it has {count} raw scores with link {theirs}, and {} here has {outputs} with link {ours}",
            course.shape
        ));
    }
    if *takes_offset && course.table.offsets().is_empty() {
        return Err("it was trained with an offset, and there is none here".into());
    }
    let (theirs, ours) = (&training.names.targets, &course.wishes.names.targets);
    if theirs != ours && ours.len() == theirs.len() && ours.iter().all(|name| theirs.contains(name)) {
        return Err(format!("its targets are in another order: {theirs:?}"));
    }
    let theirs = of_columns(model, course.table).and_then(|params| {
        Constraints::new(params.monotonic_cst.as_ref(), params.interaction_cst.as_ref(), &course.schema)
    });
    if course.constraints != Constraints::default() && theirs.ok().is_none_or(|theirs| theirs != course.constraints) {
        return Err("it was not trained under the same constraints, so they would not hold".into());
    }
    Ok(())
}

/// Says how a checkpoint's parameters differ from a run's, if they do in anything but when it ends.
fn check_same_run(checkpoint: &Model, course: &Course, recorded: &Settings) -> Result<(), String> {
    let Training { params, fingerprint, .. } = checkpoint.training();
    let (ours, theirs) = (course.record(recorded), |name: &str| params.get(name).unwrap_or_default());
    let differing = ours
        .iter()
        .filter(|&(name, value)| !["n_estimators", "max_time"].contains(&name.as_str()) && theirs(name) != value);
    // What the preset chose differs only because something else does.
    match differing.min_by_key(|(name, _)| !course.wishes.params.is_set(name)) {
        Some(_) if *fingerprint != Some(course.fingerprint) => Err("it was trained on other rows".into()),
        Some((name, value)) => Err(format!("its {name} is {}, and not {value}", theirs(name))),
        None => Ok(()),
    }
}
