//! The pinball loss, which is least at a quantile (Koenker and Bassett, 1978).

use super::{Curvature, Goal, Link, Loss, Setup, Shape, huber};

/// A rounded corner is this share of `huber_delta` wide, which is a few thousandths of the target's spread.
const CORNER: f64 = 0.01;

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    let wanted = setup.settings.quantile.0.clone();
    let (levels, link) = match (setup.shape, &wanted[..]) {
        (shape, &[level]) => (vec![level; shape.numbers()?], Link::Identity),
        (Shape::Numbers(1), _) => (wanted.clone(), Link::Sorted),
        _ => return None,
    };
    Some(Loss { link, goal: Goal::Quantiles(wanted), ..pinball(setup, levels, 1.0) })
}

/// A multiple of the pinball loss, with a level for each output.
pub fn pinball(setup: &Setup, levels: Vec<f64>, factor: f64) -> Loss<'static> {
    // The slopes below and above the target.
    let slopes: Vec<[f64; 2]> = levels.iter().map(|level| [factor * level, factor * (1.0 - level)]).collect();
    let (delta, levels) = (setup.settings.huber_delta, Some(levels));
    if setup.smooth {
        let rounded = Loss::by_output(slopes, move |[below, above], target, score| {
            let slope = if score > target { above } else { below } / (CORNER * delta);
            huber::term(score - target, CORNER * delta).map(|part| part * slope)
        });
        return Loss { curvature: Curvature::Surrogate, hessian_unit: 0.5 * factor / delta, levels, ..rounded };
    }
    let sharp = Loss::by_output(slopes, |[below, above], target, score| {
        let slope = if score > target { above } else { 0.0 } - if score < target { below } else { 0.0 };
        [slope * (score - target), slope, 1.0]
    });
    Loss { curvature: Curvature::Flat, levels, ..sharp }
}
