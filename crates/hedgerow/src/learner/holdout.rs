//! Holds rows out of training, to judge it by.

use crate::kernel::random::Key;
use crate::model::Labelled;
use crate::{Error, Result};

/// Splits rows at random into training and validation, class by class if there are classes.
///
/// Every class keeps a row to train on.
pub fn hold_out(all: &Labelled, classes: Option<usize>, fraction: f64, key: Key) -> Result<(Labelled, Labelled)> {
    let stratum = |at: usize| if classes.is_some() { all.targets[at] as usize } else { 0 };
    let mut unseen = vec![0; classes.unwrap_or(1)];
    (0..all.len()).for_each(|at| unseen[stratum(at)] += 1);
    let mut wanted: Vec<usize> =
        unseen.iter().map(|&rows: &usize| ((rows as f64 * fraction).round() as usize).min(rows.max(1) - 1)).collect();
    if wanted.iter().all(|&rows| rows == 0) {
        let problem =
            format!("of {fraction} holds out none of {} rows; raise it, or turn early_stopping off", all.len());
        return Err(Error::parameter("validation_fraction", problem));
    }
    // Selection sampling: each row is taken with the chance that leaves exactly enough for the rest.
    let draw = |at: usize| {
        let (unseen, wanted) = (&mut unseen[stratum(at)], &mut wanted[stratum(at)]);
        let taken = key.child(at).below(*unseen) < *wanted;
        (*unseen, *wanted) = (*unseen - 1, *wanted - usize::from(taken));
        taken
    };
    let held: Vec<bool> = (0..all.len()).map(draw).collect();
    Ok((all.filter(|at| !held[at]), all.filter(|at| held[at])))
}
