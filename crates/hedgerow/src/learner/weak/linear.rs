//! Linear models as members of an ensemble.

use super::{Answers, Subject, Weak};
use crate::Result;
use crate::kernel::TILE;
use crate::kernel::random::Key;
use crate::learner::job::{Assembly, Job};
use crate::learner::linear::assemble;
use crate::linear::{Basis, Design, Linear, Moments, Problem};
use crate::loss::{Loss, Targets};
use crate::model::Voter;
use crate::params::{NO_RATE, Settings};
use crate::threads::{Team, ranges};

pub struct LinearModels<'a> {
    job: Job<'a>,
    basis: Basis,
    training: Design,
    validation: Option<Design>,
    /// The ensemble's, less its rate and tolerance, which are not the members'.
    settings: Settings,
}

impl<'a> LinearModels<'a> {
    pub fn new(job: Job<'a>, basis: Basis) -> Result<Self> {
        let training = job.training.design(&basis, job.schema, job.team)?;
        let validation = job.with_validation(|part| part.design(&basis, job.schema, job.team))?;
        Ok(Self {
            job,
            basis,
            training,
            validation,
            settings: Settings { learning_rate: NO_RATE, tol: 1e-4, ..job.settings.clone() },
        })
    }
}

impl Weak for LinearModels<'_> {
    type Member = Linear;

    fn fit(&self, &targets: &Targets, classes: usize, key: Key) -> Result<Linear> {
        let loss = &Loss::usual(classes);
        let problem = Problem { design: &self.training, targets, loss, settings: &self.settings };
        Ok(Linear { link: loss.link, weights: problem.solve(key, |_| {})?.memory.weights() })
    }

    fn answer(&self, member: &Linear, subject: Subject, team: &Team) -> Result<Answers> {
        let design = subject.pick(&self.training, self.validation.as_ref());
        let count = subject.count(design.rows());
        let mut values = vec![0.0; count * member.width()];
        team.for_each(ranges(count, TILE).zip(values.chunks_mut(TILE * member.width())), |(tile, out)| {
            member.predict(design, &tile.map(|at| subject.row(at) as u32).collect::<Vec<_>>(), out);
        })?;
        Ok(Answers::by_row(values, member.width()))
    }

    fn assemble(self, rounds: Vec<Vec<Voter<Linear>>>) -> Result<Assembly> {
        Ok(assemble(&self.basis, &Moments::of(&self.training, &self.job.targets())?, rounds, None).into())
    }
}
