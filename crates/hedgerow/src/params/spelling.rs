//! Guesses what an unknown parameter name meant.

use super::Params;
use crate::Error;

/// Our name, and LightGBM's, XGBoost's, CatBoost's and scikit-learn's other names for the same thing.
const OTHER_NAMES: &[(&str, &[&str])] = &[
    ("loss", &["objective", "loss_function"]),
    ("n_estimators", &["num_iterations", "num_boost_round", "num_round", "num_trees", "iterations", "max_iter"]),
    ("learning_rate", &["eta", "shrinkage_rate"]),
    ("max_leaf_nodes", &["num_leaves", "max_leaves"]),
    ("max_depth", &["depth"]),
    ("min_samples_leaf", &["min_child_samples", "min_data_in_leaf", "min_child_weight", "min_sum_hessian_in_leaf"]),
    ("min_split_gain", &["gamma", "min_split_loss", "min_gain_to_split"]),
    ("l2_regularization", &["reg_lambda", "lambda", "lambda_l2", "l2_leaf_reg"]),
    ("l1_regularization", &["reg_alpha", "alpha", "lambda_l1"]),
    ("max_bins", &["max_bin", "border_count"]),
    ("categorical_features", &["categorical_feature", "cat_features", "enable_categorical"]),
    ("class_weight", &["scale_pos_weight", "is_unbalance", "class_weights"]),
    ("subsample", &["bagging_fraction"]),
    ("sampling", &["sampling_method", "data_sample_strategy"]),
    ("max_features", &["colsample_bytree", "colsample_bynode", "colsample_bylevel", "feature_fraction", "rsm"]),
    ("n_iter_no_change", &["early_stopping_rounds", "early_stopping_round"]),
    ("scoring", &["metric", "eval_metric"]),
    ("random_state", &["seed", "random_seed"]),
    ("n_jobs", &["num_threads", "nthread", "thread_count"]),
];

pub fn unknown(name: &str) -> Error {
    let translated = OTHER_NAMES.iter().find(|(_, theirs)| theirs.contains(&name)).map(|&(ours, _)| ours);
    let nearest = || {
        let distances = Params::specs().into_iter().map(|spec| (strsim::levenshtein(name, spec.name), spec.name));
        distances.min().filter(|&(distance, ours)| distance * 3 <= ours.len()).map(|(_, ours)| ours)
    };
    Error::UnknownParameter { name: name.to_owned(), meant: translated.or_else(nearest) }
}
