//! Lets the core's ensembles call the weak learner and the members that `_weak.py` defines.

use std::any::Any;
use std::sync::Arc;

use hedgerow::table::Selection;
use hedgerow::{Fitted, Lesson, Predictions, Result, WeakLearner};
use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::errors::from_python;

#[derive(FromPyObject)]
#[pyo3(transparent)]
pub struct Learner(Py<PyAny>);

pub struct Member(pub Py<PyAny>);

/// The user's own container, and the numbers of the selected rows in it.
fn arguments<'py>(py: Python<'py>, rows: &Selection) -> (Option<Py<PyAny>>, Bound<'py, PyArray1<usize>>) {
    let origin = rows.origin().and_then(|origin| origin.downcast_ref::<Py<PyAny>>());
    (origin.map(|origin| origin.clone_ref(py)), PyArray1::from_iter(py, rows.rows()))
}

impl WeakLearner for Learner {
    fn fit(&self, lesson: &Lesson) -> Result<Box<dyn Fitted>> {
        let fitted = Python::attach(|py| {
            let (origin, rows) = arguments(py, &lesson.rows);
            let [targets, weights] = [&lesson.targets, &lesson.weights].map(|values| PyArray1::from_slice(py, values));
            let resampled = PyArray1::from_vec(py, lesson.resample());
            self.0.call_method1(py, "fit", (origin, rows, targets, weights, resampled, lesson.classes, lesson.seed))
        });
        Ok(Box::new(Member(fitted.map_err(from_python)?)))
    }
}

impl Fitted for Member {
    fn predict(&self, rows: &Selection) -> Result<Predictions> {
        let predicted = Python::attach(|py| {
            let values: PyReadonlyArray2<f64> =
                self.0.bind(py).call_method1("predict", arguments(py, rows))?.extract()?;
            Ok(Predictions { values: values.as_array().iter().copied().collect(), width: values.as_array().ncols() })
        });
        predicted.map_err(from_python)
    }
}

impl Member {
    /// The Python object behind one of a model's custom members.
    pub fn object(member: &Arc<dyn Fitted>) -> Option<&Py<PyAny>> {
        (&**member as &dyn Any).downcast_ref::<Self>().map(|member| &member.0)
    }
}
