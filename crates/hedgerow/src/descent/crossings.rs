//! The least values of several functions of one number each, from their slopes. All are searched at once.

use crate::Result;

/// A search ends when its next move is within this share of its distance from zero.
const TOLERANCE: f64 = 1e-9;

/// Enough to bisect a corner to seven digits, where a smooth function takes about six.
const MOST_TRIALS_WITHIN: usize = 36;

/// Until a crossing is bracketed, a trial is at most this many times as far out as the last.
const GROWTH: f64 = 16.0;

/// A place and the slope there.
type Point = (f64, f64);

/// Looks in the direction in which its function falls, where places count as positive and slopes start negative.
struct Search {
    direction: f64,
    /// The last two points, the latest first.
    recent: [Point; 2],
    low: f64,
    high: Option<f64>,
    /// The lengths of the last two moves.
    moves: [f64; 2],
    next: f64,
    /// The trials since the crossing was bracketed.
    trials_within: usize,
    is_done: bool,
}

impl Search {
    fn new([slope, curvature]: [f64; 2], first: f64) -> Self {
        let next = if slope == 0.0 { 0.0 } else { (slope.abs() / curvature).min(first) };
        let recent = [(0.0, -slope.abs()); 2];
        Self {
            direction: -slope.signum(),
            recent,
            low: 0.0,
            high: None,
            moves: [f64::MAX; 2],
            next,
            trials_within: 0,
            is_done: next == 0.0,
        }
    }

    /// Takes a secant step, or bisects if those stop closing in.
    fn learn(&mut self, slope: f64, limit: f64) {
        let (here, slope) = (self.next, slope * self.direction);
        if slope < 0.0 {
            self.low = here
        } else {
            self.high = Some(here)
        }
        self.recent = [(here, slope), self.recent[0]];
        let (before, slope_before) = self.recent[1];
        let secant = here - slope * (here - before) / (slope - slope_before);
        self.next = match self.high {
            _ if slope == 0.0 || (secant - here).abs() <= f64::EPSILON * here => here,
            None if secant > here && secant - here < self.moves[0] / 2.0 => secant.min(GROWTH * here).min(limit),
            None => if secant > here { secant.clamp(2.0 * here, GROWTH * here) } else { GROWTH * here }.min(limit),
            Some(high) if self.low < secant && secant < high && (secant - here).abs() < self.moves[0] / 2.0 => secant,
            Some(high) => (self.low + high) / 2.0,
        };
        self.moves = [self.moves[1], (self.next - here).abs()];
        self.trials_within += usize::from(self.high.is_some());
        self.is_done = self.moves[1] <= TOLERANCE * here || self.trials_within == MOST_TRIALS_WITHIN;
    }
}

/// Where each of so many slopes crosses zero, within a limit either way. `slopes` gives each function's slope and
/// curvature at a place of its own. The first trial is the Newton step, but no further than `first`.
pub fn crossings(
    mut slopes: impl FnMut(&[f64]) -> Result<Vec<[f64; 2]>>,
    at_zero: &[[f64; 2]],
    [first, limit]: [f64; 2],
) -> Result<Vec<f64>> {
    let mut searches: Vec<Search> = at_zero.iter().map(|&at| Search::new(at, first)).collect();
    let places = |searches: &[Search]| searches.iter().map(|search| search.next * search.direction).collect::<Vec<_>>();
    while searches.iter().any(|search| !search.is_done) {
        let found = slopes(&places(&searches))?;
        let open = searches.iter_mut().zip(found).filter(|(search, _)| !search.is_done);
        open.for_each(|(search, [slope, _])| search.learn(slope, limit));
    }
    Ok(places(&searches))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_smooth_sharp_distant_and_absent_crossings() {
        let cases: [(fn(f64) -> _, _, _); 6] = [
            (|x| x - 100.0, 100.0, 5),
            (|x| 3.0 * x + 3e-7, -1e-7, 4),
            (|x| x.exp() - 1000.0, 1000f64.ln(), 20),
            (|x| (x + 7.3).signum(), -7.3, 41),
            (|_| -1.0, 1e6, 8),
            (|x| x, 0.0, 1),
        ];
        for (slope, expected, most_calls) in cases {
            let mut calls = 0;
            let counted = |places: &[f64]| {
                calls += 1;
                Ok(vec![[slope(places[0]), 1.0]])
            };
            let found = crossings(counted, &[[slope(0.0), 1.0]], [1.0, 1e6]).unwrap()[0];
            assert!((found - expected).abs() <= 1e-7 * f64::abs(expected), "{found} for {expected}");
            assert!(calls <= most_calls, "{calls} calls for {expected}");
        }
    }
}
