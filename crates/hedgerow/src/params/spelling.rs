//! Guesses what an unknown parameter name meant.

use super::{Method, Params};
use crate::Error;

/// Our name, and LightGBM's, XGBoost's, CatBoost's and scikit-learn's other names for the same thing.
const OTHER_NAMES: &[(&str, &[&str])] = &[
    ("loss", &["objective", "loss_function"]),
    ("quantile", &["alpha", "quantile_alpha", "quantiles"]),
    ("power", &["tweedie_variance_power", "variance_power"]),
    ("huber_delta", &["huber_slope", "delta"]),
    ("aft_distribution", &["aft_loss_distribution"]),
    ("aft_scale", &["aft_loss_distribution_scale"]),
    ("top_k", &["lambdarank_truncation_level", "lambdarank_num_pair_per_sample"]),
    ("init", &["base_score", "boost_from_average", "init_model", "xgb_model"]),
    ("monotonic_cst", &["monotone_constraints"]),
    ("interaction_cst", &["interaction_constraints"]),
    ("checkpoint", &["snapshot_file", "save_snapshot"]),
    ("checkpoint_every", &["snapshot_freq"]),
    ("n_estimators", &["num_iterations", "num_boost_round", "num_round", "num_trees", "iterations", "max_iter"]),
    ("learning_rate", &["eta", "shrinkage_rate"]),
    ("max_leaf_nodes", &["num_leaves", "max_leaves"]),
    ("max_depth", &["depth"]),
    ("min_samples_leaf", &["min_child_samples", "min_data_in_leaf", "min_child_weight", "min_sum_hessian_in_leaf"]),
    ("min_split_gain", &["gamma", "min_split_loss", "min_gain_to_split"]),
    ("l2_regularization", &["reg_lambda", "lambda", "lambda_l2", "l2_leaf_reg"]),
    ("l1_regularization", &["reg_alpha", "lambda_l1"]),
    ("max_bins", &["max_bin", "border_count"]),
    ("categorical_features", &["categorical_feature", "cat_features", "enable_categorical"]),
    ("class_weight", &["scale_pos_weight", "is_unbalance", "class_weights"]),
    ("subsample", &["bagging_fraction", "max_samples"]),
    ("estimator", &["base_estimator"]),
    ("sampling", &["sampling_method", "data_sample_strategy"]),
    ("max_features", &["colsample_bytree", "colsample_bynode", "colsample_bylevel", "feature_fraction", "rsm"]),
    ("n_iter_no_change", &["early_stopping_rounds", "early_stopping_round"]),
    ("scoring", &["metric", "eval_metric"]),
    ("random_state", &["seed", "random_seed"]),
    ("n_jobs", &["num_threads", "nthread", "thread_count"]),
];

/// The same for linear models, where some of those names mean something else.
const OTHER_LINEAR_NAMES: &[(&str, &[&str])] = &[
    ("l2_regularization", &["alpha", "C", "penalty"]),
    ("l1_regularization", &["l1_ratio"]),
    ("learning_rate", &["eta0"]),
    ("max_iter", &["n_estimators", "epochs", "passes"]),
];

pub fn other_names(name: &str) -> &'static [&'static str] {
    OTHER_NAMES.iter().find(|&&(ours, _)| ours == name).map_or(&[], |(_, theirs)| theirs)
}

/// The names that a method has, or that any has.
fn names(method: Option<Method>) -> Vec<&'static str> {
    let specs = Params::specs().into_iter().filter(|spec| method.is_none_or(|method| spec.methods.contains(&method)));
    specs.map(|spec| spec.name).collect()
}

fn translate(name: &str, method: Option<Method>) -> Option<&'static str> {
    let (linear, names) = (if method == Some(Method::Linear) { OTHER_LINEAR_NAMES } else { &[] }, names(method));
    let mut known = linear.iter().chain(OTHER_NAMES).filter(|(ours, _)| names.contains(ours));
    known.find(|(_, theirs)| theirs.contains(&name)).map(|&(ours, _)| ours)
}

pub fn unknown(name: &str, method: Option<Method>) -> Error {
    let nearest = || {
        let distances = names(method).into_iter().map(|ours| (strsim::levenshtein(name, ours), ours));
        distances.min().filter(|&(distance, ours)| distance * 3 <= ours.len()).map(|(_, ours)| ours)
    };
    Error::UnknownParameter { name: name.to_owned(), meant: translate(name, method).or_else(nearest) }
}

/// The error for a parameter of another method.
pub fn misplaced(name: &'static str, method: Method) -> Error {
    let hint = translate(name, Some(method)).map(|ours| format!("; did you mean '{ours}'?"));
    Error::parameter(name, format!("does not apply to {method}{}", hint.unwrap_or_default()))
}
