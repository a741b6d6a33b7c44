//! Metrics of probabilities. Of two classes, or of a label, the truth may itself be a probability.

use super::Outcomes;
use crate::Result;
use crate::kernel::math::ln;
use crate::loss::Goal;

/// The position of the first largest probability.
pub fn likeliest(probabilities: &[f64]) -> usize {
    (1..probabilities.len())
        .fold(0, |best, class| if probabilities[class] > probabilities[best] { class } else { best })
}

impl Outcomes<'_> {
    fn chances(&self, row: usize) -> &[f64] {
        &self.predictions[row * self.width()..][..self.width()]
    }

    /// How far a row is of a class, or has a label.
    fn truth_of(&self, row: usize, class: usize) -> f64 {
        match (self.goal, self.width()) {
            (Goal::Class, 2) if class == 0 => 1.0 - self.truth.values[row],
            (Goal::Class, 2) => self.truth.values[row],
            (Goal::Class, _) => f64::from(self.truth.values[row] as usize == class),
            _ => self.truth.of_output(class)[row],
        }
    }
}

pub fn log_loss(outcomes: &Outcomes) -> Result<f64> {
    let surprise = |chance: f64| -ln(chance.max(f64::EPSILON));
    let either = |no: f64, yes: f64, target: f64| (1.0 - target) * surprise(no) + target * surprise(yes);
    match outcomes.goal {
        Goal::Class => outcomes.truth.mean(|row| match (outcomes.chances(row), outcomes.truth.values[row]) {
            (&[no, yes], target) => either(no, yes, target),
            (chances, class) => surprise(chances[class as usize]),
        }),
        _ => outcomes.over_outputs(|label| outcomes.mean(label, |yes, target| either(1.0 - yes, yes, target))),
    }
}

pub fn accuracy(outcomes: &Outcomes) -> Result<f64> {
    match outcomes.goal {
        Goal::Class => outcomes.truth.mean(|row| outcomes.truth_of(row, likeliest(outcomes.chances(row)))),
        _ => outcomes
            .over_outputs(|label| outcomes.mean(label, |yes, target| if yes > 0.5 { target } else { 1.0 - target })),
    }
}

/// The mean of a measure over the classes or labels for which it is defined. Of two classes, only the second counts.
pub fn each_against_the_rest(outcomes: &Outcomes, measure: fn(&Outcomes, usize) -> f64) -> Result<f64> {
    let first = usize::from(*outcomes.goal == Goal::Class && outcomes.width() == 2);
    let mut values = outcomes.truth.team.map(first..outcomes.width(), |class| measure(outcomes, class))?;
    values.retain(|value| value.is_finite());
    Ok(values.iter().sum::<f64>() / values.len() as f64)
}

/// Folds the weights in and out of a class at each probability, from the highest down, beside those above it.
fn descend(outcomes: &Outcomes, class: usize, term: impl Fn([f64; 2], [f64; 2]) -> f64) -> (f64, [f64; 2]) {
    let entry = |row: usize| {
        let (truth, weight) = (outcomes.truth_of(row, class), outcomes.truth.weight(row));
        (outcomes.chances(row)[class], [truth * weight, (1.0 - truth) * weight])
    };
    let mut ranked: Vec<_> = (0..outcomes.truth.rows()).map(entry).collect();
    ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let add = |a: [f64; 2], b: [f64; 2]| [a[0] + b[0], a[1] + b[1]];
    let ties = ranked.chunk_by(|a, b| a.0 == b.0).map(|tie| tie.iter().map(|row| row.1).fold([0.0; 2], add));
    ties.fold((0.0, [0.0; 2]), |(sum, above), here| (sum + term(here, above), add(above, here)))
}

/// The chance that a row of the class is ranked above a row of another. Ties count half.
pub fn auc(outcomes: &Outcomes, class: usize) -> f64 {
    let (area, [positives, negatives]) = descend(outcomes, class, |here, above| here[1] * (above[0] + here[0] / 2.0));
    area / (positives * negatives)
}

pub fn average_precision(outcomes: &Outcomes, class: usize) -> f64 {
    let term =
        |here: [f64; 2], above: [f64; 2]| here[0] * (above[0] + here[0]) / (above[0] + above[1] + here[0] + here[1]);
    let (sum, [positives, _]) = descend(outcomes, class, term);
    sum / positives
}

pub fn f1(outcomes: &Outcomes, class: usize) -> f64 {
    let (mut both, mut either) = (0.0, 0.0);
    for row in 0..outcomes.truth.rows() {
        let (chances, truth, weight) =
            (outcomes.chances(row), outcomes.truth_of(row, class), outcomes.truth.weight(row));
        let chosen =
            f64::from(if *outcomes.goal == Goal::Class { likeliest(chances) == class } else { chances[class] > 0.5 });
        (both, either) = (both + weight * chosen * truth, either + weight * (chosen + truth));
    }
    2.0 * both / either
}
