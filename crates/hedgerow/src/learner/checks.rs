//! Refuses what does not go together, so that nothing that was asked for is passed over in silence.

use super::fit::Wishes;
use super::preset::Situation;
use crate::loss::{Goal, Link, Loss, Shape};
use crate::model::{Dataset, Labelled};
use crate::params::{Base, Settings, TUNINGS};
use crate::tree::Constraints;
use crate::{
    Algorithm, Error, Estimator, Init, LineSearch, LossName, Method, Params, Result, Solver, Voting, Weighting,
};

fn refuse(holds: bool, name: &'static str, problem: impl Into<String>) -> Result<()> {
    if holds { Err(Error::parameter(name, problem)) } else { Ok(()) }
}

/// What the members are.
pub fn base(&Wishes { method, weak_learner, ref params, .. }: &Wishes) -> Result<Base> {
    match (method, weak_learner, params.estimator) {
        (Method::Forest | Method::Linear, Some(_), _) => {
            Err(Error::Unsupported(format!("{method} takes no weak learner")))
        }
        (_, Some(_), Some(_)) => {
            Err(Error::parameter("estimator", "cannot be set as well as a weak learner of your own"))
        }
        (_, Some(_), None) => Ok(Base::Custom),
        (Method::Linear, ..) | (_, _, Some(Estimator::Linear)) => Ok(Base::Linear),
        _ => Ok(Base::Trees),
    }
}

pub fn wishes(wishes: &Wishes, data: Dataset, shape: Shape) -> Result<()> {
    let Wishes { method, ref params, loss, metric, schedule, init, warm_start, .. } = *wishes;
    let (is_boosting, elsewhere) = (method == Method::Boosting, format!("does not apply to {method}"));
    let (has_rounds, takes_any_loss) =
        (is_boosting || method == Method::AdaBoost, is_boosting || method == Method::Linear);
    refuse(loss.is_some() && !takes_any_loss, "loss", format!("of your own {elsewhere}"))?;
    refuse(loss.is_some() && params.asked_loss().is_some(), "loss", "cannot be your own as well as a built-in one")?;
    refuse(metric.is_some() && !has_rounds, "scoring", &elsewhere)?;
    refuse(metric.is_some() && params.scoring.is_some(), "scoring", "cannot be your own as well as a built-in metric")?;
    refuse(schedule.is_some() && !is_boosting, "learning_rate", format!("must be a number for {method}"))?;
    refuse(init.is_some() && !is_boosting, "init", &elsewhere)?;
    refuse(init.is_some() && params.init != Init::Best, "init", "cannot be a model as well as a constant")?;
    refuse(
        warm_start.is_some() && !(is_boosting && base(wishes)? == Base::Trees),
        "warm_start",
        "applies only to boosted trees",
    )?;
    refuse(!data.table.offsets().is_empty() && !takes_any_loss, "offset", &elsewhere)?;
    match shape {
        Shape::Numbers(1) | Shape::Classes(_) => Ok(()),
        _ if takes_any_loss => Ok(()),
        _ => Err(Error::Unsupported(format!("{method} does not do {shape}; gradient boosting does"))),
    }
}

