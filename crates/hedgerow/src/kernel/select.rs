//! Selects by weight without sorting.

/// A value and its weight.
pub type Weighted = (f64, f64);

/// The least value that, with those below it, has so much weight; or the largest. There must be one.
pub fn select(mut values: &mut [Weighted], mut wanted: f64) -> f64 {
    loop {
        let weight: f64 = values.iter().map(|(_, weight)| weight).sum();
        // Where weights are even this is the place, and elsewhere it keeps clear of the ends.
        let (length, guess) = (values.len(), (wanted / weight * values.len() as f64) as usize);
        let place = guess.clamp(length / 8, length - 1 - length / 8);
        let (below, &mut (value, weight), above) = values.select_nth_unstable_by(place, |a, b| a.0.total_cmp(&b.0));
        let lower: f64 = below.iter().map(|(_, weight)| weight).sum();
        if lower >= wanted && !below.is_empty() {
            values = below;
        } else if lower + weight >= wanted || above.is_empty() {
            return value;
        } else {
            (values, wanted) = (above, wanted - lower - weight);
        }
    }
}
