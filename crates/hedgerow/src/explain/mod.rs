//! Says why a model predicts what it does.

mod comparison;
mod dependence;
mod importance;
mod shap;
mod tree_text;

pub use comparison::Comparison;
pub use dependence::{Cells, Dependence};
pub use importance::Permutation;
pub use tree_text::{Line, TreeText};

use crate::{Error, Model, Result};

impl Model {
    /// Fails if the model would not notice that a table's column had been replaced.
    fn check_reads_table(&self) -> Result<()> {
        let problem = "your own estimator fitted the model's members; use scikit-learn's inspection module";
        if self.custom_members().is_empty() { Ok(()) } else { Err(Error::Unsupported(problem.into())) }
    }
}
