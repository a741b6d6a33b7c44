//! What training minimizes: one file a loss, and the links from raw scores to predictions.

mod absolute_error;
mod aft;
mod brackets;
mod cox;
mod custom;
mod evaluation;
mod exponential;
mod focal;
mod gamma;
mod goal;
mod huber;
mod lambdamart;
#[cfg(test)]
mod laws;
mod link;
mod log_loss;
mod pairwise;
mod poisson;
mod quantile;
pub mod query;
mod runs;
mod softmax;
mod squared_error;
mod start;
mod targets;
mod tweedie;

pub use custom::{CustomLoss, adopt};
pub use evaluation::{Derivatives, Evaluation, Parts, Positions, Sheet, Wanted};
pub use goal::Goal;
pub use link::Link;
pub use runs::Runs;
use serde::{Deserialize, Serialize};
pub use start::Start;
pub use targets::{Gathered, Targets};
pub use tweedie::deviance;

use crate::kernel::{TILE, Tile, vectorized};
use crate::params::Settings;
use crate::{Error, Result};

/// A function of two numbers as a closure that is sure to be inlined. Passed by name, it would be called through a shim
/// that may keep its loop from being vectorized.
macro_rules! inlined {
    ($function:path) => {
        std::convert::identity(
            #[inline(always)]
            |a: f64, b: f64| $function(a, b),
        )
    };
}
use inlined;

/// Registers each loss under the name of its file, whose `loss` builds it if it applies.
macro_rules! losses {
    ($($(#[doc = $doc:literal])+ $name:ident => $file:ident,)+) => {
        /// A built-in loss.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum LossName {
            $($(#[doc = $doc])+ $name,)+
            /// For AdaBoost.R2, a row's error as a share of the largest.
            Linear,
            /// For AdaBoost.R2, the square of that.
            Square,
        }

        impl LossName {
            pub(crate) const EXPECTED: &str = concat!($("\"", stringify!($file), "\", ",)+ "\"linear\" or \"square\"");
            #[cfg(test)]
            const ALL: &[Self] = &[$(Self::$name),+];

            fn build(self, setup: &Setup) -> Option<Loss<'static>> {
                match self {
                    $(Self::$name => $file::loss(setup),)+
                    Self::Linear | Self::Square => None,
                }
            }
        }
    };
}

losses! {
    /// Half the squared difference, for the mean.
    SquaredError => squared_error,
    /// The size of the difference, for the median.
    AbsoluteError => absolute_error,
    /// Squared error up to `huber_delta`, and absolute error beyond.
    Huber => huber,
    /// The pinball loss, for one or more quantiles.
    Quantile => quantile,
    /// Poisson deviance, for counts.
    Poisson => poisson,
    /// Gamma deviance, for amounts above zero.
    Gamma => gamma,
    /// Tweedie deviance, for amounts that may be zero.
    Tweedie => tweedie,
    /// The negative log-likelihood of classes, labels or probabilities.
    LogLoss => log_loss,
    /// e^-margin, for two classes. For AdaBoost.R2, 1 - e^-x of a row's error as a share of the largest.
    Exponential => exponential,
    /// Log loss that discounts the rows that are already well classified.
    Focal => focal,
    /// Cox's partial likelihood, for times that may be censored.
    Cox => cox,
    /// The accelerated failure time model, for times that may be censored.
    Aft => aft,
    /// Pairs within a query, weighted by how much swapping them would change NDCG.
    Lambdamart => lambdamart,
    /// Log loss on the order of pairs within a query.
    Pairwise => pairwise,
    /// Cross-entropy between a query's gains and the softmax of its scores.
    Softmax => softmax,
}

impl std::fmt::Display for LossName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// What there is to predict for a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// So many numbers.
    Numbers(usize),
    /// One of so many classes.
    Classes(usize),
    /// So many labels, each of which a row has or lacks.
    Labels(usize),
    /// Its place within its query.
    Queries,
}

impl Shape {
    pub fn usual_loss(self) -> LossName {
        match self {
            Self::Numbers(_) => LossName::SquaredError,
            Self::Classes(_) | Self::Labels(_) => LossName::LogLoss,
            Self::Queries => LossName::Lambdamart,
        }
    }

    /// The number of classes, or 0 if the target is not a class.
    pub fn classes(self) -> usize {
        if let Self::Classes(classes) = self { classes } else { 0 }
    }

    /// How many numbers a loss on numbers would predict. It can rank too, by predicting the relevance.
    fn numbers(self) -> Option<usize> {
        match self {
            Self::Numbers(count) => Some(count),
            Self::Queries => Some(1),
            Self::Classes(_) | Self::Labels(_) => None,
        }
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Numbers(1) => write!(formatter, "regression"),
            Self::Numbers(count) => write!(formatter, "regression on {count} targets"),
            Self::Classes(count) => write!(formatter, "classification into {count} classes"),
            Self::Labels(count) => write!(formatter, "classification with {count} labels"),
            Self::Queries => write!(formatter, "ranking"),
        }
    }
}

