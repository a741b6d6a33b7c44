//! Adds a model's rounds to the scores of a table's rows.

use std::ops::Range;
use std::sync::Mutex;

use super::members::{Members, Voter};
use super::prepared::{Prepared, PreparedTrees};
use super::scores::{Scores, TileScores, add_votes};
use super::vote::Vote;
use super::{Model, Parts, offsets};
use crate::Result;
use crate::features::Encoder;
use crate::kernel::math::add_multiple;
use crate::kernel::{TILE, Tile};
use crate::linear::{self, Design, Linear};
use crate::table::{Rows, Selection, Table};
use crate::threads::{Team, lock, ranges};
use crate::tree::{Grove, Trail, Tree};

/// Up to this many rows of a tile are quicker to take through the trees one at a time.
const FEW_ROWS: usize = 32;

/// About half of an L2 cache.
const CACHED_BINS: usize = 1 << 19;

/// A model's members, matched to a table's columns.
pub struct Applier<'a> {
    model: &'a Model,
    table: &'a Table<'a>,
    rows: &'a Rows,
    bases: Vec<Applier<'a>>,
    members: BoundMembers<'a>,
}

enum BoundMembers<'a> {
    Trees { encoders: Vec<Encoder<'a>>, rounds: &'a [Vec<Tree>], prepared: &'a PreparedTrees },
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
                BoundMembers::Trees { encoders: prepared.codebook.bind(self.schema(), table)?, rounds, prepared }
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
            BoundMembers::Trees { encoders, rounds, prepared } => {
                self.add_trees((encoders, rounds, prepared), wanted, positions, &mut scores.tiles, team)
            }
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

    /// Bins a few hundred rows by the model's own cuts, then takes them through every tree.
    fn add_trees(
        &self,
        (encoders, rounds, prepared): (&[Encoder], &[Vec<Tree>], &PreparedTrees),
        wanted: Range<usize>,
        positions: Range<usize>,
        scores: &mut [TileScores],
        team: &Team,
    ) -> Result<()> {
        let (is_whole, is_sparse) = (wanted.len() == rounds.len(), encoders.iter().any(Encoder::is_sparse));
        let (rounds, walks) = (&rounds[wanted.clone()], &prepared.walks[wanted]);
        // Stages keep their bins, unless those would be far larger than the table.
        let keeps_bins = !is_whole && !is_sparse;
        // A batch of several tiles spreads the cost of finding rows in a sparse column, or of fetching a large tree.
        let is_dear = is_sparse || (is_whole && walks.iter().flatten().any(Option::is_some));
        let features = self.model.features().len();
        let most_tiles = if is_dear { (CACHED_BINS / (features * TILE).max(1)).clamp(8, 64) } else { 1 };
        let tiles =
            scores.len().div_ceil(scores.len().div_ceil(most_tiles).next_multiple_of(team.size()).max(1)).max(1);
        // An odd stride keeps the features of a tile from competing for the same cache sets.
        let stride = tiles | 1;
        let buffers: Vec<Mutex<Vec<Tile<u8>>>> = (0..team.size()).map(|_| Mutex::default()).collect();
        team.try_map(
            ranges(positions.len(), tiles * TILE).zip(scores.chunks_mut(tiles)),
            |(batch, scores), member| {
                let mut buffer = lock(&buffers[member]);
                let mut bins = std::mem::take(if keeps_bins { &mut scores[0].bins } else { &mut *buffer });
                if bins.is_empty() || !keeps_bins {
                    bins.resize(features * stride, [0; TILE]);
                    let wanted = positions.start + batch.start..positions.start + batch.end;
                    Encoder::encode_all(encoders, self.rows, wanted, bins.as_flattened_mut(), stride * TILE);
                }
                if is_whole && batch.len() <= FEW_ROWS {
                    self.add_by_row(
                        prepared.grove(self.model),
                        bins.iter().step_by(stride),
                        batch.len(),
                        &mut scores[0],
                    );
                } else {
                    for (trees, walks) in rounds.iter().zip(walks) {
                        for (tile, scores) in scores.iter_mut().enumerate() {
                            let (scores, bins) = (self.next_round(scores), bins.get(tile..).unwrap_or_default());
                            let bins = move |feature: usize| &bins[feature * stride];
                            for (tree, walk) in trees.iter().zip(walks) {
                                tree.add_leaves(scores, &tree.route(walk.as_ref(), batch.len() - tile * TILE, bins));
                            }
                        }
                    }
                }
                *(if keeps_bins { &mut scores[0].bins } else { &mut *buffer }) = bins;
                Ok(())
            },
        )?;
        Ok(())
    }

    fn add_by_row<'b>(
        &self,
        grove: &Grove,
        features: impl Iterator<Item = &'b Tile<u8>> + Clone,
        rows: usize,
        scores: &mut TileScores,
    ) {
        let Parts { combination, baseline, members, .. } = &self.model.parts;
        let tiles = scores.first_rounds(combination, baseline, members.rounds());
        let (mut bins, mut sums, mut trail) = (Vec::new(), vec![0.0; tiles.len()], Trail::default());
        for row in 0..rows {
            bins.clear();
            bins.extend(features.clone().map(|bins| bins[row]));
            sums.iter_mut().zip(&*tiles).for_each(|(sum, tile)| *sum = tile[row]);
            grove.add(&bins, &mut sums, &mut trail);
            sums.iter().zip(&mut *tiles).for_each(|(&sum, tile)| tile[row] = sum);
        }
    }

    fn add_linear(
        &self,
        bound: &linear::Bound,
        rounds: &[Vec<Voter<Linear>>],
        positions: Range<usize>,
        scores: &mut [TileScores],
        team: &Team,
    ) -> Result<()> {
        let block_rows = Design::block_rows(bound);
        team.try_map(
            ranges(positions.len(), block_rows).zip(scores.chunks_mut(block_rows / TILE)),
            |(block, scores), _| {
                let design = Design::new(
                    bound,
                    self.rows,
                    positions.start + block.start..positions.start + block.end,
                    &team.alone(),
                )?;
                for (tile, scores) in ranges(block.len(), TILE).zip(scores) {
                    for voters in rounds {
                        let scores = self.next_round(scores);
                        for voter @ Voter { function, first_output, .. } in voters {
                            let mut predictions = vec![0.0; tile.len() * function.width()];
                            function.predict(&design, &linear::consecutive(tile.start)[..tile.len()], &mut predictions);
                            add_votes(
                                &mut scores[*first_output..],
                                &voter.vote.cast(&predictions, voter.ballot()),
                                voter.outputs(),
                            );
                        }
                    }
                }
                Ok(())
            },
        )?;
        Ok(())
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
