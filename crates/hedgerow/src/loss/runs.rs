//! Rows in runs that share a query or a time, wherever they are in the table.

use std::ops::Range;

use crate::Result;
use crate::kernel::group::Groups;
use crate::kernel::math::sortable;
use crate::peers::Gathering;
use crate::threads::Team;

#[derive(Clone)]
pub struct Runs {
    /// Where each run starts among the members, and last their number.
    starts: Vec<u32>,
    /// The rows, run after run.
    members: Vec<u32>,
    /// Each member's run.
    ids: Vec<u32>,
    /// Where each row is among the members.
    places: Vec<u32>,
    /// If they are queries: each one's number among all the table's, in whichever process those are.
    queries: Option<Vec<u32>>,
}

/// The rows in order of rising key, then of falling value, then of the table.
fn sorted(keys: &[u32], values: &[f64], team: &Team) -> Result<Vec<u32>> {
    let count = keys.iter().max().map_or(0, |&key| key as usize + 1);
    let entry = |(&key, row): (&u32, u32)| {
        (key as usize, (!sortable((values[row as usize] + 0.0).to_bits().cast_signed()), row))
    };
    let Groups { starts, mut items } = Groups::new(count, keys.iter().zip(0..).map(entry));
    let mut rest = &mut items[..];
    let mut by_key: Vec<_> = starts.windows(2).filter_map(|ends| rest.split_off_mut(..ends[1] - ends[0])).collect();
    team.for_each(by_key.chunks_mut(count.div_ceil(1024).max(1)), |some| {
        some.iter_mut().for_each(|rows| rows.sort_unstable())
    })?;
    Ok(items.into_iter().map(|(_, row)| row).collect())
}

impl Runs {
    /// A run for each query, with its most relevant rows first.
    pub fn of_queries(queries: &[u32], relevances: &[f64], team: &Team) -> Result<Self> {
        let query = |row: u32| queries[row as usize];
        Ok(Self::of_members(sorted(queries, relevances, team)?, |a, b| query(a) == query(b)).numbered(query))
    }

    fn numbered(self, query: impl Fn(u32) -> u32) -> Self {
        Self { queries: Some((0..self.len()).map(|id| query(self.rows_of(id)[0])).collect()), ..self }
    }

    /// The runs of every process's rows, given their first targets.
    pub fn gathered(&self, gathering: &Gathering, targets: &[f64], team: &Team) -> Result<Self> {
        let own: Vec<u32> = (0..self.places.len()).map(|row| self.key_of(row) as u32).collect();
        match self.queries {
            Some(_) => Self::of_queries(&gathering.of(&own)?, targets, team),
            None => Self::of_times(targets, team),
        }
    }

    /// A run for each time, the latest first.
    pub fn of_times(times: &[f64], team: &Team) -> Result<Self> {
        // Stretches of time can be sorted side by side.
        let mut bounds: Vec<f64> = times.iter().step_by(times.len() / 255 + 1024).copied().collect();
        bounds.sort_unstable_by(|a, b| b.total_cmp(a));
        let stretch = |row: usize| bounds.partition_point(|&bound| bound > times[row]) as u32;
        let stretches = team.map_rows(times.len(), |rows| rows.map(stretch).collect::<Vec<_>>())?.concat();
        Ok(Self::of_members(sorted(&stretches, times, team)?, |a, b| times[a as usize] == times[b as usize]))
    }

    /// From rows that are already in order.
    fn of_members(members: Vec<u32>, together: impl Fn(u32, u32) -> bool) -> Self {
        let (mut starts, mut ids, mut places) = (vec![0], Vec::with_capacity(members.len()), vec![0; members.len()]);
        for (run, id) in members.chunk_by(|&a, &b| together(a, b)).zip(0..) {
            ids.resize(ids.len() + run.len(), id);
            starts.push(ids.len() as u32);
        }
        members.iter().zip(0..).for_each(|(&row, place)| places[row as usize] = place);
        Self { starts, members, ids, places, queries: None }
    }

    /// The runs of some rows, given in ascending order.
    pub fn select(&self, rows: &[u32]) -> Self {
        let mut positions = vec![u32::MAX; self.members.len()];
        rows.iter().zip(0..).for_each(|(&row, position)| positions[row as usize] = position);
        let members = self.members.iter().map(|&row| positions[row as usize]).filter(|&position| position != u32::MAX);
        let id = |position: u32| self.id_of(rows[position as usize] as usize);
        let runs = Self::of_members(members.collect(), |a, b| id(a) == id(b));
        match &self.queries {
            Some(queries) => runs.numbered(|position| queries[id(position)]),
            None => runs,
        }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where a run is among the members.
    #[inline]
    pub fn run(&self, id: usize) -> Range<usize> {
        self.starts[id] as usize..self.starts[id + 1] as usize
    }

    #[inline]
    pub fn rows_of(&self, id: usize) -> &[u32] {
        &self.members[self.run(id)]
    }

    pub fn id_of(&self, row: usize) -> usize {
        self.ids[self.places[row] as usize] as usize
    }

    /// The number of a row's query in the whole table. It is 0 if the runs are times.
    pub fn key_of(&self, row: usize) -> usize {
        self.queries.as_ref().map_or(0, |queries| queries[self.id_of(row)] as usize)
    }

    pub fn members(&self) -> &[u32] {
        &self.members
    }

    pub fn ids_in_order(&self) -> &[u32] {
        &self.ids
    }

    pub fn places(&self) -> &[u32] {
        &self.places
    }

    /// Stretches of whole runs, of about so many rows each.
    pub fn parts(&self, rows: usize) -> Vec<Range<usize>> {
        let firsts = self.ids.iter().step_by(rows).map(|&id| id as usize).chain([self.len()]);
        firsts.clone().zip(firsts.skip(1)).map(|(start, end)| start..end).filter(|part| !part.is_empty()).collect()
    }
}
