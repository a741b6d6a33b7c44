//! The library against Friedman's algorithm written as plainly as possible: no bins, no integers, no threads.

use hedgerow::{Column, Dataset, Learner, Method, Node, Params, Task, Test};
use rand::RngExt;

use crate::tables::{Random, plain, rng};

struct Naive<'a> {
    columns: &'a [Vec<f64>],
    params: &'a Params,
    /// Each row's weighted gradient and hessian.
    derivatives: Vec<(f64, f64)>,
}

struct Leaf {
    rows: Vec<usize>,
    depth: usize,
    /// The gain and the two sides.
    best: Option<(f64, [Vec<usize>; 2])>,
}

impl Naive<'_> {
    fn sums(&self, rows: &[usize]) -> (f64, f64) {
        let (gradient, hessian) =
            rows.iter().map(|&row| self.derivatives[row]).fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
        let shrunk = (f64::abs(gradient) - self.params.l1_regularization).max(0.0).copysign(gradient);
        (shrunk, hessian + self.params.l2_regularization.unwrap())
    }

    fn leaf(&self, rows: Vec<usize>, depth: usize) -> Leaf {
        let score =
            |rows: &[usize]| Some(self.sums(rows)).map_or(0.0, |(gradient, hessian)| gradient * gradient / hessian);
        let mut best = None;
        for column in self.columns.iter().filter(|_| depth < self.params.max_depth.unwrap_or(usize::MAX)) {
            let mut thresholds: Vec<f64> = rows.iter().map(|&row| column[row]).collect();
            thresholds.sort_by(f64::total_cmp);
            thresholds.dedup_by_key(|value| value.to_bits());
            for (threshold, missing_left) in thresholds.into_iter().flat_map(|value| [(value, true), (value, false)]) {
                let goes_left =
                    |&&row: &&usize| if column[row].is_nan() { missing_left } else { column[row] <= threshold };
                let sides = <[Vec<usize>; 2]>::from(rows.iter().partition::<Vec<usize>, _>(goes_left));
                let gain = score(&sides[0]) + score(&sides[1]) - score(&rows);
                let to_beat = best.as_ref().map_or(self.params.min_split_gain, |&(gain, _)| gain);
                if gain > to_beat + 1e-9 && sides.iter().all(|side| side.len() >= self.params.min_samples_leaf.unwrap())
                {
                    best = Some((gain, sides));
                }
            }
        }
        Leaf { rows, depth, best }
    }

    fn grow(&self) -> Vec<Leaf> {
        let mut leaves = vec![self.leaf((0..self.derivatives.len()).collect(), 0)];
        while leaves.len() < self.params.max_leaf_nodes.unwrap() {
            let gains = leaves.iter().enumerate().filter_map(|(at, leaf)| Some((at, leaf.best.as_ref()?.0)));
            let Some((at, _)) = gains.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            let Leaf { depth, best, .. } = leaves.swap_remove(at);
            leaves.extend(best.unwrap().1.map(|side| self.leaf(side, depth + 1)));
        }
        leaves
    }
}

/// The training rows' raw scores. Two classes have one score, against a second that stays at zero.
fn boost(columns: &[Vec<f64>], targets: &[f64], weights: &[f64], classes: usize, params: &Params) -> Vec<Vec<f64>> {
    let (rows, outputs) = (targets.len(), if classes > 2 { classes } else { 1 });
    let truth =
        |row: usize, output: usize| if classes > 2 { f64::from(targets[row] == output as f64) } else { targets[row] };
    let start =
        |output| match (classes, (0..rows).map(|row| truth(row, output) * weights[row]).sum::<f64>() / rows as f64) {
            (0, mean) => mean,
            (2, mean) => (mean / (1.0 - mean)).ln(),
            (_, mean) => mean.ln(),
        };
    let mut scores = vec![(0..outputs).map(start).collect::<Vec<f64>>(); rows];
    let share = if classes > 2 { 1.0 - 1.0 / classes as f64 } else { 1.0 };
    for _ in 0..params.n_estimators.unwrap() {
        let before = scores.clone();
        for output in 0..outputs {
            let derivatives = (0..rows).map(|row| {
                let normalizer = before[row].iter().map(|score| score.exp()).sum::<f64>() + f64::from(classes == 2);
                let chance = before[row][output].exp() / normalizer;
                let (predicted, hessian) =
                    if classes == 0 { (before[row][0], 1.0) } else { (chance, chance * (1.0 - chance)) };
                ((predicted - truth(row, output)) * weights[row], hessian * weights[row])
            });
            let naive = Naive { columns, params, derivatives: derivatives.collect() };
            for leaf in naive.grow() {
                let (gradient, hessian) = naive.sums(&leaf.rows);
                leaf.rows
                    .iter()
                    .for_each(|&row| scores[row][output] -= params.learning_rate.unwrap() * share * gradient / hessian);
            }
        }
    }
    scores
}