/// What a loss is built for.
pub struct Setup<'a> {
    pub shape: Shape,
    pub settings: &'a Settings,
    /// Whether corners must be rounded off, as a linear model's solvers need.
    pub smooth: bool,
}

type ByRow = dyn Fn(&[Tile], &[Tile], evaluation::Parts) + Send + Sync;
type Joint<'a> = dyn Fn(&Targets, &[Tile], Wanted, &mut Sheet) -> Result<()> + Send + Sync + 'a;

enum Form<'a> {
    /// From a tile of each target and of each output's scores, to the values, gradients and hessians.
    ByRow(Box<ByRow>),
    /// The same for all rows at once, which may depend on each other.
    Joint(Box<Joint<'a>>),
}

/// What a loss gives as its hessian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Curvature {
    /// The second derivative.
    Exact,
    /// Something positive that makes safe Newton steps.
    Surrogate,
    /// 1, so that a step is the gradient itself.
    Flat,
}

/// The values that a target may have.
#[derive(Clone, Copy)]
pub struct Domain {
    pub allows: fn(f64) -> bool,
    /// The end of "this loss needs".
    pub expected: &'static str,
}

const MAX_LOG_ODDS_STEP: f64 = 10.0;

const NOT_NEGATIVE: Domain = Domain { allows: |target| target >= 0.0, expected: "targets of 0 or more" };

/// A loss, and all that a learner needs to know of it. A target is a number, or the position of a class.
pub struct Loss<'a> {
    form: Form<'a>,
    /// The number of raw scores that a row has.
    pub outputs: usize,
    pub link: Link,
    pub goal: Goal,
    pub curvature: Curvature,
    /// A limit on a step besides the link's.
    pub reach: f64,
    /// The hessian of a typical row, if the target's scale decides that.
    pub hessian_unit: f64,
    /// What the target must be, if not any number. For survival it is the time's.
    pub domain: Option<Domain>,
    pub start: Start<'a>,
    /// If the best constant for any rows is a quantile of their residuals: its level, for each output.
    pub levels: Option<Vec<f64>>,
}

impl<'a> Loss<'a> {
    fn new(outputs: usize, form: Form<'a>) -> Self {
        Self {
            form,
            outputs,
            link: Link::Identity,
            goal: Goal::Mean { power: 0.0 },
            curvature: Curvature::Exact,
            reach: f64::INFINITY,
            hessian_unit: 1.0,
            domain: None,
            start: Start::Mean,
            levels: None,
        }
    }

