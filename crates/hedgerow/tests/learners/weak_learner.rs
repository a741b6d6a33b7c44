//! A weak learner of the user's own, and the link that it shows between AdaBoost and gradient boosting.

use hedgerow::table::Selection;
use hedgerow::{
    Column, Dataset, Error, Fitted, Learner, Lesson, LossName, Method, Model, Params, Predictions, Result, Table, Task,
    WeakLearner,
};
use rand::RngExt;

use crate::tables::{plain, rng};

/// Says ±1 by one threshold, which is found by trying every one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Stump {
    column: usize,
    threshold: f64,
    sign: f64,
    classifies: bool,
}

impl Stump {
    fn say(&self, value: f64) -> f64 {
        if value > self.threshold { self.sign } else { -self.sign }
    }
}

impl WeakLearner for Stump {
    fn fit(&self, lesson: &Lesson) -> Result<Box<dyn Fitted>> {
        let mut best = (0.0, *self);
        for column in 0..lesson.rows.fields().len() {
            let values = lesson.rows.numbers(column)?;
            for &threshold in &values {
                let stump = Self { column, threshold, sign: 1.0, classifies: lesson.classes > 0 };
                let rows = values.iter().zip(&lesson.targets).zip(&lesson.weights);
                let agreement: f64 = rows
                    .map(|((&value, &target), weight)| {
                        weight * stump.say(value) * if target > 0.0 { 1.0 } else { -1.0 }
                    })
                    .sum();
                if agreement.abs() > best.0 + 1e-4 {
                    best = (agreement.abs(), Self { sign: agreement.signum(), ..stump });
                }
            }
        }
        Ok(Box::new(best.1))
    }
}

impl Fitted for Stump {
    fn predict(&self, rows: &Selection) -> Result<Predictions> {
        let said = rows.numbers(self.column)?.into_iter().map(|value| self.say(value));
        Ok(match self.classifies {
            true => {
                Predictions { values: said.flat_map(|sign| [0.5 - sign / 2.0, 0.5 + sign / 2.0]).collect(), width: 2 }
            }
            false => Predictions { values: said.collect(), width: 1 },
        })
    }
}

/// Two classes of equal size, so that boosting starts from zero as AdaBoost does.
fn rings() -> (Table<'static>, Column<'static>) {
    let rng = &mut rng(0);
    let mut column = |_| (0..200).map(|row| rng.random_range(-1.0..1.0) * f64::from(1 + row % 2)).collect::<Vec<_>>();
    let table = Table::unnamed((0..3).map(&mut column).map(Column::numbers)).unwrap();
    (table, Column::numbers((0..200).map(|row| row % 2).collect::<Vec<_>>()))
}

fn fit(method: Method, params: Params, weak_learner: &dyn WeakLearner) -> Result<Model> {
    let (table, target) = rings();
    Learner::new(method, Task::Classification, params).weak_learner(weak_learner).fit(Dataset::new(&table, &target))
}

#[test]
fn exponential_loss_with_an_exact_line_search_takes_adaboosts_steps() {
    let adaboost =
        fit(Method::AdaBoost, Params { n_estimators: Some(25), ..Params::default() }, &Stump::default()).unwrap();
    let params = Params {
        loss: Some(LossName::Exponential),
        line_search: Some(hedgerow::LineSearch::Round),
        learning_rate: Some(1.0),
        ..plain(25)
    };
    let boosting = fit(Method::Boosting, params, &Stump::default()).unwrap();

    let (table, _) = rings();
    let stages = |model: &Model| {
        model.predictor().staged_predict(&table).flat_map(|stage| stage.unwrap().values).collect::<Vec<_>>()
    };
    let (ours, theirs) = (stages(&boosting), stages(&adaboost));
    assert_eq!((ours.len(), theirs.len()), (25 * 400, 25 * 400));
    assert!(ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-5));
}

#[test]
fn a_model_with_custom_members_is_not_saved_but_can_be_taken_apart() {
    let model = fit(Method::Bagging, Params { n_estimators: Some(5), ..Params::default() }, &Stump::default()).unwrap();
    assert!(matches!(model.to_bytes(), Err(Error::Unsupported(_))));
    assert!(Model::from_bytes(&model.frame()).is_err());
    let (again, (table, _)) = (Model::from_frame(&model.frame(), model.custom_members().to_vec()).unwrap(), rings());
    assert_eq!(again.predict(&table).unwrap(), model.predict(&table).unwrap());
}

#[test]
fn a_member_that_answers_in_the_wrong_shape_is_refused() {
    struct Numbers;
    impl WeakLearner for Numbers {
        fn fit(&self, _: &Lesson) -> Result<Box<dyn Fitted>> {
            Ok(Box::new(Stump::default()))
        }
    }
    let error = fit(Method::AdaBoost, Params::default(), &Numbers).unwrap_err();
    assert!(error.to_string().contains("1 a row, for 200 rows that need 2 each"), "{error}");
}
