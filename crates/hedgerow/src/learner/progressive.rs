//! Scores a stream's model on its latest rows, each predicted before it was learned from.

use std::collections::VecDeque;

use crate::Result;
use crate::kernel::{TILE, consecutive};
use crate::linear::{Design, Memory};
use crate::loss::{Goal, Link, Runs, Targets};
use crate::metric::Outcomes;
use crate::model::{Estimate, EstimateKind, Labelled};
use crate::threads::{Team, ranges};

/// An estimate is from about this many predicted values, and from the last quarter of the rows at most.
const ESTIMATE_VALUES: usize = 200_000;

#[derive(Default)]
pub struct Recent {
    /// The latest batches' predictions and rows.
    batches: VecDeque<(Vec<f64>, Labelled)>,
    seen: usize,
}

impl Recent {
    /// A batch's predictions, if they are wanted. In a long stream, one batch in several is enough.
    pub fn predict(&mut self, memory: &Memory, link: Link, design: &Design, targets: &Targets) -> Option<Vec<f64>> {
        self.seen += 1;
        let weights = self.seen.is_multiple_of(1 + self.seen.min(256) / 32).then(|| memory.weights())?;
        let (width, mut scores) = (link.width(weights.len()), vec![[0.0; TILE]; weights.len()]);
        let mut predictions = vec![0.0; design.rows() * width];
        for (tile, out) in ranges(design.rows(), TILE).zip(predictions.chunks_mut(TILE * width)) {
            let rows = &consecutive(tile.start)[..tile.len()];
            design.score_all(rows, weights.iter().map(Vec::as_slice), &mut scores);
            targets.add_offsets(rows, &mut scores);
            link.predict(&scores, out);
        }
        Some(predictions)
    }

    /// Keeps a batch of a stream that has had so many rows.
    pub fn remember(&mut self, predictions: Vec<f64>, rows: Labelled, all_rows: usize) {
        let wanted = (ESTIMATE_VALUES / (predictions.len() / rows.len())).min(all_rows / 4).max(1);
        self.batches.push_back((predictions, rows));
        while self.batches.iter().skip(1).map(|(_, rows)| rows.len()).sum::<usize>() >= wanted {
            self.batches.pop_front();
        }
    }

    pub fn forget(&mut self) {
        self.batches.clear();
    }

    pub fn estimate(&self, goal: &Goal, all_rows: usize) -> Result<Option<Estimate>> {
        let (batches, team) = (self.batches.iter(), &Team::new(1, None));
        let predictions: Vec<f64> = batches.clone().flat_map(|(predictions, _)| predictions).copied().collect();
        let (targets, weights): (Vec<f64>, Vec<f64>) = batches.clone().flat_map(|(_, rows)| rows.iter()).unzip();
        // Predictions made before anything was learned say nothing.
        if targets.is_empty() || targets.len() == all_rows {
            return Ok(None);
        }
        let joined = |at: usize| batches.clone().flat_map(|(_, rows)| &rows.more_targets[at]).copied().collect();
        let more: Vec<Vec<f64>> = (0..self.batches[0].1.more_targets.len()).map(joined).collect();
        let runs = goal.is_survival().then(|| Runs::of_times(&targets, team)).transpose()?;
        let truth = Targets { more: &more, runs: runs.as_ref(), ..Targets::new(&targets, Some(&weights), team) };
        let scores = Outcomes { predictions: &predictions, goal, truth }.measure_all(&[])?;
        Ok(Some(Estimate { kind: EstimateKind::Progressive, rows: targets.len(), scores }))
    }
}
