//! Adds a model's rounds to the scores of a table's rows.

use std::ops::Range;

use super::apply_trees::BoundTrees;
use super::members::{Members, Voter};
use super::prepared::Prepared;
use super::scores::{Scores, TileScores, add_votes};
use super::vote::Vote;
use super::{Model, Parts, offsets};
use crate::Result;
use crate::kernel::math::add_multiple;
use crate::kernel::{TILE, Tile};
use crate::linear::{self, Linear};
use crate::table::{Rows, Selection, Table};
use crate::threads::{Team, ranges};

/// A model's members, matched to a table's columns.
pub struct Applier<'a> {
    model: &'a Model,
    table: &'a Table<'a>,
    rows: &'a Rows,
    bases: Vec<Applier<'a>>,
    members: BoundMembers<'a>,
}

enum BoundMembers<'a> {
    Trees(BoundTrees<'a>),
    Linear { bound: linear::Bound<'a>, rounds: &'a [Vec<Voter<Linear>>] },
    Custom { rounds: &'a [Vec<Voter<usize>>] },
}

impl Model {
    pub(super) fn applier<'a>(&'a self, table: &'a Table, rows: &'a Rows, team: &Team) -> Result<Applier<'a>> {
        self.check_offsets(table.offsets().len())?;
        self.bind(table, rows, team)
    }

    fn bind<'a>(&'a self, table: &'a Table, rows: &'a Rows, team: &Team) -> Result<Applier<'a>> {
        let bases = self.parts.bases.iter().map(|base| base.0.bind(table, rows, team)).collect::<Result<_>>()?;
        let members = match (&self.parts.members, self.prepare(team)?) {
            (Members::Trees { rounds, .. }, Prepared::Trees(prepared)) => {
                let encoders = prepared.codebook.bind(self.schema(), table)?;
                BoundMembers::Trees(BoundTrees { model: self, rounds, prepared, encoders, rows })
            }
            (Members::Linear { rounds, .. }, Prepared::Linear(basis)) => {
                BoundMembers::Linear { bound: basis.bind(self.schema(), table, team)?, rounds }
            }
            (Members::Custom { rounds }, _) => BoundMembers::Custom { rounds },
            _ => unreachable!("a model is prepared from its own members"),
        };
        Ok(Applier { model: self, table, rows, bases, members })
    }
}

impl Applier<'_> {
    /// Adds the rounds up to `end` to some tiles' scores, which are those of the positions from `first` on.
    pub fn add(&self, scores: &mut Scores, first: usize, end: usize, team: &Team) -> Result<()> {
        let (positions, wanted) = (first..first + scores.rows, scores.rounds..end);
        if scores.rounds == 0 && (self.model.takes_offset() || !self.bases.is_empty()) {
            self.begin(scores, positions.clone(), team)?;
        }
        scores.rounds = end;
        match &self.members {
            BoundMembers::Trees(trees) => trees.add(wanted, positions, &mut scores.tiles, team),
            BoundMembers::Linear { bound, rounds } => {
                self.add_linear(bound, &rounds[wanted], positions, &mut scores.tiles, team)
            }
            BoundMembers::Custom { rounds } => self.add_custom(&rounds[wanted], positions, &mut scores.tiles),
        }
    }

    /// Adds what comes before the first round: the rows' offsets, and the raw scores of the models that are built on.
    fn begin(&self, scores: &mut Scores, positions: Range<usize>, team: &Team) -> Result<()> {
        let (Parts { link, baseline, takes_offset, .. }, rows) = (&self.model.parts, (self.rows, positions.clone()));
        let own = if *takes_offset { offsets(self.table, rows, (*link, baseline.len()), team)? } else { None };
        for addend in
            own.into_iter().map(Ok).chain(self.bases.iter().map(|base| base.raw_tiles(positions.clone(), team)))
        {
            team.for_each(scores.tiles.iter_mut().zip(addend?.chunks(baseline.len())), |(scores, addend)| {
                add_multiple(self.next_round(scores).as_flattened_mut(), 1.0, addend.as_flattened())
            })?;
        }
        Ok(())
    }

    /// Some positions' raw scores after all rounds: tile after tile, and output after output within each.
    pub fn raw_tiles(&self, positions: Range<usize>, team: &Team) -> Result<Vec<Tile>> {
        let (Parts { combination, baseline, .. }, mut scores) = (&self.model.parts, Scores::new(positions.len()));
        self.add(&mut scores, positions.start, self.model.rounds(), team)?;
        Ok(team.map(&scores.tiles, |tile| tile.raw(combination, baseline, scores.rounds, TILE).into_owned())?.concat())
    }

    fn next_round<'s>(&self, scores: &'s mut TileScores) -> &'s mut [Tile] {
        let Parts { combination, baseline, .. } = &self.model.parts;
        scores.next_round(combination, baseline)
    }

    fn add_linear(
        &self,
        bound: &linear::Bound,
        rounds: &[Vec<Voter<Linear>>],
        positions: Range<usize>,
        scores: &mut [TileScores],
        team: &Team,
    ) -> Result<()> {
        let tiles = scores.len().div_ceil(team.size()).max(1);
        let parts = ranges(positions.len(), tiles * TILE).zip(scores.chunks_mut(tiles));
        let added = team.try_map(parts, |(part, mut rest), _| {
            let mut raw = Vec::new();
            bound.for_each_tile(self.rows, positions.start + part.start..positions.start + part.end, |terms| {
                let scores = rest.split_off_first_mut().expect("every tile has scores");
                for voters in rounds {
                    let scores = self.next_round(scores);
                    voters.iter().for_each(|voter| voter.add_to(&mut scores[voter.first_output..], terms, &mut raw));
                }
                team.check()
            })
        });
        added.map(drop)
    }

    fn add_custom(
        &self,
        rounds: &[Vec<Voter<usize>>],
        positions: Range<usize>,
        scores: &mut [TileScores],
    ) -> Result<()> {
        let selection = Selection::new(self.table, self.model.schema(), self.rows.select(positions))?;
        let classes = self.model.parts.member_classes();
        let outputs = Vote::outputs(classes.max(1));
        for voters in rounds {
            let mut scores: Vec<_> = scores.iter_mut().map(|scores| self.next_round(scores)).collect();
            for Voter { function, vote, first_output } in voters {
                let votes = vote.cast(&self.model.custom[*function].checked(&selection, classes)?, classes.max(1));
                for (scores, votes) in scores.iter_mut().zip(votes.chunks(TILE * outputs)) {
                    add_votes(&mut scores[*first_output..], votes, outputs);
                }
            }
        }
        Ok(())
    }
}
