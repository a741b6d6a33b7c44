//! Decision trees as members of AdaBoost and bagging.

use super::{Answers, Subject, Weak};
use crate::Result;
use crate::features::Matrix;
use crate::kernel::TILE;
use crate::kernel::random::Key;
use crate::learner::job::{Assembly, Job};
use crate::loss::Targets;
use crate::model::{Members, Voter};
use crate::peers::Peers;
use crate::threads::Team;
use crate::tree::{Cart, Limits, Tree, Walk};

pub struct Trees<'a> {
    cart: Cart,
    validation: Option<Matrix>,
    team: &'a Team<'a>,
}

impl<'a> Trees<'a> {
    pub fn new(job: Job<'a>) -> Result<Self> {
        let (Job { settings, schema, team, .. }, plan) = (job, job.plan()?);
        let (training, validation) = job.bin(&plan)?;
        let limits = Limits {
            max_leaves: settings.max_leaf_nodes,
            max_depth: settings.max_depth,
            min_rows: settings.min_samples_leaf as u32,
            min_gain: settings.min_split_gain,
            columns_a_split: settings.max_features.of(schema.fields().len()),
        };
        let validation = validation.map(|columns| Matrix::new(columns, team)).transpose()?;
        Ok(Self { cart: Cart::new(Matrix::new(training, team)?, plan.into_owned(), limits), validation, team })
    }
}

/// Turns a matrix with so many lines on its side.
fn transpose(values: &[f64], lines: usize) -> Vec<f64> {
    let (length, mut turned) = (values.len() / lines, vec![0.0; values.len()]);
    for (line, values) in values.chunks_exact(length).enumerate() {
        turned.chunks_exact_mut(lines).zip(values).for_each(|(turned, &value)| turned[line] = value);
    }
    turned
}

impl Weak for Trees<'_> {
    type Member = Tree;

    fn fit(&self, targets: &Targets, classes: usize, key: Key) -> Result<Tree> {
        self.cart.grow(targets, classes, key)
    }

    fn answer(&self, tree: &Tree, subject: Subject, team: &Team) -> Result<Answers> {
        let (matrix, walk) = (subject.pick(&self.cart.matrix, self.validation.as_ref()), Walk::new(&tree.splits));
        let mut leaves = vec![0; subject.count(matrix.rows())];
        team.map_rows_mut(&mut leaves, |part, leaves| {
            let bin = matrix.lookup();
            for (first, leaves) in part.step_by(TILE).zip(leaves.chunks_mut(TILE)) {
                let mut rows = [0; TILE];
                rows.iter_mut().zip(first..first + leaves.len()).for_each(|(row, at)| *row = subject.row(at));
                leaves
                    .copy_from_slice(&walk.leaves(leaves.len(), |at, feature| bin(rows[at], feature))[..leaves.len()]);
            }
        })?;
        Ok(Answers::by_leaf(transpose(&tree.values, tree.width()), tree.width(), leaves))
    }

    fn pool(own: Vec<Tree>, crew: Peers) -> Result<Vec<Tree>> {
        Ok(crew.gather(own)?.into_iter().flatten().collect())
    }

    fn assemble(self, rounds: Vec<Vec<Voter<Tree>>>) -> Result<Assembly> {
        let cast = |Voter { function: mut tree, vote, first_output }: Voter<Tree>| {
            tree.gains.iter_mut().for_each(|gain| *gain *= vote.weight());
            let votes = vote.cast(&transpose(&tree.values, tree.width()), tree.width());
            Tree { first_output, values: transpose(&votes, tree.leaves()), ..tree }
        };
        let rounds = self.team.map(rounds, |voters| voters.into_iter().map(cast).collect())?;
        Ok(Members::trees(&self.cart.plan, rounds, self.team)?.into())
    }
}