#[test]
fn training_matches_a_naive_implementation() {
    for seed in 0..18 {
        let (rng, classes) = (&mut rng(seed), [0, 2, 3][seed as usize % 3]);
        let data = Random::new(240, 9, 0, seed);
        let params = Params {
            learning_rate: Some(0.3),
            max_leaf_nodes: Some(rng.random_range(2..12)),
            max_depth: [None, Some(3)][rng.random_range(0..2)],
            min_samples_leaf: Some([1, 4, 15][rng.random_range(0..3)]),
            l2_regularization: Some([0.1, 3.0][rng.random_range(0..2)]),
            l1_regularization: [0.0, 0.8][rng.random_range(0..2)],
            min_split_gain: [0.0, 1.0][rng.random_range(0..2)],
            ..plain(3)
        };
        let mut weights: Vec<f64> = (0..240).map(|_| rng.random_range(0.2..3.0)).collect();
        let mean = weights.iter().sum::<f64>() / 240.0;
        weights.iter_mut().for_each(|weight| *weight /= mean);

        let (table, targets) = (data.table(), data.target(classes));
        let (target, weight) = (Column::numbers(&targets[..]), Column::numbers(&weights[..]));
        let task = if classes == 0 { Task::Regression } else { Task::Classification };
        let dataset = Dataset { weights: Some(&weight), ..Dataset::new(&table, &target) };
        let model = Learner::new(Method::Boosting, task, params.clone()).fit(dataset).unwrap();
        let expected = boost(&data.columns, &targets, &weights, classes, &params).concat();
        for (ours, expected) in model.predictor().predict_raw(&table).unwrap().values.into_iter().zip(expected) {
            assert!((ours - expected).abs() < 1e-5, "seed {seed}: {ours} against {expected}");
        }
    }
}

/// The leaf that a row reaches, going by the thresholds and levels that the nodes show.
fn walk(nodes: &[Node], root: usize, data: &Random, row: usize) -> usize {
    let Some(split) = &nodes[root].split else { return root };
    let value = data.columns[split.column][row];
    let goes_left = match &split.test {
        Test::Threshold { missing_left, .. } if value.is_nan() => *missing_left,
        Test::Threshold { threshold, .. } => value <= *threshold,
        Test::Levels { levels, listed_left } => {
            levels.contains(&(!value.is_nan()).then(|| format!("level {value}")).as_deref()) == *listed_left
        }
    };
    walk(nodes, split.children[usize::from(!goes_left)], data, row)
}

#[test]
fn nodes_describe_what_was_counted_and_what_is_predicted() {
    for (rows, columns, leaves, min_rows) in [(20_000, 12, 31, 20), (6_000, 150, 40, 7), (9_000, 8, 1500, 1)] {
        let data = Random::new(rows, columns, 5, 1);
        let model = data.fit(0, &Params { max_leaf_nodes: Some(leaves), min_samples_leaf: Some(min_rows), ..plain(4) });
        let (nodes, predicted) = (model.nodes(), model.predict(&data.table()).unwrap().values);
        let roots: Vec<usize> = (0..nodes.len()).filter(|&node| nodes[node].depth == 0).collect();
        let mut counts = vec![0; nodes.len()];
        for (row, predicted) in predicted.into_iter().enumerate() {
            let reached = roots.iter().map(|&root| walk(&nodes, root, &data, row)).inspect(|&leaf| counts[leaf] += 1);
            assert_eq!(reached.fold(model.baseline()[0], |sum, leaf| sum + nodes[leaf].value), predicted);
        }
        let found: Vec<_> = nodes.iter().zip(counts).filter(|(node, _)| node.split.is_none()).collect();
        assert_eq!(found.len(), 4 * leaves);
        assert!(found.iter().all(|&(leaf, count)| leaf.rows == count && count >= min_rows as u64));
    }
}
