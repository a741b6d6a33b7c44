//! What is minimized: a smooth function, perhaps plus an L1 penalty.
//!
//! Within an orthant the penalty is linear. So a step follows the steepest slope of the sum, and a coordinate that
//! would cross zero stops there (Andrew and Gao's orthant-wise method).

use crate::Result;
use crate::kernel::math::{add_multiple, dot, shrink};

/// Writes the gradient at a point, and returns the value.
type Function<'a> = dyn FnMut(&[f64], &mut [f64]) -> Result<f64> + 'a;

/// Multiplies a vector by roughly the inverse of the hessian.
type Precondition<'a> = dyn Fn(&mut [f64]) + 'a;

pub struct Objective<'a> {
    pub function: &'a mut Function<'a>,
    /// The penalty on each coordinate's size, or nothing.
    pub l1: &'a [f64],
    /// With this, the gradient's norm is measured in its terms, and the tolerance is relative to the value,
    /// which must not be negative.
    pub precondition: Option<&'a Precondition<'a>>,
}

pub struct Point {
    pub x: Vec<f64>,
    /// With the penalty.
    pub value: f64,
    /// Of the smooth function.
    pub gradient: Vec<f64>,
    /// The gradient with the penalty's, which is zero where the penalty holds a coordinate at zero.
    pub slope: Vec<f64>,
}

impl Point {
    pub fn is_finite(&self) -> bool {
        self.value.is_finite() && self.gradient.iter().chain(&self.x).all(|number| number.is_finite())
    }

    /// The largest of the value and the coordinates.
    pub fn size(&self) -> f64 {
        self.x.iter().fold(self.value.abs(), |size, x| size.max(x.abs()))
    }
}

impl Objective<'_> {
    pub fn visit(&mut self, x: Vec<f64>) -> Result<Point> {
        let mut gradient = vec![0.0; x.len()];
        let (mut value, mut slope) = ((self.function)(&x, &mut gradient)?, gradient.clone());
        for ((slope, &x), &l1) in slope.iter_mut().zip(&x).zip(self.l1) {
            value += l1 * x.abs();
            *slope = if x == 0.0 { shrink(*slope, l1) } else { *slope + l1.copysign(x) };
        }
        Ok(Point { x, value, gradient, slope })
    }

    /// The point some way along a direction, within the orthant that the step starts in or heads downhill into.
    pub fn advance(&mut self, from: &Point, direction: &[f64], rate: f64) -> Result<Point> {
        let mut x = from.x.clone();
        add_multiple(&mut x, rate, direction);
        for (at, _) in self.l1.iter().enumerate().filter(|&(_, &l1)| l1 > 0.0) {
            let side = if from.x[at] == 0.0 { -from.slope[at] } else { from.x[at] };
            if side == 0.0 || (x[at] > 0.0) != (side > 0.0) {
                x[at] = 0.0;
            }
        }
        self.visit(x)
    }

    /// Zeroes the coordinates of a vector that the penalty holds at zero at a point.
    pub fn restrict(&self, point: &Point, vector: &mut [f64]) {
        let held = |&at: &usize| self.l1[at] > 0.0 && point.x[at] == 0.0 && point.slope[at] == 0.0;
        (0..self.l1.len()).filter(held).for_each(|at| vector[at] = 0.0);
    }

    pub fn preconditioned(&self, mut vector: Vec<f64>) -> Vec<f64> {
        self.precondition.inspect(|precondition| precondition(&mut vector));
        vector
    }

    pub fn norm(&self, point: &Point) -> f64 {
        dot(&point.slope, &self.preconditioned(point.slope.clone())).abs().sqrt()
    }
}

/// Gives a function a gradient, by central differences. Each gradient costs two more calls a coordinate.
pub fn finite_differences(
    mut function: impl FnMut(&[f64]) -> Result<f64>,
) -> impl FnMut(&[f64], &mut [f64]) -> Result<f64> {
    // The cube root of the precision balances rounding against the error of the formula.
    const STEP: f64 = 6e-6;
    move |x, gradient| {
        let (value, mut moved) = (function(x)?, x.to_vec());
        for (at, slope) in gradient.iter_mut().enumerate() {
            for widening in [1.0, 1e2, 1e4] {
                let [below, above] = [-STEP, STEP].map(|step| x[at] + widening * step * x[at].abs().max(1.0));
                let mut value_at = |coordinate| {
                    moved[at] = coordinate;
                    function(&moved)
                };
                let (low, high) = (value_at(below)?, value_at(above)?);
                if widening == 1.0 || (high - low).is_finite() {
                    *slope = (high - low) / (above - below);
                }
                // A step that a large value swallows whole would pass for a minimum.
                if [low, high].iter().any(|other| (other - value).abs() >= 64.0 * f64::EPSILON * value.abs()) {
                    break;
                }
            }
            moved[at] = x[at];
        }
        Ok(value)
    }
}
