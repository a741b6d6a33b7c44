//! Boosts histogram trees, whose backend keeps the scores and gradients beside the bins.
//!
//! Where folds are averaged, each has a backend, and they take every round side by side.

use super::checkpoint::Checkpoints;
use super::{Stepper, baseline, boost, leaves};
use crate::features::Feature;
use crate::kernel::random::Key;
use crate::learner::committee;
use crate::learner::job::{Binned, Job, Outcome};
use crate::learner::monitor::Monitor;
use crate::model::Members;
use crate::threads::Team;
use crate::tree::{Backend, Cpu, Grower, Losses, Problem, RowSample, Tree};
use crate::{Result, Sampling};

pub fn boost_trees(job: Job, monitor: &mut Monitor) -> Result<Outcome> {
    let is_shared = !job.folds.is_empty() && job.binned.is_none() && job.derivation.is_empty();
    let own = is_shared.then(|| Binned::new(job.course, &job.training.labelled.rows, job.settings.max_bins, job.team));
    let own = own.transpose()?;
    let job = Job { binned: job.binned.or(own.as_ref()), ..job };
    let plan = &job.plan()?;
    if job.folds.is_empty() {
        return run(job, plan, vec![Member::new(job, plan)?], monitor);
    }
    let teams: Vec<Team> = job.folds.iter().map(|_| job.team.share(job.folds.len())).collect();
    let members = job.team.try_map(job.folds.iter().zip(&teams), |([training, held], team), _| {
        Member::new(Job { training, validation: Some(held), team, ..job }, plan)
    })?;
    run(job, plan, members, monitor)
}

fn run<'a>(
    job @ Job { settings, schema, loss, .. }: Job<'a>,
    plan: &'a [Feature],
    members: Vec<Member<'a>>,
    monitor: &mut Monitor,
) -> Result<Outcome> {
    let grower = Grower {
        plan,
        loss,
        constraints: &job.course.constraints,
        vector_leaves: settings.vector_leaves && loss.outputs > 1,
        max_leaves: settings.max_leaf_nodes,
        max_depth: settings.max_depth,
        min_rows: settings.min_samples_leaf as u32,
        min_gain: settings.min_split_gain,
        l1: settings.l1_regularization,
        l2: settings.l2_regularization,
        columns: schema.fields().len(),
        columns_a_split: settings.max_features.of(schema.fields().len()),
    };
    let (baseline, checkpoints) = (baseline(job)?, Checkpoints::new(job));
    let mut trees = Trees { job, members, grower, baseline: baseline.clone(), rounds: Vec::new(), checkpoints };
    boost(&mut trees, &baseline, job, monitor)?;
    let mut rounds = std::mem::take(&mut trees.rounds);
    rounds.truncate(monitor.new_rounds_to_keep());
    trees.outcome(rounds)
}

fn scaled(trees: &[Tree], factor: f64) -> Vec<Tree> {
    trees.iter().map(|tree| tree.clone().scaled(factor)).collect()
}

/// The only model, or one fold's.
struct Member<'a> {
    backend: Box<dyn Backend + Send + 'a>,
    /// The weight of its validation rows.
    say: f64,
}

impl<'a> Member<'a> {
    fn new(job: Job<'a>, plan: &'a [Feature]) -> Result<Self> {
        let (training, validation) = job.bin(plan)?;
        let problem = Problem {
            plan,
            loss: job.loss,
            sample: RowSample { share: job.settings.subsample, method: job.settings.sampling },
            training: (training, job.targets()),
            validation: validation.zip(job.validation.map(|part| part.targets(job.team))),
        };
        let say = job.validation.map_or(1.0, |part| part.unit_weight * part.labelled.total() as f64);
        Ok(Self { backend: Box::new(Cpu::new(problem)?), say })
    }
}

/// For each member, a histogram tree for each output or one with vector leaves for all.
struct Trees<'a> {
    job: Job<'a>,
    members: Vec<Member<'a>>,
    grower: Grower<'a>,
    baseline: Vec<f64>,
    rounds: Vec<Vec<Tree>>,
    checkpoints: Option<Checkpoints<'a>>,
}

impl Trees<'_> {
    fn outcome(&self, rounds: Vec<Vec<Tree>>) -> Result<Outcome> {
        let members = Members::trees(self.grower.plan, rounds, self.job.team)?;
        Ok(Outcome::sum(self.job.loss.link, self.baseline.clone(), members.into()))
    }

    fn each<T: Send>(&mut self, work: impl Fn(usize, &mut dyn Backend) -> Result<T> + Sync) -> Result<Vec<T>> {
        self.job.team.try_map(self.members.iter_mut().enumerate(), |(at, member), _| work(at, &mut *member.backend))
    }

    /// The members' mean training loss, and the loss of all their validation rows.
    fn pooled(&self, losses: &[Losses]) -> Losses {
        let all: f64 = self.members.iter().map(|member| member.say).sum();
        let validation =
            losses.iter().zip(&self.members).map(|(own, member)| Some(own.validation? * (member.say / all)));
        let training = losses.iter().map(|own| own.training).sum::<f64>() / losses.len() as f64;
        Losses { training, validation: validation.sum() }
    }
}

impl Stepper for Trees<'_> {
    type Step = Vec<Vec<Tree>>;

    fn start(&mut self, baseline: &[f64]) -> Result<Losses> {
        let losses = self.each(|_, backend| backend.add(&Tree::constants(baseline)))?;
        Ok(self.pooled(&losses))
    }

    fn fit(&mut self, round: Key) -> Result<Self::Step> {
        let (grower, line_search, is_alone) = (self.grower, self.job.settings.line_search, self.members.len() == 1);
        // Explanations go by the leaves' rows. A sample by gradient would skew them, and the user has not asked for one.
        let recounts =
            self.job.settings.sampling == Sampling::Gradient && self.job.course.wishes.params.subsample.is_none();
        self.each(|at, backend| {
            let mut trees = backend.grow(&grower, if is_alone { round } else { round.child(at) })?;
            for tree in &mut trees {
                leaves::refit(tree, backend, &grower, line_search)?;
                grower.constraints.enforce(tree, grower.plan);
                if recounts {
                    tree.rows = backend.leaf_rows(tree)?;
                }
            }
            Ok(trees)
        })
    }

    fn loss_with(&mut self, step: &Self::Step, length: f64) -> Result<f64> {
        let losses = self.each(|at, backend| backend.loss_with(&scaled(&step[at], length)))?;
        Ok(losses.iter().sum::<f64>() / losses.len() as f64)
    }

    fn add(&mut self, step: Self::Step, length: f64) -> Result<Losses> {
        let count = step.len() as f64;
        let shares: Vec<_> = step.iter().map(|trees| scaled(trees, length / count)).collect();
        // A member adds just what can be recovered from the model, so that it goes on alike from a checkpoint.
        let losses = self.each(|at, backend| backend.add(&scaled(&shares[at], count)))?;
        self.rounds.push(shares.into_iter().flatten().collect());
        Ok(self.pooled(&losses))
    }

    fn predictions(&mut self) -> Result<Vec<f64>> {
        let mut each = self.each(|_, backend| backend.predictions())?;
        Ok(if self.job.folds.is_empty() { each.remove(0) } else { committee::in_order(&each, self.job) })
    }

    fn secure(&mut self, monitor: &Monitor) -> Result<()> {
        let Some(mut checkpoints) = self.checkpoints else { return Ok(()) };
        checkpoints
            .offer(monitor, || self.job.model(self.outcome(self.rounds.clone())?, monitor, monitor.standing.rounds))?;
        self.checkpoints = Some(checkpoints);
        Ok(())
    }
}
