//! Works a tree's leaf values out afresh, where the grower's Newton steps will not do.

use crate::descent::crossings;
use crate::kernel::math::{dot, shrink};
use crate::loss::{Curvature, Link};
use crate::tree::{Backend, Grower, Tree};
use crate::{LineSearch, Result};

/// No leaf of a loss without a link is sought further out than this. Targets are no larger.
const FURTHEST: f64 = 1e101;

pub fn refit(tree: &mut Tree, backend: &mut dyn Backend, grower: &Grower, line_search: LineSearch) -> Result<()> {
    let &Grower { loss, vector_leaves, l1, l2, .. } = grower;
    if line_search != LineSearch::Leaf && !vector_leaves {
        return Ok(());
    }
    tree.values = vec![0.0; tree.leaves() * if vector_leaves { loss.outputs } else { 1 }];
    let newton = |[gradient, hessian]: [f64; 2]| loss.trusted(-shrink(gradient, l1) / (hessian + l2).max(1e-300));
    tree.values = match (line_search, &loss.levels) {
        (LineSearch::Leaf, Some(levels)) => backend.leaf_quantiles(tree, levels)?,
        (LineSearch::Leaf, None) => search(tree.clone(), backend, grower)?,
        _ => backend.leaf_sums(tree)?.into_iter().map(newton).collect(),
    };
    Ok(())
}

/// The values with the least penalized loss, for a tree that has zeros.
fn search(mut tree: Tree, backend: &mut dyn Backend, &Grower { loss, l1, l2, .. }: &Grower) -> Result<Vec<f64>> {
    let at_zero = backend.leaf_sums(&tree)?;
    let mut sums_at = |values: &[f64]| {
        tree.values.copy_from_slice(values);
        backend.leaf_sums(&tree)
    };
    // The L2 penalty is in units of a row's hessian. Without a hessian or log-odds to set the scale, that is measured:
    // it is the inverse of the best length of the plain gradient step.
    let (mut unit, mut reach) = (1.0, [loss.max_step(), loss.max_step().min(FURTHEST)]);
    let steps: Vec<f64> = at_zero.iter().map(|[gradient, rows]| -gradient / rows.max(1e-300)).collect();
    let longest = steps.iter().fold(0.0, |longest, step| step.abs().max(longest));
    if loss.curvature == Curvature::Flat
        && !matches!(loss.link, Link::Logit | Link::Sigmoid | Link::Softmax)
        && longest > 0.0
    {
        let along = |sums: &[[f64; 2]]| [dot(&steps, &sums.iter().map(|sums| sums[0]).collect::<Vec<_>>()), 0.0];
        let moved = |length: f64| steps.iter().map(|step| step / longest * length).collect::<Vec<_>>();
        let length = crossings(
            |length| Ok(vec![along(&sums_at(&moved(length[0]))?)]),
            &[along(&at_zero)],
            [reach[1].min(1.0), reach[1]],
        )?[0];
        (unit, reach[0]) = (longest / length.max(1e-200), length);
    }

    let penalized = |([gradient, hessian], value): ([f64; 2], &f64)| {
        let slope =
            if *value == 0.0 { shrink(gradient, l1) } else { gradient + l1.copysign(*value) + unit * l2 * value };
        [slope, unit * (hessian + l2)]
    };
    let at_zero: Vec<_> = at_zero.into_iter().map(|sums| penalized((sums, &0.0))).collect();
    let values =
        crossings(|values| Ok(sums_at(values)?.into_iter().zip(values).map(penalized).collect()), &at_zero, reach)?;
    // Each class's tree is searched as if the others stood still, so together they would overshoot.
    Ok(values.into_iter().map(|value| value * loss.share()).collect())
}
