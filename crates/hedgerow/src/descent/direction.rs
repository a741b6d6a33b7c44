//! Which way to step, given the gradient here and what earlier steps have shown.

use std::collections::VecDeque;

use super::Direction;
use super::objective::{Objective, Point};
use crate::kernel::math::{add_multiple, dot};

/// The steps that L-BFGS remembers.
const MEMORY: usize = 20;

const SQUARE_DECAY: f64 = 0.999;

/// A step, the change that it made in the gradient, and their product.
struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
    product: f64,
}

pub struct Compass {
    rule: Direction,
    /// The inverse of the curvature along the last step (Barzilai and Borwein), or a guess at it.
    scale: f64,
    /// The rate of the last step, if there has been one since the memory was cleared.
    last_rate: Option<f64>,
    /// Running means of the gradient and of its square, and the weight that the zeros they began as still have.
    means: [(Vec<f64>, f64); 2],
    secants: VecDeque<Secant>,
}

impl Compass {
    /// The first step of a line search is no longer than 1, given the norm of the gradient.
    pub fn new(rule: Direction, norm: f64) -> Self {
        let means = [(Vec::new(), 1.0), (Vec::new(), 1.0)];
        Self { rule, scale: 1.0 / norm.max(1.0), last_rate: None, means, secants: VecDeque::new() }
    }

    /// Clears the memory of earlier steps, and says whether there was any.
    pub fn forget(&mut self) -> bool {
        let remembered = self.last_rate.is_some();
        *self = Self { scale: self.scale, ..Self::new(self.rule, 1.0) };
        remembered
    }

    /// The rate that a line search tries first.
    pub fn rate(&self) -> f64 {
        match self.rule {
            Direction::Gradient | Direction::Momentum(_) => self.scale,
            Direction::Adam(_) => self.last_rate.map_or(1.0, |rate| 2.0 * rate),
            Direction::Lbfgs => 1.0,
        }
    }

    /// The direction of the next step.
    pub fn point(&mut self, objective: &Objective, here: &Point) -> Vec<f64> {
        let downhill: Vec<f64> = here.slope.iter().map(|slope| -slope).collect();
        let mut direction = match self.rule {
            Direction::Gradient => objective.preconditioned(downhill),
            Direction::Momentum(share) => {
                self.blend(0, share, objective.preconditioned(downhill).into_iter());
                self.means[0].0.iter().map(|mean| mean / (1.0 - share)).collect()
            }
            Direction::Adam(decay) => {
                self.blend(0, decay, downhill.iter().copied());
                self.blend(1, SQUARE_DECAY, downhill.iter().map(|slope| slope * slope));
                let [(means, mean_bias), (squares, square_bias)] = &self.means;
                let step = |(mean, square): (&f64, &f64)| {
                    mean / (1.0 - mean_bias) / ((square / (1.0 - square_bias)).sqrt() + 1e-8)
                };
                means.iter().zip(squares).map(step).collect()
            }
            Direction::Lbfgs => self.two_loops(objective, here, downhill),
        };
        objective.restrict(here, &mut direction);
        direction
    }

    fn blend(&mut self, which: usize, decay: f64, values: impl ExactSizeIterator<Item = f64>) {
        let (means, bias) = &mut self.means[which];
        means.resize(values.len(), 0.0);
        means.iter_mut().zip(values).for_each(|(mean, value)| *mean = decay * *mean + (1.0 - decay) * value);
        *bias *= decay;
    }

    /// Multiplies a vector by the inverse hessian that the secants imply (Nocedal, 1980).
    fn two_loops(&self, objective: &Objective, here: &Point, mut vector: Vec<f64>) -> Vec<f64> {
        let mut shares = Vec::new();
        for Secant { step, change, product } in self.secants.iter().rev() {
            let share = dot(step, &vector) / product;
            add_multiple(&mut vector, -share, change);
            shares.push(share);
        }
        objective.restrict(here, &mut vector);
        vector = objective.preconditioned(vector);
        objective.restrict(here, &mut vector);
        vector.iter_mut().for_each(|value| *value *= self.scale);
        for (Secant { step, change, product }, share) in self.secants.iter().zip(shares.into_iter().rev()) {
            let correction = share - dot(change, &vector) / product;
            add_multiple(&mut vector, correction, step);
        }
        vector
    }

    /// Takes note of a step.
    pub fn learn(&mut self, objective: &Objective, from: &Point, to: &Point, rate: f64) {
        let difference = |to: &[f64], from: &[f64]| to.iter().zip(from).map(|(to, from)| to - from).collect::<Vec<_>>();
        let (step, mut change) = (difference(&to.x, &from.x), difference(&to.gradient, &from.gradient));
        objective.restrict(from, &mut change);
        let product = dot(&step, &change);
        let scale = product / dot(&change, &objective.preconditioned(change.clone()));
        self.last_rate = Some(rate);
        // Where the function does not curve upwards, nothing says how far to go, so the steps grow.
        if !(scale > 0.0 && scale.is_finite()) {
            self.secants.clear();
            self.scale *= 2.0;
            return;
        }
        self.scale = scale;
        if self.rule == Direction::Lbfgs {
            self.secants.drain(..self.secants.len().saturating_sub(MEMORY - 1));
            self.secants.push_back(Secant { step, change, product });
        }
    }
}
