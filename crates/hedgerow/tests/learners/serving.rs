//! A row has the same bits alone, among a few, and among many.

use hedgerow::{Cell, Column, Dataset, Learner, Method, Model, Params, Row, Table, Task, Workspace};

use crate::tables::{Random, other_losses, other_methods, plain};

fn first_rows(data: &Random, count: usize) -> Random {
    let columns = data.columns.iter().map(|column| column[..count].to_vec()).collect();
    Random { columns, categories: data.categories, signal: data.signal[..count].to_vec() }
}

fn check(model: &Model, data: &Random, workspace: &mut Workspace) {
    let offsets = &data.signal[..if model.takes_offset() { data.signal.len() } else { 0 }];
    let predict = |data: &Random| {
        let offsets = model.takes_offset().then(|| Column::numbers(&data.signal[..]));
        model.predict(&data.table().with_offsets(offsets).unwrap()).unwrap()
    };
    let expected = predict(data);
    assert_eq!(predict(&first_rows(data, 9)).values, expected.values[..9 * expected.width]);

    let levels: Vec<String> = (0..700).map(|level| format!("level {level}")).collect();
    for at in 0..60 {
        let numbers: Vec<f64> = data.columns.iter().map(|column| column[at]).collect();
        let cell = |(column, &number): (usize, &f64)| match number {
            _ if number.is_nan() => Cell::Missing,
            _ if column < data.categories => Cell::Text(&levels[number as usize]),
            _ => Cell::Number(number),
        };
        let cells: Vec<Cell> = numbers.iter().enumerate().map(cell).collect();
        let (stored, values): (Vec<u32>, Vec<f64>) =
            (0..).zip(numbers.clone()).filter(|&(_, value)| value != 0.0).unzip();
        let forms = [Row::new(&cells), Row::numbers(&numbers), Row::sparse(&stored, &values)];
        for row in &forms[..if data.categories == 0 { 3 } else { 1 }] {
            let row = row.with_offsets(offsets.get(at..=at).unwrap_or_default());
            assert_eq!(model.predict_row(row, workspace).unwrap(), expected.row(at));
            assert_eq!(allocation_counter::measure(|| _ = model.predict_row(row, workspace)).count_total, 0);
        }
    }
}

#[test]
fn every_method_serves_a_row_as_it_does_a_table_and_without_allocating() {
    let workspace = &mut Workspace::default();
    for data in [Random::new(900, 12, 3, 0), Random::new(900, 12, 0, 1)] {
        for (method, params) in [(Method::Boosting, plain(70))].into_iter().chain(other_methods()) {
            for classes in [0, 2, 3, 9] {
                check(&data.fit_on(method, &data.table(), classes, &params), &data, workspace);
            }
        }
        for (task, targets, params) in other_losses() {
            let learner = Learner::new(Method::Boosting, task, params);
            check(&data.with_dataset(task, targets, |dataset| learner.fit(dataset)).unwrap(), &data, workspace);
        }
    }
}

#[test]
fn so_do_models_of_many_columns_and_models_with_offsets_and_bases() {
    let (workspace, wide) = (&mut Workspace::default(), Random::new(400, 900, 0, 2));
    check(&wide.fit(0, &plain(300)), &wide, workspace);

    let data = Random::new(500, 8, 2, 3);
    check(&data.fit(9, &Params { n_estimators: Some(3), ..Params::default() }), &data, workspace);
    let target = Column::numbers(data.target(0));
    for (method, params) in other_methods() {
        let base = data.fit_on(method, &data.table(), 0, &params);
        let table: Table = data.table().with_offsets([Column::numbers(&data.signal[..])]).unwrap();
        let learner = Learner::new(Method::Boosting, Task::Regression, plain(3)).init(&base);
        check(&learner.fit(Dataset::new(&table, &target)).unwrap(), &data, workspace);
    }
}

#[test]
fn a_row_that_does_not_fit_is_refused() {
    let (model, workspace) = (Random::new(300, 2, 1, 0).fit(0, &plain(20)), &mut Workspace::default());
    for (row, cause) in [
        (Row::numbers(&[1.0]), "the row has 1 values"),
        (Row::numbers(&[1.0, 1.0]), "the model's levels are text"),
        (Row::new(&[Cell::Missing, Cell::Text("tall")]), "must hold numbers"),
        (Row::sparse(&[1, 1], &[1.0, 1.0]), "repeated"),
        (Row::new(&[Cell::Missing; 2]).with_offsets(&[1.0]), "trained without one"),
    ] {
        let error = model.predict_row(row, workspace).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_first_rounds_are_a_stage() {
    let data = Random::new(600, 6, 2, 0);
    for (method, params) in [(Method::Boosting, plain(4))].into_iter().chain(other_methods()) {
        let (table, params) = (data.table(), Params { n_jobs: Some(1), ..params });
        let model = data.fit_on(method, &table, 0, &params);
        for (stage, rounds) in model.predictor().staged_predict(&table).zip(1..) {
            let shorter = Model::from_bytes(&model.first_rounds(rounds).unwrap().to_bytes().unwrap()).unwrap();
            assert_eq!(shorter.predict(&table).unwrap(), stage.unwrap());
        }
        assert!(model.first_rounds(0).is_err() && model.first_rounds(model.rounds() + 1).is_err());
    }
}
