//! What a model must not depend on.

use hedgerow::table::Compressed;
use hedgerow::{Folds, Learner, MaxFeatures, Method, Params, Predictor, Sampling, Table};

use crate::tables::{Random, other_losses, other_methods, plain};

#[test]
fn the_number_of_threads_does_not_change_a_bit() {
    let sampled = |sampling| Params {
        subsample: Some(0.4),
        sampling: Some(sampling),
        max_features: Some(MaxFeatures::Sqrt),
        ..plain(3)
    };
    let cases = [
        (Random::new(150_000, 14, 3, 0), 2, plain(2)),
        (Random::new(40_000, 20, 3, 1), 3, sampled(Sampling::Gradient)),
        (Random::new(3_000, 400, 9, 2), 5, sampled(Sampling::Uniform)),
        (Random::new(30_000, 9, 0, 3), 0, Params { max_leaf_nodes: Some(600), min_samples_leaf: Some(2), ..plain(2) }),
        (Random::new(9_000, 30, 2, 4), 2, Params { n_estimators: Some(12), ..Params::default() }),
    ];
    for (case, (data, classes, params)) in cases.iter().enumerate() {
        let bytes = |threads| data.fit(*classes, &Params { n_jobs: Some(threads), ..params.clone() }).frame();
        let alone = bytes(1);
        assert!([2, 7, 64].into_iter().all(|threads| bytes(threads) == alone), "case {case}");
    }
}

#[test]
fn nor_does_it_for_the_other_methods() {
    let data = Random::new(40_000, 14, 2, 6);
    for (case, (method, params)) in other_methods().into_iter().enumerate() {
        let classes = [4, 0, 2][case % 3];
        let fit =
            |threads| data.fit_on(method, &data.table(), classes, &Params { n_jobs: Some(threads), ..params.clone() });
        let (alone, shared) = (fit(1), fit(7));
        assert!(alone.frame() == shared.frame(), "case {case}");
        let predict =
            |threads| Predictor { n_jobs: Some(threads), ..alone.predictor() }.predict(&data.table()).unwrap();
        assert!(predict(1) == predict(7), "case {case}");
    }
}

#[test]
fn nor_for_the_other_losses_or_in_cross_validation() {
    let data = Random::new(70_000, 8, 2, 7);
    for (case, (task, targets, params)) in other_losses().into_iter().enumerate() {
        let learner =
            |threads| Learner::new(Method::Boosting, task, Params { n_jobs: Some(threads), ..params.clone() });
        data.with_dataset(task, targets, |dataset| {
            let [alone, shared] = [1, 7].map(|threads| learner(threads).fit(dataset).unwrap().frame());
            assert!(alone == shared, "case {case}");
            let [alone, shared] =
                [1, 5].map(|threads| learner(threads).cross_validate(dataset, Folds::Count(2)).unwrap());
            assert!(alone.predictions == shared.predictions, "case {case}");
        });
    }
}

/// The nonzero entries of each line: starts, indices and values.
fn compress(lines: usize, length: usize, value: impl Fn(usize, usize) -> f64) -> (Vec<u64>, Vec<u32>, Vec<f64>) {
    let (mut starts, mut entries) = (vec![0], (Vec::new(), Vec::new()));
    for line in 0..lines {
        entries.extend((0..length).map(|at| (at as u32, value(line, at))).filter(|&(_, value)| value != 0.0));
        starts.push(entries.0.len() as u64);
    }
    (starts, entries.0, entries.1)
}

#[test]
fn the_way_a_matrix_is_stored_does_not_change_a_bit() {
    // More rows than the sample that cuts are placed by, with some held out.
    let (rows, columns) = (25_000, 45);
    let data = Random::new(rows, columns, 0, 5);
    let params =
        Params { n_estimators: Some(8), max_leaf_nodes: Some(150), min_samples_leaf: Some(3), ..Params::default() };
    let row_major: Vec<f64> = (0..rows * columns).map(|at| data.columns[at % columns][at / columns]).collect();
    let by_rows = compress(rows, columns, |row, column| data.columns[column][row]);
    let by_columns = compress(columns, rows, |column, row| data.columns[column][row]);
    let [csr, csc] = [&by_rows, &by_columns].map(|(starts, indices, values)| Compressed { starts, indices, values });
    let tables = [
        Table::from_row_major(&row_major, columns),
        Table::from_csr(csr, columns, Some(3)),
        Table::from_csc(csc, rows),
    ]
    .map(Result::unwrap);
    for (case, (method, params)) in [(Method::Boosting, params)].into_iter().chain(other_methods()).enumerate() {
        let classes = [0, 3, 2][case % 3];
        let model = data.fit_on(method, &data.table(), classes, &params);
        for table in &tables {
            assert!(data.fit_on(method, table, classes, &params).frame() == model.frame(), "case {case}");
            assert!(model.predict(table).unwrap() == model.predict(&data.table()).unwrap(), "case {case}");
        }
    }
}

#[test]
fn a_malformed_sparse_matrix_is_refused() {
    for (starts, indices) in [([0, 2], [1, 1]), ([0, 2], [2, 1]), ([0, 2], [0, 9]), ([0, 3], [0, 1]), ([2, 0], [0, 1])]
    {
        let matrix = Compressed { starts: &starts, indices: &indices, values: &[1.0, 2.0] };
        assert!(Table::from_csr(matrix, 5, None).is_err() && Table::from_csc(matrix, 5).is_err());
    }
}