    /// A sum over outputs of `term(setting, target, score)`, which gives a value, a gradient and a hessian. Each output
    /// has a setting, and a target of its own unless there is only one. The term must have no branches, so that it
    /// vectorizes.
    fn by_output<Setting: Copy + Send + Sync + 'static>(
        settings: Vec<Setting>,
        term: impl Fn(Setting, f64, f64) -> [f64; 3] + Copy + Send + Sync + 'static,
    ) -> Self {
        Self::in_two_steps(
            settings,
            |_| 0.0,
            #[inline(always)]
            move |setting, target, (score, _)| term(setting, target, score),
        )
    }

    /// The same, where the term is given a function of the score too. That has a loop of its own, since a processor can
    /// overlap more rows of a shorter one.
    fn in_two_steps<Setting: Copy + Send + Sync + 'static>(
        settings: Vec<Setting>,
        first: impl Fn(f64) -> f64 + Copy + Send + Sync + 'static,
        term: impl Fn(Setting, f64, (f64, f64)) -> [f64; 3] + Copy + Send + Sync + 'static,
    ) -> Self {
        let outputs = settings.len();
        let tile = move |targets: &[Tile], scores: &[Tile], (values, gradients, hessians): evaluation::Parts| {
            vectorized!(_ => {
                *values = [0.0; TILE];
                for (output, (gradients, hessians)) in gradients.iter_mut().zip(hessians).enumerate() {
                    let (setting, targets, scores) = (settings[output], &targets[output % targets.len()], &scores[output]);
                    let mut firsts = [0.0; TILE];
                    for row in 0..TILE {
                        firsts[row] = first(scores[row]);
                    }
                    for row in 0..TILE {
                        let [value, gradient, hessian] = term(setting, targets[row], (scores[row], firsts[row]));
                        (values[row], gradients[row], hessians[row]) = (values[row] + value, gradient, hessian);
                    }
                }
            })
        };
        Self::new(outputs, Form::ByRow(Box::new(tile)))
    }

    /// The same, for outputs that are all alike.
    fn alike(outputs: usize, term: impl Fn(f64, f64) -> [f64; 3] + Copy + Send + Sync + 'static) -> Self {
        Self::by_output(
            vec![(); outputs],
            #[inline(always)]
            move |(), target, score| term(target, score),
        )
    }

    /// Squared error for numbers, and log loss for so many classes.
    pub fn usual(classes: usize) -> Self {
        if classes == 0 { squared_error::of_outputs(1) } else { log_loss::of_classes(classes) }
    }

    pub fn built_in(setup: &Setup) -> Result<Self> {
        let (name, shape) = (setup.settings.loss, setup.shape);
        let needs = if name.is_survival() { "; it needs two targets, a time and an event" } else { "" };
        let loss = name.build(setup);
        let loss =
            loss.ok_or_else(|| Error::parameter("loss", format!("\"{name}\" does not apply to {shape}{needs}")))?;
        Ok(loss.for_shape(shape))
    }

    /// What follows from the task, whatever the loss.
    fn for_shape(self, shape: Shape) -> Self {
        match shape {
            Shape::Numbers(_) => self,
            Shape::Classes(_) => Self { goal: Goal::Class, ..self },
            Shape::Labels(_) => Self { goal: Goal::Labels, ..self },
            Shape::Queries => Self { goal: Goal::Order, ..self },
        }
    }

    /// Whether it must be given all rows at once.
    pub fn is_joint(&self) -> bool {
        matches!(self.form, Form::Joint(_))
    }

    /// The share of each output's best step that is taken when all outputs step at once. For a softmax this is Friedman's
    /// factor: only differences between scores matter, so one of them is redundant.
    pub fn share(&self) -> f64 {
        if self.link == Link::Softmax { (self.outputs - 1) as f64 / self.outputs as f64 } else { 1.0 }
    }

    /// The same for a step of gradient over hessian. The gradient alone is taken whole.
    pub fn step_share(&self) -> f64 {
        if self.curvature == Curvature::Flat { 1.0 } else { self.share() }
    }

    /// The part of such a step that is taken.
    pub fn trusted(&self, step: f64) -> f64 {
        (step * self.step_share()).clamp(-self.max_step(), self.max_step())
    }

    /// The longest step that a quadratic approximation can be trusted for. Where a probability nears 0 or 1, or a mean
    /// nears 0, the hessian vanishes and a Newton step would run away.
    pub fn max_step(&self) -> f64 {
        self.reach.min(match self.link {
            Link::Logit | Link::Sigmoid | Link::Softmax => MAX_LOG_ODDS_STEP,
            Link::Log => 2.0,
            Link::Identity | Link::Sorted | Link::Probability => f64::INFINITY,
        })
    }
}

impl LossName {
    /// Whether its two targets are a time and an event.
    pub fn is_survival(self) -> bool {
        matches!(self, Self::Cox | Self::Aft)
    }

    /// Whether it is meant for classes, unless the user says otherwise.
    pub fn is_for_classes(self) -> bool {
        matches!(self, Self::LogLoss | Self::Focal)
    }

    /// Whether it orders the rows of queries.
    pub fn is_ranking(self) -> bool {
        matches!(self, Self::Lambdamart | Self::Pairwise | Self::Softmax)
    }
}
