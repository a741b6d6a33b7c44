//! Target statistics: the target's mean by level or by pair of levels, kept from the rows that it would give away.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;

use crate::Result;
use crate::features::{Feature, Formula, Means, common_levels};
use crate::kernel::random::Key;
use crate::model::Labelled;
use crate::table::{Level, LevelIndex, Reader, Rows, Table};
use crate::threads::Team;

/// A mean is shrunk as if it had this many more rows, all average.
const PRIOR_ROWS: f64 = 5.0;

/// The rows that a model learns from are dealt into this many blocks, and each block's statistics come from the others.
const BLOCKS: usize = 7;

/// A column's common levels, and each training row's position among them, or NaN.
#[derive(Default)]
pub struct Coded {
    levels: Arc<[Level]>,
    codes: Vec<f64>,
}

impl Coded {
    pub fn new(table: &Table, column: usize, rows: &Rows, team: &Team) -> Result<Self> {
        let (levels, mut codes) = (common_levels(table, column, rows, team)?, vec![0.0; rows.len()]);
        let index = LevelIndex::new(levels.iter().map(Option::as_deref));
        let reader =
            Reader::levels(&table.columns()[column], &index).map_err(|problem| table.fault(column, problem))?;
        reader.read(rows, 0, &mut codes);
        Ok(Self { levels: levels.into(), codes })
    }
}

/// Each training row's weight times its target, and its weight. The targets lie within ±1, and the weights average 1.
pub struct Evidence(Vec<[f64; 2]>);

impl Evidence {
    pub fn new(all: &Labelled) -> Self {
        let (low, high) =
            all.iter().fold((f64::MAX, f64::MIN), |(low, high), (target, _)| (low.min(target), high.max(target)));
        let (range, unit) =
            ((high - low).max(f64::MIN_POSITIVE), all.iter().map(|(_, weight)| weight).sum::<f64>() / all.len() as f64);
        Self(all.iter().map(|(target, weight)| [weight / unit * ((target - low) / range), weight / unit]).collect())
    }
}

/// Each training row's block. One that is not learned from has the number [`BLOCKS`].
pub struct Blocks(Vec<u8>);

impl Blocks {
    /// A group stays within one.
    pub fn deal(all: &Labelled, learned: &Rows, key: Key) -> Self {
        let unit = |at: usize| all.groups.as_ref().map_or(at, |groups| groups[at] as usize);
        let block =
            |at: usize| learned.position(all.rows.row(at)).map_or(BLOCKS, |_| key.child(unit(at)).below(BLOCKS));
        Self((0..all.len()).map(|at| block(at) as u8).collect())
    }
}

pub struct Statistic {
    /// With the means of all the training rows, for a model to keep.
    pub feature: Feature,
    /// Each training row's combination of levels, as a position among the keys.
    combinations: Vec<u32>,
    count: usize,
}

/// The sums of each combination's evidence, block by block, and last those of all combinations.
struct Sums(Vec<[[f64; 2]; BLOCKS + 1]>);

impl Sums {
    fn new(count: usize, rows: impl Iterator<Item = (u32, u8)>, Evidence(evidence): &Evidence) -> Self {
        let mut sums = vec![[[0.0; 2]; BLOCKS + 1]; count + 1];
        for ((combination, block), [target, weight]) in rows.zip(evidence) {
            for at in [combination as usize, count] {
                let sums = &mut sums[at][usize::from(block)];
                *sums = [sums[0] + target, sums[1] + weight];
            }
        }
        Self(sums)
    }

    /// Gives a combination's shrunk mean less the overall one, by the blocks that are learned from but for one.
    fn without(&self, left_out: usize) -> impl Fn(usize) -> f32 {
        let total = move |at: usize| {
            let others = self.0[at][..BLOCKS].iter().enumerate().filter(|&(block, _)| block != left_out);
            others.fold([0.0; 2], |total, (_, sums)| [total[0] + sums[0], total[1] + sums[1]])
        };
        let [targets, weights] = total(self.0.len() - 1);
        let usual = targets / weights.max(f64::MIN_POSITIVE);
        move |combination| {
            let [targets, weights] = total(combination);
            ((targets - usual * weights) / (weights + PRIOR_ROWS)) as f32
        }
    }
}

