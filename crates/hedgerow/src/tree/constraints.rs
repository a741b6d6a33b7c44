//! What a tree may not do: go the wrong way in a column, or combine columns that are to be kept apart.

use std::sync::Arc;

use super::Tree;
use crate::features::Feature;
use crate::kernel::rule::Rule;
use crate::table::Schema;
use crate::{ColumnId, Error, Interactions, Monotonic, Result};

#[derive(Clone, Default, PartialEq)]
pub struct Constraints {
    /// For each column, 1 if the scores may only rise with it, -1 if they may only fall, and otherwise 0. Empty if all
    /// are free.
    directions: Vec<f64>,
    company: Company,
}

/// Which columns may be on one path from the root.
#[derive(Clone, Default, PartialEq)]
enum Company {
    #[default]
    Any,
    AtMost(usize),
    /// Those of one group. Each group ascends.
    Groups(Vec<Vec<u32>>),
}

impl Constraints {
    pub fn new(monotonic: Option<&Monotonic>, interactions: Option<&Interactions>, schema: &Schema) -> Result<Self> {
        let company = match interactions {
            None => Company::Any,
            Some(Interactions::NoInteractions) => Company::AtMost(1),
            Some(Interactions::Pairwise) => Company::AtMost(2),
            Some(Interactions::Groups(groups)) => Company::Groups(resolve_groups(groups, schema)?),
        };
        Ok(Self { directions: monotonic.map_or(Ok(Vec::new()), |given| resolve_directions(given, schema))?, company })
    }

    pub fn is_monotone(&self) -> bool {
        !self.directions.is_empty()
    }

    pub fn limits_company(&self) -> bool {
        self.company != Company::Any
    }

    #[inline]
    pub fn direction(&self, column: usize) -> f64 {
        self.directions.get(column).copied().unwrap_or(0.0)
    }

    /// The way that a split's sides must be ordered. Missing values have no place in a column's order.
    pub fn order_of(&self, column: usize, rule: &Rule) -> f64 {
        if *rule == Rule::Above(0) { 0.0 } else { self.direction(column) }
    }

    /// The different columns on a path, once it has passed one more. Nothing is kept if no constraint would ask.
    pub fn extend(&self, path: &[u32], column: usize) -> Vec<u32> {
        let is_new = self.company != Company::Any && !path.contains(&(column as u32));
        path.iter().copied().chain(is_new.then_some(column as u32)).collect()
    }

    /// The columns that a path may go on with, in ascending order, unless it is all of them.
    pub fn allowed(&self, path: &[u32]) -> Option<Arc<[u32]>> {
        let mut columns = match &self.company {
            Company::AtMost(most) if path.len() == *most => path.to_vec(),
            Company::Groups(groups) if !path.is_empty() => {
                let holds_path = |group: &&Vec<u32>| path.iter().all(|column| group.binary_search(column).is_ok());
                groups.iter().filter(holds_path).flatten().copied().collect()
            }
            _ => return None,
        };
        columns.sort_unstable();
        columns.dedup();
        Some(columns.into())
    }

    /// Moves a tree's leaf values as little as will make it monotone, however they were arrived at.
    ///
    /// Below a split on a constrained column, all leaves of one side must be at most all those of the other. Going up
    /// from the deepest splits, this is an isotonic regression weighted by the leaves' rows.
    pub fn enforce(&self, tree: &mut Tree, plan: &[Feature]) {
        let leaves = tree.leaves();
        for values in tree.values.chunks_mut(leaves).filter(|_| self.is_monotone()) {
            let mut below: Vec<Vec<usize>> = (0..leaves).map(|leaf| vec![leaf]).collect();
            for (at, split) in tree.splits.iter().enumerate().rev() {
                let (right, left) = (std::mem::take(&mut below[at + 1]), &mut below[split.leaf as usize]);
                match self.order_of(plan[split.feature as usize].column, &split.rule) {
                    1.0 => separate(left, &right, values, &tree.rows),
                    -1.0 => separate(&right, left, values, &tree.rows),
                    _ => {}
                }
                left.extend(right);
            }
        }
    }
}

/// Pools the leaves that are on the wrong side of each other at their mean.
fn separate(lower: &[usize], upper: &[usize], values: &mut [f64], rows: &[u32]) {
    // Positive where the leaves that a level would move pull it up. It only falls as the level rises.
    let pull = |level: f64| {
        let moved = |leaf: usize, gap: f64| f64::from(rows[leaf]) * gap.max(0.0);
        lower.iter().map(|&leaf| moved(leaf, values[leaf] - level)).sum::<f64>()
            - upper.iter().map(|&leaf| moved(leaf, level - values[leaf])).sum::<f64>()
    };
    let mut levels: Vec<f64> = lower.iter().chain(upper).map(|&leaf| values[leaf]).collect();
    levels.sort_unstable_by(f64::total_cmp);
    let crossing = levels.partition_point(|&level| pull(level) > 0.0).min(levels.len() - 1);
    let (low, high) = (levels[crossing.saturating_sub(1)], levels[crossing]);
    let level = if pull(high) == 0.0 { high } else { low + (high - low) * pull(low) / (pull(low) - pull(high)) };
    lower.iter().for_each(|&leaf| values[leaf] = values[leaf].min(level));
    upper.iter().for_each(|&leaf| values[leaf] = values[leaf].max(level));
}

fn resolve_directions(given: &Monotonic, schema: &Schema) -> Result<Vec<f64>> {
    let (fields, refuse) = (schema.fields(), |problem| Err(Error::parameter("monotonic_cst", problem)));
    let mut directions = vec![0.0; fields.len()];
    match given {
        Monotonic::Each(signs) if signs.len() != fields.len() => {
            return refuse(format!("has {} entries, but the table has {} columns", signs.len(), fields.len()));
        }
        Monotonic::Each(signs) => directions = signs.iter().map(|&sign| sign.into()).collect(),
        Monotonic::ByColumn(signs) => {
            for (key, &sign) in signs {
                let by_name = schema.position(&ColumnId::Name(key.clone()), "monotonic_cst");
                let by_number = |error| {
                    key.parse().map_or(Err(error), |at| schema.position(&ColumnId::Position(at), "monotonic_cst"))
                };
                directions[by_name.or_else(by_number)?] = sign.into();
            }
        }
    }
    match (0..fields.len()).find(|&column| directions[column] != 0.0 && fields[column].categorical) {
        Some(column) => refuse(format!(
            "constrains column {}, whose categories have no order; to give them one, pass them as numbers",
            schema.title(column)
        )),
        None => Ok(if directions.iter().all(|&direction| direction == 0.0) { Vec::new() } else { directions }),
    }
}

/// The columns that no group lists make one more.
fn resolve_groups(given: &[Vec<ColumnId>], schema: &Schema) -> Result<Vec<Vec<u32>>> {
    let (mut groups, mut is_listed) = (Vec::new(), vec![false; schema.fields().len()]);
    for ids in given {
        let mut group =
            ids.iter().map(|id| Ok(schema.position(id, "interaction_cst")? as u32)).collect::<Result<Vec<_>>>()?;
        group.iter().for_each(|&column| is_listed[column as usize] = true);
        group.sort_unstable();
        groups.push(group);
    }
    groups.push((0..is_listed.len() as u32).filter(|&column| !is_listed[column as usize]).collect());
    Ok(groups)
}
