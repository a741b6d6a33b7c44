//! Boosts histogram trees, whose backend keeps the scores and gradients beside the bins.

use super::{Stepper, boost};
use crate::Result;
use crate::features::{self, Codebook};
use crate::kernel::math::{larger, scale_to_bits};
use crate::kernel::random::Key;
use crate::learner::examples::Bound;
use crate::learner::job::{Job, Outcome};
use crate::learner::monitor::Monitor;
use crate::loss::{self, Targets};
use crate::model::Members;
use crate::tree::{Backend, Cpu, Grower, Losses, Problem, RowSample, Tree};

pub fn boost_trees(job: Job, monitor: &mut Monitor) -> Result<Outcome> {
    let Job { settings, schema, training, team, .. } = job;
    let plan = features::plan(training.table, schema, &training.labelled.rows, settings.max_bins, team)?;
    let codebook = Codebook::new(&plan);
    let bound_training = training.bind(&codebook, schema)?;
    let bound_validation = job.with_validation(|part| part.bind(&codebook, schema))?;

    let loss = &*loss::built_in(settings.loss, job.classes)?;
    let baseline = loss.best_constant(&job.targets())?;
    let problem = Problem {
        plan: &plan,
        loss,
        gradient_unit: gradient_unit(&job.targets())?,
        sample: RowSample { share: settings.subsample, method: settings.sampling },
        training: bound_training.examples(),
        validation: bound_validation.as_ref().map(Bound::examples),
    };
    let grower = Grower {
        plan: &plan,
        loss,
        max_leaves: settings.max_leaf_nodes,
        max_depth: settings.max_depth,
        min_rows: settings.min_samples_leaf as u32,
        min_gain: settings.min_split_gain,
        l1: settings.l1_regularization,
        l2: settings.l2_regularization,
        columns: schema.fields().len(),
        columns_a_split: settings.max_features.of(schema.fields().len()),
    };
    let steps = boost(&mut Trees { backend: Box::new(Cpu::new(problem, team)?), grower }, &baseline, job, monitor)?;
    let rounds = steps.into_iter().map(|(trees, length)| scaled(trees, length)).collect();
    Ok(Outcome::sum(loss.link(), baseline, Members::trees(&plan, rounds, team)?.into()))
}

/// Gradients are no larger than about the spread of the targets.
fn gradient_unit(Targets { values, team, .. }: &Targets) -> Result<f64> {
    let spread = |part: &[f64]| part.iter().map(|target| (target - values[0]).abs()).fold(0.0, larger);
    Ok(scale_to_bits(team.map(values.chunks(1 << 16), spread)?.into_iter().fold(0.0, larger), 1))
}

fn scaled(trees: Vec<Tree>, factor: f64) -> Vec<Tree> {
    trees.into_iter().map(|tree| tree.scaled(factor)).collect()
}

/// A histogram tree for each output, with Newton steps in its leaves.
struct Trees<'a> {
    backend: Box<dyn Backend + 'a>,
    grower: Grower<'a>,
}

impl Stepper for Trees<'_> {
    type Step = Vec<Tree>;

    fn start(&mut self, baseline: &[f64]) -> Result<Losses> {
        self.backend.add(&Tree::constants(baseline))
    }

    fn fit(&mut self, round: Key) -> Result<Vec<Tree>> {
        self.backend.grow(&self.grower, round)
    }

    fn add(&mut self, trees: &Vec<Tree>, length: f64) -> Result<Losses> {
        self.backend.add(&scaled(trees.clone(), length))
    }

    fn validation_predictions(&mut self) -> Result<Vec<f64>> {
        self.backend.validation_predictions()
    }
}
