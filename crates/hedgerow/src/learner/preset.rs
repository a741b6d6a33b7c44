//! What is chosen for the parameters left at "auto".

use super::checks;
use crate::kernel::math::{exp, ln};
use crate::loss::{Curvature, Shape, Targets};
use crate::params::{Base, Choices, NO_RATE, RIDGE_AS_NEEDED, Settings, UNLIMITED};
use crate::{
    Distribution, Estimator, LineSearch, LossName, MaxFeatures, Method, Numbers, Params, Preset, Result, Sampling,
    Solver, Step,
};

/// With fewer rows than this, those held out would be missed more than they help.
pub const FEWEST_ROWS_TO_HOLD_OUT: usize = 100;

/// With more rows than this, the error of one model is mostly bias, which averaging does not mend.
pub const TALL: usize = 500_000;

/// What the choices depend on, besides the other parameters.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub method: Method,
    pub base: Base,
    pub shape: Shape,
    pub rows: usize,
    pub columns: usize,
    pub has_validation: bool,
    /// Whether any rows can be spared for validation.
    pub can_hold_out: bool,
    /// Whether the rows can be dealt into folds at random: they have no times, and no earlier model knows them otherwise.
    pub can_fold: bool,
    /// Those at hand, to take a scale from.
    pub targets: Option<Targets<'a>>,
    /// That of the user's own loss, if there is one.
    pub custom_loss: Option<Curvature>,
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
        Method::Forest if situation.shape.classes() == 0 => Choices { max_features: MaxFeatures::Share(0.5), ..usual },
        Method::Forest => Choices { max_features: MaxFeatures::Sqrt, ..usual },
        Method::Bagging => usual,
        Method::Linear => {
            Choices { learning_rate: NO_RATE, tol: if solver == Solver::Sgd { 1e-4 } else { usual.tol }, ..usual }
        }
    };
    let mut settings = Settings { solver, ..params.resolve(choices)? };
    checks::settings(params, &settings, situation)?;
    situation.targets.map_or(Ok(()), |targets| follow_scale(&mut settings, params, situation, &targets))?;
    Ok(settings)
}

/// Sets the parameters that are in the target's units, so that its scale does not matter.
fn follow_scale(settings: &mut Settings, params: &Params, situation: &Situation, targets: &Targets) -> Result<()> {
    // The median of those of some values that pass a test, or zero.
    let median = |value: &(dyn Fn(usize) -> f64 + Sync), counts: fn(f64) -> bool| {
        let read = |row| (0, value(row), if counts(value(row)) { targets.weight(row) } else { 0.0 });
        targets.quantiles(&[0.5], read).map(|found| found[0])
    };
    if params.huber_delta.is_none() && settings.is_read_by_loss("huber_delta", situation.method) {
        let spread = |values: &[f64]| {
            let middle = median(&|row| values[row], |_| true)?;
            median(&|row| (values[row] - middle).abs(), |distance| distance > 0.0)
        };
        let spreads = (0..targets.width()).map(|at| spread(targets.of_output(at))).sum::<Result<f64>>()?;
        settings.huber_delta = if spreads > 1e-150 { spreads / targets.width() as f64 / 2.0 } else { 1.0 };
    }
    // Under these losses a row's hessian grows with its mean. For counts that are mostly 0 and 1, the penalty stays 1.
    let power = if settings.loss == LossName::Poisson { 1.0 } else { settings.power };
    if params.l2_regularization.is_none()
        && settings.step == Step::Newton
        && matches!(settings.loss, LossName::Poisson | LossName::Tweedie)
    {
        let typical = median(&|row| targets.values[row], |target| target > 0.0)?;
        let hessian = if typical > 0.0 { exp((2.0 - power) * ln(typical)) } else { 1.0 };
        // A linear model's own light ridge does no harm unless the hessians are tiny.
        if situation.base == Base::Trees || (situation.method == Method::Linear && hessian < 0.01) {
            settings.l2_regularization = hessian;
        }
    }
    Ok(())
}

/// Full-grown trees on all rows and columns.
fn usual(params: &Params, situation: &Situation) -> Choices {
    let &Situation { method, base, shape, custom_loss, .. } = situation;
    let loss = match params.asked_loss().unwrap_or(shape.usual_loss()) {
        LossName::Lambdamart if custom_loss.is_some() => LossName::SquaredError,
        LossName::Lambdamart if method == Method::Linear => LossName::Softmax,
        loss => loss,
    };
    let has_no_hessian =
        custom_loss == Some(Curvature::Flat) || matches!(loss, LossName::AbsoluteError | LossName::Quantile);
    // The gradients of these are in units that say nothing of how far to step.
    let has_no_scale =
        params.step == Step::Gradient && matches!(loss, LossName::Poisson | LossName::Tweedie | LossName::Aft);
    let is_unbounded = matches!(shape, Shape::Numbers(_)) && !matches!(loss, LossName::LogLoss | LossName::Cox);
    Choices {
        loss,
        quantile: Numbers(vec![0.5]),
        power: 1.5,
        huber_delta: 1.0,
        focal_gamma: 2.0,
        aft_distribution: Distribution::Normal,
        aft_scale: 1.0,
        top_k: 30,
        line_search: match (method, base) {
            (Method::Boosting, Base::Trees) if has_no_hessian || has_no_scale => LineSearch::Leaf,
            (Method::Boosting, _) if has_no_hessian || has_no_scale => LineSearch::Round,
            _ => LineSearch::None,
        },
        estimator: Estimator::Tree,
        n_estimators: 100,
        learning_rate: 1.0,
        max_leaf_nodes: UNLIMITED,
        max_depth: if params.estimator == Some(Estimator::Stump) { 1 } else { UNLIMITED },
        vector_leaves: matches!(shape, Shape::Numbers(2..) | Shape::Labels(_)),
        min_samples_leaf: 1,
        l2_regularization: if base == Base::Linear && is_unbounded { RIDGE_AS_NEEDED } else { 1.0 },
        subsample: 1.0,
        sampling: Sampling::Uniform,
        max_features: MaxFeatures::Share(1.0),
        oob_score: params.bootstrap || params.subsample.is_some_and(|share| share < 1.0),
        early_stopping: false,
        // A few thousand rows show when to stop; more are better spent on learning.
        validation_fraction: (2000.0 / situation.rows as f64).clamp(0.1, 0.2),
        averaged_folds: 1,
        derived_features: false,
        n_iter_no_change: 40,
        tol: 1e-5,
        max_iter: 1000,
    }
}

