//! Where to cut a column of numbers into bins.

/// Cuts between some ascending values, given how often each occurs, into at most `max_bins` bins.
///
/// If there are no more values than bins, each has its own. Otherwise bins hold about equally many rows, and a
/// value common enough to fill two bins has one to itself.
pub fn cuts(counts: &[(f64, usize)], max_bins: usize) -> Vec<f64> {
    let between = |at: usize| midpoint(counts[at - 1].0, counts[at].0);
    if counts.len() <= max_bins {
        return (1..counts.len()).map(between).collect();
    }
    // A common value takes up the room of two bins at most, which leaves more and finer bins for the rest.
    let room = |count: usize, cap: f64| (count as f64).min(cap);
    let bin_size = |cap: f64| counts.iter().map(|&(_, count)| room(count, cap)).sum::<f64>() / max_bins as f64;
    let commonest = counts.iter().map(|&(_, count)| count).max().unwrap_or(0) as f64;
    let (mut cap, mut size) = (f64::INFINITY, bin_size(f64::INFINITY));
    for _ in 0..if commonest > 2.0 * size { 8 } else { 0 } {
        cap = 2.0 * size;
        size = bin_size(cap);
    }
    let (mut cuts, mut before, mut current_bin) = (Vec::new(), 0.0, 0);
    for (at, &(_, count)) in counts.iter().enumerate() {
        let bin = (((before + room(count, cap) / 2.0) / size) as usize).min(max_bins - 1);
        if at > 0 && bin > current_bin {
            cuts.push(between(at));
        }
        (before, current_bin) = (before + room(count, cap), bin);
    }
    cuts
}

/// A number from `low` up to but not including `high`, about halfway if there is one.
///
/// Where it costs next to nothing, it is one that rounding to 32 bits does not raise. A reader that rounds all numbers so,
/// as XGBoost does, then sends the cut and its rounding the same way.
fn midpoint(low: f64, high: f64) -> f64 {
    let (middle, rounded) = (low.midpoint(high), low.midpoint(high) as f32);
    let are_narrow = [low, high].iter().all(|&end| f64::from(end as f32) == end);
    let steady = [f64::from(rounded).max(middle), rounded.next_down().into()].into_iter();
    let steady = steady.filter(|cut| are_narrow || (cut - middle).abs() < (high - low) / 8.0);
    steady.chain([middle]).find(|cut| (low..high).contains(cut)).unwrap_or(low)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_values_each_get_a_bin() {
        let next = 1f64.next_up();
        let counts = [-f64::MAX, 0.0, 1e-49, 1.0, next, next.next_up(), f64::MAX].map(|value| (value, 1));
        let cuts = cuts(&counts, 7);
        assert_eq!(cuts.len(), 6);
        assert!(cuts.iter().zip(counts.windows(2)).all(|(&cut, pair)| pair[0].0 <= cut && cut < pair[1].0));
    }

    #[test]
    fn many_values_are_cut_at_quantiles() {
        let counts: Vec<_> = (0..1000).map(|value| (f64::from(value), 1)).collect();
        assert_eq!(cuts(&counts, 4), [249.5, 499.5, 749.5]);
    }

    #[test]
    fn a_common_value_is_alone_and_leaves_the_other_bins_to_the_rest() {
        let counts: Vec<_> = (-333..900).map(|value| (f64::from(value), if value == 0 { 99_000 } else { 1 })).collect();
        let cuts = cuts(&counts, 64);
        assert!(cuts.contains(&-0.5) && cuts.contains(&0.5));
        assert!((60..64).contains(&cuts.len()));
    }
}
