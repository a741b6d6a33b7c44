//! Says why a model predicts what it does.

mod shap;
