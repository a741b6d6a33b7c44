//! What is chosen for the parameters left at "auto", and whether the whole makes sense.

use crate::params::{Base, Choices, NO_RATE, RIDGE_AS_NEEDED, Settings, UNLIMITED};
use crate::{
    Algorithm, Error, Estimator, LossName, MaxFeatures, Method, Metric, Params, Preset, Result, Solver, Voting,
    Weighting, loss,
};

/// With fewer rows than this, those held out would be missed more than they help.
pub const FEWEST_ROWS_TO_HOLD_OUT: usize = 100;

/// What the choices depend on, besides the other parameters.
pub struct Situation {
    pub method: Method,
    pub base: Base,
    /// 0 for regression.
    pub classes: usize,
    pub rows: usize,
    pub has_validation: bool,
}

pub fn settings(params: &Params, situation: &Situation) -> Result<Settings> {
    let usual = usual(params, situation);
    // These mean nothing to L-BFGS, so they say which solver is wanted.
    let solver = match params.solver {
        Solver::Auto if params.batch_size.is_some() => Solver::Sgd,
        Solver::Auto if params.learning_rate.is_some() && situation.method == Method::Linear => Solver::Gd,
        solver => solver,
    };
    let choices = match situation.method {
        Method::Boosting => boosting(params, situation, usual),
        Method::AdaBoost => adaboost(params, situation, usual),
        Method::Forest if situation.classes == 0 => Choices { max_features: MaxFeatures::Share(0.5), ..usual },
        Method::Forest => Choices { max_features: MaxFeatures::Sqrt, ..usual },
        Method::Bagging => usual,
        Method::Linear => {
            Choices { learning_rate: NO_RATE, tol: if solver == Solver::Sgd { 1e-4 } else { usual.tol }, ..usual }
        }
    };
    let settings = Settings { solver, ..params.resolve(choices)? };
    check(&settings, situation).map(|()| settings)
}

/// Full-grown trees on all rows and columns.
fn usual(params: &Params, situation: &Situation) -> Choices {
    Choices {
        loss: loss::usual(situation.classes),
        estimator: Estimator::Tree,
        n_estimators: 100,
        learning_rate: 1.0,
        max_leaf_nodes: UNLIMITED,
        max_depth: if params.estimator == Some(Estimator::Stump) { 1 } else { UNLIMITED },
        min_samples_leaf: 1,
        l2_regularization: if situation.base == Base::Linear && situation.classes == 0 { RIDGE_AS_NEEDED } else { 1.0 },
        subsample: 1.0,
        max_features: MaxFeatures::Share(1.0),
        oob_score: params.bootstrap || params.subsample.is_some_and(|share| share < 1.0),
        early_stopping: false,
        // A few thousand rows show when to stop; more are better spent on learning.
        validation_fraction: (2000.0 / situation.rows as f64).clamp(0.1, 0.2),
        n_iter_no_change: 40,
        tol: 1e-5,
        max_iter: 1000,
    }
}

fn boosting(params: &Params, &Situation { rows, has_validation, base, .. }: &Situation, usual: Choices) -> Choices {
    // Twenty rows a leaf would leave a small table nothing to split.
    let plain = Choices { learning_rate: 0.1, max_leaf_nodes: 31, min_samples_leaf: (rows / 20).clamp(1, 20), ..usual };
    if params.preset == Preset::Plain {
        return Choices { validation_fraction: 0.1, n_iter_no_change: 10, ..plain };
    }
    let enough_rows = rows >= FEWEST_ROWS_TO_HOLD_OUT;
    let early_stopping = params.early_stopping.unwrap_or(has_validation || enough_rows);
    Choices {
        n_estimators: if early_stopping { 2000 } else { 100 },
        learning_rate: if early_stopping { 0.07 } else { 0.1 },
        min_samples_leaf: (rows / 100).clamp(1, 20),
        subsample: if enough_rows && base == Base::Trees { 0.8 } else { 1.0 },
        max_features: MaxFeatures::Share(if enough_rows { 0.5 } else { 1.0 }),
        early_stopping,
        ..plain
    }
}

fn adaboost(params: &Params, situation: &Situation, usual: Choices) -> Choices {
    let is_shaped = params.max_depth.is_some() || params.max_leaf_nodes.is_some();
    let estimator = params.estimator.unwrap_or(if situation.classes == 0 || is_shaped {
        Estimator::Tree
    } else {
        Estimator::Stump
    });
    let early_stopping = params.early_stopping.unwrap_or(situation.has_validation);
    Choices {
        loss: if situation.classes == 0 { LossName::Linear } else { LossName::Exponential },
        estimator,
        max_depth: match estimator {
            Estimator::Stump => 1,
            _ if is_shaped => UNLIMITED,
            _ => 3,
        },
        n_estimators: if early_stopping { 1000 } else { 100 },
        early_stopping,
        ..usual
    }
}

fn check(settings: &Settings, &Situation { method, classes, .. }: &Situation) -> Result<()> {
    let refuse = |holds: bool, name, problem: &str| if holds { Err(Error::parameter(name, problem)) } else { Ok(()) };
    let task = if classes == 0 { "regression" } else { "classification" };
    if let Some(metric) = settings.scoring.filter(|metric| !Metric::applicable(classes > 0).contains(metric)) {
        return Err(Error::parameter("scoring", format!("\"{metric}\" does not apply to {task}")));
    }
    let for_classes = "applies only to classification";
    refuse(classes == 0 && settings.algorithm != Algorithm::Discrete, "algorithm", for_classes)?;
    refuse(classes == 0 && settings.voting != Voting::Soft, "voting", for_classes)?;
    refuse(settings.estimator == Estimator::Stump && settings.max_depth > 1, "max_depth", "must be 1 for a stump")?;
    refuse(
        settings.solver == Solver::Gd && settings.batch_size.is_some(),
        "batch_size",
        "applies only to solver \"sgd\"",
    )?;

    let (uses_all_rows, needs_rows) = (
        !settings.bootstrap && settings.subsample == 1.0,
        "needs rows that are out of bag: turn bootstrap on, or lower subsample",
    );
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
        _ => loss::built_in(settings.loss, classes).map(drop),
    }
}
