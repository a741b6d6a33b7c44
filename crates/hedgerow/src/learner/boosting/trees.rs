//! Boosts histogram trees, whose backend keeps the scores and gradients beside the bins.

use super::checkpoint::Checkpoints;
use super::{Stepper, baseline, boost, leaves};
use crate::Result;
use crate::kernel::random::Key;
use crate::learner::job::{Job, Outcome};
use crate::learner::monitor::Monitor;
use crate::loss::Link;
use crate::model::Members;
use crate::tree::{Backend, Cpu, Grower, Losses, Problem, RowSample, Tree};

pub fn boost_trees(job: Job, monitor: &mut Monitor) -> Result<Outcome> {
    let (Job { settings, schema, loss, team, .. }, checkpoints) = (job, Checkpoints::new(job.settings));
    let (plan, training, validation) = job.bin()?;
    let problem = Problem {
        plan: &plan,
        loss,
        sample: RowSample { share: settings.subsample, method: settings.sampling },
        training: (training, job.targets()),
        validation: validation.zip(job.validation.map(|part| part.targets(team))),
    };
    let grower = Grower {
        plan: &plan,
        loss,
        constraints: &job.course.constraints,
        vector_leaves: loss.outputs > 1 && !matches!(loss.link, Link::Softmax | Link::Sorted),
        max_leaves: settings.max_leaf_nodes,
        max_depth: settings.max_depth,
        min_rows: settings.min_samples_leaf as u32,
        min_gain: settings.min_split_gain,
        l1: settings.l1_regularization,
        l2: settings.l2_regularization,
        columns: schema.fields().len(),
        columns_a_split: settings.max_features.of(schema.fields().len()),
    };
    let (backend, baseline) = (Box::new(Cpu::new(problem)?), &baseline(job)?);
    let mut trees = Trees { job, backend, grower, baseline, rounds: Vec::new(), checkpoints };
    boost(&mut trees, baseline, job, monitor)?;
    let mut rounds = std::mem::take(&mut trees.rounds);
    rounds.truncate(monitor.new_rounds_to_keep());
    trees.outcome(rounds)
}

fn scaled(trees: Vec<Tree>, factor: f64) -> Vec<Tree> {
    trees.into_iter().map(|tree| tree.scaled(factor)).collect()
}

/// A histogram tree for each output, or one with vector leaves for all.
struct Trees<'a> {
    job: Job<'a>,
    backend: Box<dyn Backend + 'a>,
    grower: Grower<'a>,
    baseline: &'a [f64],
    rounds: Vec<Vec<Tree>>,
    checkpoints: Option<Checkpoints<'a>>,
}

impl Trees<'_> {
    fn outcome(&self, rounds: Vec<Vec<Tree>>) -> Result<Outcome> {
        Ok(Outcome::sum(
            self.job.loss.link,
            self.baseline.to_vec(),
            Members::trees(self.grower.plan, rounds, self.job.team)?.into(),
        ))
    }
}

impl Stepper for Trees<'_> {
    type Step = Vec<Tree>;

    fn start(&mut self, baseline: &[f64]) -> Result<Losses> {
        self.backend.add(&Tree::constants(baseline))
    }

    fn fit(&mut self, round: Key) -> Result<Vec<Tree>> {
        let mut trees = self.backend.grow(&self.grower, round)?;
        for tree in &mut trees {
            leaves::refit(tree, &mut *self.backend, &self.grower, self.job.settings.line_search)?;
            self.grower.constraints.enforce(tree, self.grower.plan);
        }
        Ok(trees)
    }

    fn loss_with(&mut self, trees: &Vec<Tree>, length: f64) -> Result<f64> {
        self.backend.loss_with(&scaled(trees.clone(), length))
    }

    fn add(&mut self, trees: Vec<Tree>, length: f64) -> Result<Losses> {
        self.backend.add(self.rounds.push_mut(scaled(trees, length)))
    }

    fn predictions(&mut self) -> Result<Vec<f64>> {
        self.backend.predictions()
    }

    fn secure(&mut self, monitor: &Monitor) -> Result<()> {
        let Some(mut checkpoints) = self.checkpoints else { return Ok(()) };
        checkpoints
            .offer(monitor, || self.job.model(self.outcome(self.rounds.clone())?, monitor, monitor.standing.rounds))?;
        self.checkpoints = Some(checkpoints);
        Ok(())
    }
}
