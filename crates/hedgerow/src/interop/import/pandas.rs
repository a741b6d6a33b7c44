//! LightGBM saves the levels of a frame's categories in order, but not which columns they were. This finds out.

use serde_json::Value;

/// The most columns times lists that are searched.
const MOST_PAIRS: usize = 1 << 28;

/// What a file shows of a column.
pub struct Clue {
    pub is_categorical: bool,
    /// The fewest levels that its values could be the codes of. `None` if they cannot be codes.
    fewest_levels: Option<f64>,
}

impl Clue {
    /// `info` is "none", a range such as "[0:4]", or a categorical column's codes, such as "-1:3:0".
    pub fn new(info: &str) -> Self {
        let is_categorical = info != "none" && !info.starts_with('[');
        let numbers = info.trim_matches(['[', ']']).split(':').filter_map(|number| number.parse::<f64>().ok());
        let is_code = |number: f64| number.fract() == 0.0 && (number >= 0.0 || is_categorical);
        let fewest_levels = numbers.clone().all(is_code).then(|| numbers.fold(-1.0, f64::max) + 1.0);
        Self { is_categorical, fewest_levels }
    }

    /// Whether its values could be the codes of so many levels. In a tight fit, the last level is among them.
    fn admits(&self, levels: usize, is_tight: bool) -> bool {
        self.fewest_levels.is_some_and(|fewest| fewest == levels as f64 || (fewest < levels as f64 && !is_tight))
    }
}

fn has_numbers(lists: &[Vec<Value>]) -> bool {
    lists
        .iter()
        .any(|list| list.iter().all(|level| level.as_str().is_none_or(|text| text.trim().parse::<f64>().is_ok())))
}

/// Whether a column that is taken for numbers could instead be an ordered category of numbers, whose codes they are.
pub fn is_doubtful(clue: &Clue, lists: &[Vec<Value>]) -> bool {
    !clue.is_categorical
        && lists.iter().any(|list| clue.admits(list.len(), false) && has_numbers(std::slice::from_ref(list)))
}

/// Each column's levels, if it has any. `None` unless the lists fit the columns in just one way.
pub fn levels(clues: &[Clue], lists: &[Vec<Value>]) -> Option<Vec<Option<Vec<String>>>> {
    // With too few lists, some categorical columns held plain codes. With too many, ordered ones went in as numbers.
    let supply = lists.len().cmp(&clues.iter().filter(|clue| clue.is_categorical).count());
    let needs_list = |clue: &Clue| clue.is_categorical && supply.is_ge();
    let fits = |clue: &Clue, list: &[Value], is_tight: bool| {
        (clue.is_categorical || supply.is_gt()) && clue.admits(list.len(), is_tight && !needs_list(clue))
    };
    (clues.len() * lists.len() <= MOST_PAIRS).then_some(())?;

    // For each column and list: the number of ways to fit the lists from that on to the columns from that on.
    let count_ways = |is_tight: bool| {
        let mut ways = vec![vec![0u8; lists.len() + 1]; clues.len() + 1];
        ways[clues.len()][lists.len()] = 1;
        for (column, clue) in clues.iter().enumerate().rev() {
            for at in 0..=lists.len() {
                let takes = lists.get(at).is_some_and(|list| fits(clue, list, is_tight));
                let without = if needs_list(clue) { 0 } else { ways[column + 1][at] };
                ways[column][at] = without.saturating_add(if takes { ways[column + 1][at + 1] } else { 0 });
            }
        }
        ways
    };
    // To prefer a tight fit is a guess. Only where the levels are words would a wrong one show, as an error.
    let may_guess = !has_numbers(lists);
    let ways =
        [may_guess, false].into_iter().map(count_ways).find(|ways| ways[0][0] > 0).filter(|ways| ways[0][0] == 1)?;
    let (mut at, text) = (0, |level: &Value| match level {
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        _ => level.to_string(),
    });
    let assign = |(clue, after): (&Clue, &Vec<u8>)| {
        let list = lists.get(at).filter(|_| needs_list(clue) || after[at] == 0)?;
        at += 1;
        Some(list.iter().map(text).collect())
    };
    Some(clues.iter().zip(&ways[1..]).map(assign).collect())
}