pub fn settings(
    params: &Params,
    settings: &Settings,
    &Situation { method, base, shape, has_validation, can_fold, .. }: &Situation,
) -> Result<()> {
    let (classes, for_classes) = (shape.classes(), "applies only to classification");
    for (name, loss) in TUNINGS.into_iter().filter(|(name, _)| params.is_set(name)) {
        refuse(!settings.is_read_by_loss(name, method), name, format!("applies only to loss \"{loss}\""))?;
    }
    refuse(classes == 0 && settings.algorithm != Algorithm::Discrete, "algorithm", for_classes)?;
    refuse(classes == 0 && settings.voting != Voting::Soft, "voting", for_classes)?;
    refuse(settings.estimator == Estimator::Stump && settings.max_depth > 1, "max_depth", "must be 1 for a stump")?;
    refuse(
        settings.solver == Solver::Gd && settings.batch_size.is_some(),
        "batch_size",
        "applies only to solver \"sgd\"",
    )?;
    refuse(
        settings.checkpoint_every.is_some() && settings.checkpoint.is_none(),
        "checkpoint_every",
        "needs a checkpoint",
    )?;
    refuse(
        method == Method::AdaBoost && settings.validation_fraction == 0.0,
        "validation_fraction",
        "must be above 0 for AdaBoost",
    )?;
    refuse(settings.line_search == LineSearch::Leaf && base != Base::Trees, "line_search", "by \"leaf\" needs trees")?;

    let is_folded = settings.averaged_folds > 1;
    refuse(is_folded && has_validation, "averaged_folds", "must be 1 when there is validation data")?;
    refuse(
        is_folded && params.validation_fraction.is_some(),
        "averaged_folds",
        "must be 1 when validation_fraction is set",
    )?;
    refuse(
        is_folded && !can_fold,
        "averaged_folds",
        "must be 1 when rows have times, or an earlier model had other folds",
    )?;

    let uses_all_rows = !settings.bootstrap && settings.subsample == 1.0;
    let needs_rows = "needs rows that are out of bag: turn bootstrap on, or lower subsample";
    refuse(uses_all_rows && settings.oob_score, "oob_score", needs_rows)?;
    refuse(uses_all_rows && settings.estimator_weighting == Weighting::OutOfBag, "estimator_weighting", needs_rows)?;
    match (method, classes, settings.loss) {
        (Method::AdaBoost, _, LossName::Exponential) | (Method::AdaBoost, 0, LossName::Linear | LossName::Square) => {
            Ok(())
        }
        (Method::AdaBoost, 0, _) => {
            refuse(true, "loss", "must be \"linear\", \"square\" or \"exponential\" for AdaBoost.R2")
        }
        (Method::AdaBoost, ..) => refuse(true, "loss", "is always \"exponential\" for an AdaBoost classifier"),
        _ => Ok(()),
    }
}

pub fn loss(loss: &Loss, settings: &Settings, &Situation { method, shape, custom_loss, .. }: &Situation) -> Result<()> {
    let name = if custom_loss.is_some() { "a loss of your own".into() } else { format!("loss \"{}\"", settings.loss) };
    if let Some(metric) = settings.scoring {
        refuse(
            !metric.applies_to(&loss.goal),
            "scoring",
            format!("\"{metric}\" does not apply to {shape} with {name}"),
        )?;
    }
    let ties_rows = loss.is_joint() && custom_loss.is_none();
    let is_lambdamart = ties_rows && settings.loss == LossName::Lambdamart;
    refuse(
        ties_rows && settings.line_search == LineSearch::Leaf,
        "line_search",
        format!("by \"leaf\" does not apply to {name}, in which rows depend on each other"),
    )?;
    refuse(
        is_lambdamart && settings.line_search == LineSearch::Round,
        "line_search",
        format!("does not apply to {name}, which is not smooth"),
    )?;
    refuse(
        is_lambdamart && method == Method::Linear,
        "loss",
        "\"lambdamart\" is not smooth enough for a linear model; use \"softmax\"",
    )?;
    refuse(loss.is_joint() && settings.solver == Solver::Sgd, "solver", format!("\"sgd\" does not apply to {name}"))?;
    if let Init::Constant(scores) = &settings.init {
        let (given, outputs) = (scores.0.len(), loss.outputs);
        refuse(
            given != 1 && given != outputs,
            "init",
            format!("has {given} numbers, but a row has {outputs} raw scores"),
        )?;
    }
    Ok(())
}

/// Fails where no model would be better than another.
pub fn signal(rows: &Labelled, goal: &Goal) -> Result<()> {
    let has_any = |values: &[f64]| rows.rows.peers().any(values.iter().any(|&value| value != 0.0));
    match goal {
        Goal::Order if !has_any(&rows.targets)? => {
            Err(Error::Data("no row has a relevance above 0, so every order is as good as another".into()))
        }
        Goal::Hazard | Goal::Lifetime if !has_any(&rows.more_targets[0])? => {
            Err(Error::Data("no row has an event: every time is censored".into()))
        }
        _ => Ok(()),
    }
}

pub fn constraints(constraints: &Constraints, loss: &Loss) -> Result<()> {
    let problem = "does not apply to three or more classes, whose probabilities cannot all rise";
    refuse(constraints.is_monotone() && loss.link == Link::Softmax, "monotonic_cst", problem)
}
