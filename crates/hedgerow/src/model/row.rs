//! Predicts one row on the calling thread, with the bits that a table would give it.

use super::offsets::add_offsets;
use super::prepared::Prepared;
use super::{Members, Model, Parts, Voter};
use crate::kernel::select::Weighted;
use crate::linear::{Linear, RowTerms};
use crate::table::Row;
use crate::threads::Team;
use crate::tree::Trail;
use crate::{Error, Result};

/// Room for predicting rows. It serves any model, and allocates only while it grows to fit.
#[derive(Default)]
pub struct Workspace {
    scores: Vec<[f64; 1]>,
    base_scores: Vec<[f64; 1]>,
    predictions: Vec<f64>,
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    bins: Vec<u8>,
    trail: Trail,
    terms: RowTerms,
    member_scores: Vec<f64>,
    member_predictions: Vec<f64>,
    votes: Vec<Weighted>,
}

impl Model {
    /// What [`predict`](Self::predict) would give one row. It wakes no thread and, once the workspace has grown, allocates
    /// nothing.
    ///
    /// ```
    /// # use hedgerow::{Column, Dataset, Learner, Method, Params, Table, Task};
    /// use hedgerow::{Cell, Row, Workspace};
    /// # let table = Table::new([("age", Column::numbers(vec![41, 29])), ("plan", Column::text(["pro", "free"].map(Some)))])?;
    /// # let learner = Learner::new(Method::Boosting, Task::Regression, Params::default());
    /// # let model = learner.fit(Dataset::new(&table, &Column::numbers(vec![3, 1])))?;
    ///
    /// let mut workspace = Workspace::default();
    /// let row = [Cell::Number(41.0), Cell::Text("pro")];
    /// assert_eq!(model.predict_row(Row::new(&row), &mut workspace)?, model.predict(&table)?.row(0));
    /// # Ok::<(), hedgerow::Error>(())
    /// ```
    pub fn predict_row<'w>(&self, row: Row, workspace: &'w mut Workspace) -> Result<&'w [f64]> {
        self.predict_row_raw(row, workspace)?;
        self.parts.link.predict_row(workspace.scores.as_flattened(), &mut workspace.predictions);
        Ok(&workspace.predictions)
    }

    /// The same, but the scores before the link.
    pub fn predict_row_raw<'w>(&self, row: Row, workspace: &'w mut Workspace) -> Result<&'w [f64]> {
        let Workspace { scores, base_scores, scratch, .. } = workspace;
        row.check(self.schema())?;
        self.check_offsets(row.offsets.len())?;
        self.start(scores);
        add_offsets(scores.as_flattened_mut(), row.offsets)?;
        for base in self.parts.bases.iter().map(|base| &base.0) {
            base.start(base_scores);
            base.add_rounds(&row, base_scores, scratch)?;
            scores.iter_mut().zip(&*base_scores).for_each(|([score], [base])| *score += base);
        }
        self.add_rounds(&row, scores, scratch)?;
        Ok(scores.as_flattened())
    }

    fn start(&self, sums: &mut Vec<[f64; 1]>) {
        sums.clear();
        for _ in 0..=self.parts.combination.first_sum(self.rounds().saturating_sub(1)) {
            sums.extend(self.baseline().as_chunks().0);
        }
    }

    /// Adds the rounds to a row's sums, and leaves its raw scores in their place.
    fn add_rounds(&self, row: &Row, sums: &mut Vec<[f64; 1]>, scratch: &mut Scratch) -> Result<()> {
        let Parts { schema, combination, members, .. } = &self.parts;
        let prepared = self.prepared.get().map_or_else(|| self.prepare(&Team::new(1, None)), Ok)?;
        match (members, prepared) {
            (_, Prepared::Trees(trees)) => {
                let bins = &mut scratch.bins;
                bins.clone_from(&trees.absent);
                row.try_for_each(|column, cell| {
                    trees.codebook.encode_cell(schema, (column, cell), row.is_array(), bins)
                })?;
                trees.codebook.encode_derived(schema, row, bins)?;
                trees.grove(self).add(bins, sums.as_flattened_mut(), &mut scratch.trail);
            }
            (Members::Linear { rounds, .. }, Prepared::Linear(basis)) => {
                scratch.terms.read(basis, schema, row)?;
                for (round, voters) in rounds.iter().enumerate() {
                    let sums = &mut sums.as_flattened_mut()[combination.first_sum(round)..];
                    voters.iter().for_each(|voter| scratch.add_vote(voter, sums));
                }
            }
            _ => return Err(Error::Unsupported("members that your own estimator fitted predict tables alone".into())),
        }
        combination.finish(sums, (members.rounds(), 1), &mut scratch.votes);
        Ok(())
    }
}

impl Scratch {
    fn add_vote(&mut self, voter: &Voter<Linear>, sums: &mut [f64]) {
        self.member_scores.clear();
        self.member_scores.extend(voter.function.weights.iter().map(|weights| self.terms.score(weights)));
        voter.function.link.predict_row(&self.member_scores, &mut self.member_predictions);
        let ballots = self.member_predictions.chunks_exact_mut(voter.ballot());
        let votes = ballots.flat_map(|prediction| voter.vote.cast_one(prediction));
        sums[voter.first_output..].iter_mut().zip(votes).for_each(|(sum, vote)| *sum += vote);
    }
}