fn boosting(params: &Params, situation: &Situation, usual: Choices) -> Choices {
    let &Situation { rows, has_validation, can_hold_out, can_fold, base, .. } = situation;
    // Twenty rows a leaf would leave a small table nothing to split.
    let plain = Choices { learning_rate: 0.1, max_leaf_nodes: 31, min_samples_leaf: (rows / 20).clamp(1, 20), ..usual };
    if params.preset == Preset::Plain {
        return Choices { validation_fraction: 0.1, n_iter_no_change: 10, ..plain };
    }
    let enough_rows = rows >= FEWEST_ROWS_TO_HOLD_OUT;
    let sampled = Choices {
        min_samples_leaf: (rows / 100).clamp(1, 20),
        subsample: if enough_rows && base == Base::Trees { 0.8 } else { 1.0 },
        max_features: MaxFeatures::Share(if enough_rows { 0.5 } else { 1.0 }),
        ..plain
    };
    if !params.early_stopping.unwrap_or(has_validation || (enough_rows && can_hold_out)) {
        return sampled;
    }
    let stopped = Choices { early_stopping: true, n_estimators: 2000, learning_rate: 0.07, ..sampled };
    if base != Base::Trees || !enough_rows {
        return stopped;
    }
    let folds_are_free = can_fold && !has_validation && params.validation_fraction.is_none();
    let averaged_folds = if folds_are_free { folds(situation) } else { 1 };
    // A ranker is served by engines that know only columns.
    let derived_features = situation.shape != Shape::Queries;
    stopped_trees(params, situation, Choices { averaged_folds, derived_features, ..stopped })
}

/// Once early stopping guards against overfitting, the common losses do better with freer trees.
fn stopped_trees(
    params: &Params,
    &Situation { rows, shape, custom_loss, .. }: &Situation,
    stopped: Choices,
) -> Choices {
    let is_common = matches!(stopped.loss, LossName::SquaredError | LossName::LogLoss | LossName::Lambdamart);
    if !is_common || custom_loss == Some(Curvature::Flat) || params.step == Step::Gradient {
        return stopped;
    }
    let free = Choices {
        sampling: if params.subsample.is_none() { Sampling::Gradient } else { Sampling::Uniform },
        subsample: if rows > TALL { 0.3 } else { 0.5 },
        min_samples_leaf: (rows / 5000).clamp(3, 20),
        l2_regularization: 3.0,
        max_features: MaxFeatures::Share(0.6),
        ..stopped
    };
    match shape {
        // One tree must tell all the classes apart. Most of a leaf's classes are unlikely, and have tiny hessians.
        Shape::Classes(3..) if params.vector_leaves != Some(false) => Choices {
            vector_leaves: true,
            max_leaf_nodes: 96,
            min_samples_leaf: free.min_samples_leaf - 1,
            l2_regularization: 0.05,
            max_features: MaxFeatures::Share(0.5),
            ..free
        },
        // Relevances are noisy, and queries far fewer than rows.
        Shape::Queries => Choices { max_leaf_nodes: 12, learning_rate: 0.05, n_iter_no_change: 80, ..free },
        // Fewer and larger steps get further in the same time.
        _ if rows > TALL => Choices { max_leaf_nodes: 96, learning_rate: 0.1, n_estimators: 1000, ..free },
        _ => free,
    }
}

/// The more rows there are, the less an average gains and the more it costs. Each model has its own bins and scores.
fn folds(&Situation { rows, columns, shape, .. }: &Situation) -> usize {
    match (rows, rows * (columns + 10 * shape.classes())) {
        (..=50_000, ..=20_000_000) => 8,
        (..=TALL, ..=100_000_000) => 4,
        _ => 1,
    }
}

fn adaboost(params: &Params, situation: &Situation, usual: Choices) -> Choices {
    let is_shaped = params.max_depth.is_some() || params.max_leaf_nodes.is_some();
    let estimator = params.estimator.unwrap_or(if situation.shape.classes() == 0 || is_shaped {
        Estimator::Tree
    } else {
        Estimator::Stump
    });
    let early_stopping = params.early_stopping.unwrap_or(situation.has_validation);
    Choices {
        loss: if situation.shape.classes() == 0 { LossName::Linear } else { LossName::Exponential },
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
