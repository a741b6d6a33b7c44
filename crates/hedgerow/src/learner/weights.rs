//! The weights that the loss sees: the rows' own times their classes', scaled to average 1.

use crate::model::{Classes, Labelled};
use crate::peers::Peers;
use crate::threads::Team;
use crate::{ClassWeight, Error, Result};

/// The least and the largest weight. Weights are added up in units of the largest, so that doubling them changes no bit.
fn range(weights: &[f64], peers: Peers) -> Result<[f64; 2]> {
    let widen = |[least, most]: [f64; 2], [low, high]: [f64; 2]| [least.min(low), most.max(high)];
    peers.combine(weights.iter().fold([f64::MAX, 0.0], |range, &weight| widen(range, [weight; 2])), widen)
}

/// A factor for each class.
pub fn class_factors<'a>(
    class_weight: &ClassWeight,
    classes: Option<&Classes>,
    parts: impl IntoIterator<Item = &'a Labelled, IntoIter: Clone>,
    team: &Team,
) -> Result<Vec<f64>> {
    let parts = parts.into_iter();
    let classes =
        classes.ok_or_else(|| Error::parameter("class_weight", "applies only to classification with one target"))?;
    if parts.clone().flat_map(|rows| &rows.targets).any(|target| target.fract() != 0.0) {
        return Err(Error::parameter("class_weight", "does not apply to targets that are probabilities"));
    }
    let ClassWeight::ByLabel(given) = class_weight else {
        let mut totals = vec![0.0; classes.len()];
        for rows in parts.map(|rows| rows.truth(team)) {
            let [_, unit] = range(rows.weights.unwrap_or(&[1.0]), rows.peers())?;
            let own = rows.sums_by(classes.len(), |row| (rows.values[row] as usize, rows.weight(row) / unit))?;
            totals.iter_mut().zip(own).for_each(|(total, weight)| *total += weight * unit);
        }
        let mean = totals.iter().sum::<f64>() / classes.len() as f64;
        return Ok(totals.into_iter().map(|total| mean / total).collect());
    };
    let (index, mut factors, mut stray) = (classes.index(), vec![None; classes.len()], None);
    for (label, &factor) in given {
        match index.of_text(label) {
            Some(class) => factors[class as usize] = Some(factor),
            None => stray = Some(label),
        }
    }
    // A label that a fold happens to lack is no mistake, so long as every class that it has is named.
    if let Some(label) = stray.filter(|_| factors.contains(&None)) {
        return Err(Error::parameter("class_weight", format!("names {label:?}, which is not a class")));
    }
    if factors.iter().all(|&factor| factor == Some(0.0)) {
        return Err(Error::parameter("class_weight", "gives every class a weight of zero"));
    }
    Ok(factors.into_iter().map(|factor| factor.unwrap_or(1.0)).collect())
}

/// The weights in units of `unit`, which by default is their mean, and that unit. They are `None` if all are 1.
///
/// Penalties and limits are in units of an average row, so the scale of the user's weights does not matter.
pub fn loss_weights(
    rows: &Labelled,
    class_factors: Option<&[f64]>,
    unit: Option<f64>,
    team: &Team,
) -> Result<(Option<Vec<f64>>, f64)> {
    if rows.weights.is_none() && class_factors.is_none() && unit.is_none_or(|unit| unit == 1.0) {
        return Ok((None, 1.0));
    }
    let weigh = |(target, weight): (f64, f64)| weight * class_factors.map_or(1.0, |factors| factors[target as usize]);
    let mut weights: Vec<f64> = rows.iter().map(weigh).collect();
    let [least, most] = range(&weights, rows.rows.peers())?;
    let mean = || Ok(rows.truth(team).sums_by(1, |row| (0, weights[row] / most))?[0] / rows.total() as f64 * most);
    let unit = unit.or((least == most).then_some(least)).map_or_else(mean, Ok)?;
    if !unit.is_normal() {
        return Err(Error::Data("the rows' weights, times their classes', are all zero or out of range".into()));
    }
    weights.iter_mut().for_each(|weight| *weight /= unit);
    Ok(((least != most || least != unit).then_some(weights), unit))
}
