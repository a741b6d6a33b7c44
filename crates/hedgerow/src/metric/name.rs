//! The built-in metrics, and how they are written.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A measure of a model's predictions. For several targets, quantiles or labels, it is their mean.
///
/// The ranking metrics may be cut off after so many ranks, as in "ndcg@10". They are means over the queries that have a
/// relevant row, and over every order of rows that tie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Metric {
    /// The root of the mean squared error.
    Rmse,
    /// The mean absolute error.
    Mae,
    /// The mean of each absolute error over its target's size. It is undefined if a target is 0.
    Mape,
    /// The share of the target's variance that is explained.
    R2,
    /// The mean pinball loss, at the model's quantiles.
    Pinball,
    /// The mean Poisson, gamma or Tweedie deviance, whichever the model was trained on.
    Deviance,
    /// The mean negative logarithm of the probability given to the true class, which counts as at least 2e-16.
    LogLoss,
    /// The share of rows whose likeliest class is the true one.
    Accuracy,
    /// The area under the ROC curve; for three or more classes, its mean over each class against the rest.
    Auc,
    /// The mean precision at each row of a class, likewise.
    AveragePrecision,
    /// The harmonic mean of precision and recall, likewise.
    F1,
    /// Normalized discounted cumulative gain, with gains of 2^relevance - 1.
    Ndcg(Option<usize>),
    /// Mean average precision. A row is relevant if its relevance is above 0.
    Map(Option<usize>),
    /// The mean reciprocal rank of the first relevant row.
    Mrr(Option<usize>),
    /// Harrell's index: the share of pairs, of those whose order is known, whose events are predicted in that order.
    Concordance,
}

const NAMES: [(&str, Metric); 15] = [
    ("rmse", Metric::Rmse),
    ("mae", Metric::Mae),
    ("mape", Metric::Mape),
    ("r2", Metric::R2),
    ("pinball", Metric::Pinball),
    ("deviance", Metric::Deviance),
    ("log_loss", Metric::LogLoss),
    ("accuracy", Metric::Accuracy),
    ("auc", Metric::Auc),
    ("average_precision", Metric::AveragePrecision),
    ("f1", Metric::F1),
    ("ndcg", Metric::Ndcg(None)),
    ("map", Metric::Map(None)),
    ("mrr", Metric::Mrr(None)),
    ("concordance", Metric::Concordance),
];

impl Metric {
    pub(crate) const EXPECTED: &str = "\"rmse\", \"mae\", \"mape\", \"r2\", \"pinball\", \"deviance\", \"log_loss\", \
        \"accuracy\", \"auc\", \"average_precision\", \"f1\", \"concordance\", or \"ndcg\", \"map\" or \"mrr\" with or without \
        a cut-off such as \"ndcg@10\"";

    fn cutoff(&mut self) -> Option<&mut Option<usize>> {
        if let Self::Ndcg(ranks) | Self::Map(ranks) | Self::Mrr(ranks) = self { Some(ranks) } else { None }
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut whole = *self;
        let ranks = whole.cutoff().and_then(Option::take);
        formatter.write_str(NAMES.iter().find(|(_, metric)| *metric == whole).map_or("", |(name, _)| name))?;
        ranks.map_or(Ok(()), |ranks| write!(formatter, "@{ranks}"))
    }
}

impl FromStr for Metric {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, ranks) = text.split_once('@').map_or((text, None), |(name, ranks)| (name, Some(ranks)));
        let parse = || {
            let mut metric = NAMES.iter().find(|(known, _)| *known == name)?.1;
            if let Some(ranks) = ranks {
                *metric.cutoff()? = Some(ranks.parse().ok().filter(|&ranks| ranks > 0)?);
            }
            Some(metric)
        };
        parse().ok_or_else(|| format!("a metric must be {}, not {text:?}", Self::EXPECTED))
    }
}

impl TryFrom<String> for Metric {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Metric> for String {
    fn from(metric: Metric) -> Self {
        metric.to_string()
    }
}