impl Statistic {
    pub fn new((column, x): (usize, &Coded), other: Option<(usize, &Coded)>, evidence: &Evidence) -> Self {
        let none = Coded::default();
        let y = other.map_or(&none, |(_, coded)| coded);
        let mut means = Means { levels: [x.levels.clone(), y.levels.clone()], keys: Vec::new(), values: Vec::new() };
        let mut numbers = HashMap::default();
        let number = |(at, &code): (usize, &f64)| {
            let key = means.key(code, y.codes.get(at).copied().unwrap_or(0.0));
            *numbers.entry(key).or_insert_with(|| {
                means.keys.push(key);
                means.keys.len() as u32 - 1
            })
        };
        let (combinations, count): (Vec<u32>, _) = (x.codes.iter().enumerate().map(number).collect(), means.keys.len());
        let sums = Sums::new(count, combinations.iter().map(|&combination| (combination, 0)), evidence);
        means.values = (0..count).map(sums.without(BLOCKS)).collect();
        let formula = Formula::Statistic { other: other.map(|(column, _)| column), means: means.into() };
        Self { feature: Feature::derived(column, formula), combinations, count }
    }

    /// For each of a table's rows, a value that owes nothing to its own block or to rows that are not learned from.
    fn stand_in(&self, rows: &Rows, Blocks(blocks): &Blocks, evidence: &Evidence) -> Arc<[f32]> {
        let places = self.combinations.iter().copied().zip(blocks.iter().copied());
        let sums = Sums::new(self.count, places.clone(), evidence);
        let by_block: [_; BLOCKS + 1] = std::array::from_fn(|block| sums.without(block));
        let mut values = vec![0.0; rows.row(rows.len() - 1) + 1];
        for (at, (combination, block)) in places.enumerate() {
            values[rows.row(at)] = by_block[usize::from(block)](combination as usize);
        }
        values.into()
    }
}

/// Statistics, each with what stands in for it on the training rows.
#[derive(Clone, Default)]
pub struct StandIns {
    list: Vec<(Feature, Formula)>,
    /// Whether they stand in for any statistic of the same columns. An earlier model's knows these rows' targets if it
    /// was given them, although their weights or a few cells may have changed since.
    by_columns: bool,
}

impl StandIns {
    pub fn new(
        statistics: &[Statistic],
        (rows, blocks): (&Rows, &Blocks),
        evidence: &Evidence,
        by_columns: bool,
        team: &Team,
    ) -> Result<Self> {
        let stand_in = |own: &Statistic| (own.feature.clone(), Formula::Given(own.stand_in(rows, blocks, evidence)));
        Ok(Self { list: team.map(statistics, stand_in)?, by_columns })
    }

    /// A plan with them in their statistics' places.
    pub fn in_plan<'a>(&self, plan: &'a [Feature]) -> Cow<'a, [Feature]> {
        let mut changed = Cow::from(plan);
        for (at, feature) in plan.iter().enumerate() {
            let Some(Formula::Statistic { .. }) = feature.formula else { continue };
            let is_same = |own: &Feature| {
                own.columns().eq(feature.columns()) && (self.by_columns || own.formula == feature.formula)
            };
            if let Some((_, given)) = self.list.iter().find(|(own, _)| is_same(own)) {
                changed.to_mut()[at].formula = Some(given.clone());
            }
        }
        changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Column, Dataset};

    /// Of 300 rows in groups of three, the first 240 are learned from.
    fn stand_ins(targets: &[f64]) -> Arc<[f32]> {
        let (team, numbered) =
            (&Team::new(1, None), |of: fn(usize) -> usize| Vec::from_iter((0..300).map(|row| of(row) as f64)));
        let table = Table::unnamed([Column::numbers(numbered(|row| row % 7))]).unwrap();
        let (target, groups) = (Column::numbers(targets), Column::numbers(numbered(|row| row / 3)));
        let data = Dataset { groups: Some(&groups), ..Dataset::new(&table, &target) };
        let all = data.weighted(team).unwrap().labelled(None, team).unwrap();
        let (coded, evidence) = (Coded::new(&table, 0, &all.rows, team).unwrap(), Evidence::new(&all));
        let blocks = Blocks::deal(&all, &all.rows.select(0..240), Key(1));
        Statistic::new((0, &coded), None, &evidence).stand_in(&all.rows, &blocks, &evidence)
    }

    #[test]
    fn a_target_reaches_no_row_of_its_group_and_a_held_one_reaches_none() {
        let targets = Vec::from_iter((0..300).map(|row| f64::from(Key(2).uniform(row) < 0.5)));
        let before = stand_ins(&targets);
        for row in 0..300 {
            let mut flipped = targets.clone();
            flipped[row] = 1.0 - flipped[row];
            let (after, group) = (stand_ins(&flipped), row / 3 * 3..row / 3 * 3 + 3);
            assert_eq!(after[group.clone()], before[group]);
            assert_eq!(after == before, row >= 240);
        }
        let own: Vec<f64> = targets[240 % 7..240].iter().step_by(7).copied().collect();
        let usual = targets[..240].iter().sum::<f64>() / 240.0;
        let expected = own.iter().map(|target| target - usual).sum::<f64>() / (own.len() as f64 + PRIOR_ROWS);
        assert!((f64::from(before[240]) - expected).abs() < 1e-7);
    }
}
