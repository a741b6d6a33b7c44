//! Random tables that reach every way of storing and bundling a column.

use hedgerow::{Column, Dataset, Estimator, Learner, Method, Model, Params, Preset, Solver, Table, Task, Weighting};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

pub fn rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

pub fn plain(rounds: usize) -> Params {
    Params { preset: Preset::Plain, n_estimators: Some(rounds), ..Params::default() }
}

/// A quick fit by each of the methods besides boosted trees, with each kind of member and solver.
pub fn other_methods() -> [(Method, Params); 8] {
    let rounds = |count| Params { n_estimators: Some(count), ..Params::default() };
    let linear = Params { estimator: Some(Estimator::Linear), ..rounds(2) };
    [
        (Method::Forest, rounds(3)),
        (Method::Bagging, Params { estimator_weighting: Weighting::OutOfBag, max_leaf_nodes: Some(40), ..rounds(2) }),
        (Method::AdaBoost, Params { max_depth: Some(3), ..rounds(3) }),
        (Method::AdaBoost, linear.clone()),
        (Method::Boosting, linear),
        (Method::Linear, Params { max_iter: Some(10), ..Params::default() }),
        (Method::Linear, Params { max_iter: Some(5), solver: Solver::Gd, l1_regularization: 3.0, ..Params::default() }),
        (Method::Linear, Params { max_iter: Some(2), solver: Solver::Sgd, ..Params::default() }),
    ]
}

/// Boosting with each way of working out a loss, its leaves and its goal: the task, the number of targets, and parameters.
pub fn other_losses() -> Vec<(Task, usize, Params)> {
    let cases = [
        (Task::Regression, 1, json!({"quantile": [0.2, 0.7], "subsample": 0.7, "early_stopping": true})),
        (Task::Regression, 2, json!({"loss": "cox", "line_search": "round"})),
        (Task::Regression, 2, json!({"loss": "huber", "line_search": "leaf", "monotonic_cst": {"3": 1}})),
        (Task::Regression, 1, json!({"loss": "tweedie", "interaction_cst": "pairwise", "early_stopping": true})),
        (Task::Classification, 2, json!({"sampling": "gradient", "subsample": 0.5})),
        (Task::Ranking, 1, json!({"scoring": "map", "early_stopping": true})),
        (Task::Ranking, 1, json!({"loss": "pairwise"})),
    ];
    let case = |(task, targets, given): (Task, usize, Value)| {
        let mut params = plain(2);
        given.as_object().unwrap().iter().for_each(|(name, value)| params.set(name, value).unwrap());
        (task, targets, params)
    };
    cases.map(case).into()
}

/// Columns of numbers; the first `categories` of them are codes.
pub struct Random {
    pub columns: Vec<Vec<f64>>,
    pub categories: usize,
    pub signal: Vec<f64>,
}

impl Random {
    pub fn new(rows: usize, columns: usize, categories: usize, seed: u64) -> Self {
        let rng = &mut rng(seed);
        let mut column = |at: usize| -> Vec<f64> {
            let values: f64 =
                if at < categories { [3.0, 700.0, 40.0][at % 3] } else { [1e6, 2.0, 200.0, 5.0, 17.0][at % 5] };
            let (missing, density) = ([0.0, 0.0, 0.2][at % 3], [1.0, 1.0, 1.0, 0.1, 0.02, 0.02, 0.005][at % 7]);
            let value = |_| match (rng.random_bool(density), rng.random_bool(missing)) {
                (false, _) => 0.0,
                (true, true) => f64::NAN,
                (true, false) => {
                    (rng.random::<f64>().powi(2) * values).floor() - (at % 2 * usize::from(at >= categories)) as f64
                }
            };
            (0..rows).map(value).collect()
        };
        let columns: Vec<_> = (0..columns).map(&mut column).collect();
        let effect = |value: f64| if value.is_nan() { 0.7 } else { (3.0 * value.abs().ln_1p()).sin() };
        let signal =
            (0..rows).map(|row| columns.iter().map(|column| effect(column[row])).sum::<f64>() + rng.random::<f64>());
        Self { signal: signal.collect(), columns, categories }
    }

    pub fn table(&self) -> Table<'_> {
        let levels = || (0..700).map(|level| format!("level {level}"));
        Table::unnamed(self.columns.iter().enumerate().map(|(at, values)| match at < self.categories {
            true => Column::categories(&values[..], levels()),
            false => Column::numbers(&values[..]),
        }))
        .unwrap()
    }

    /// The signal itself for no classes, and otherwise its rank cut into that many.
    pub fn target(&self, classes: usize) -> Vec<f64> {
        let mut sorted = self.signal.clone();
        sorted.sort_by(f64::total_cmp);
        let class = |value: &f64| (sorted.partition_point(|other| other < value) * classes / sorted.len()) as f64;
        if classes == 0 { self.signal.clone() } else { self.signal.iter().map(class).collect() }
    }

    pub fn fit_on(&self, method: Method, table: &Table, classes: usize, params: &Params) -> Model {
        let task = if classes == 0 { Task::Regression } else { Task::Classification };
        Learner::new(method, task, params.clone())
            .fit(Dataset::new(table, &Column::numbers(self.target(classes))))
            .unwrap()
    }

    /// Lends `work` a dataset that suits one of [`other_losses`].
    pub fn with_dataset<T>(&self, task: Task, targets: usize, work: impl FnOnce(Dataset) -> T) -> T {
        let (table, rows) = (self.table(), 0..self.signal.len());
        let first = self.target(if task == Task::Classification { 2 } else { 5 });
        let columns =
            [Column::numbers(first), Column::numbers(rows.clone().map(|row| row % 3 > 0).collect::<Vec<_>>())];
        let weights = Column::numbers(rows.clone().map(|row| 0.1 + (row % 7) as f64).collect::<Vec<_>>());
        let queries = Column::numbers(rows.map(|row| row.isqrt() % 40).collect::<Vec<_>>());
        let queries = (task == Task::Ranking).then_some(&queries);
        work(Dataset {
            targets: &columns[..targets],
            weights: Some(&weights),
            queries,
            ..Dataset::new(&table, &weights)
        })
    }

    pub fn fit(&self, classes: usize, params: &Params) -> Model {
        self.fit_on(Method::Boosting, &self.table(), classes, params)
    }
}
