//! From one group's filled histogram to the best splits of a node and its sibling.

use crate::features::{Block, Group, Source};
use crate::kernel::gradients::Cell;
use crate::kernel::histogram::{Bin, clear};
use crate::kernel::scan::{Interest, Lefts, RUN, Terms, accumulate, most_rows, scan, scan_without_first};
use crate::tree::backend::Brief;
use crate::tree::categories;
use crate::tree::criterion::{Candidate, Criterion, beats, keep_better};

/// What a node keeps of one group, so that its larger child's sums come by subtraction.
#[derive(Default)]
pub struct Sums {
    candidates: Vec<Lefts>,
    categories: Vec<Cell>,
    /// For each block, how many candidates are kept up. The later ones leave too few rows on one side, and so they do
    /// in every descendant.
    reaches: Vec<usize>,
    /// Whether the sums are only for the moment, so that every block can use the same, cached, memory.
    passing: bool,
}

impl Sums {
    /// Stands in for the sums of nodes that keep none.
    pub fn passing() -> Self {
        Self { passing: true, ..Self::default() }
    }

    fn of_block(&mut self, block: &Block, reach: usize) -> &mut [Lefts] {
        &mut self.candidates[if self.passing { 0 } else { block.candidates.start }..][..reach]
    }
}

/// A node whose best split is being sought.
pub struct Search<'a> {
    pub sums: &'a mut Sums,
    pub terms: Terms,
    /// `None` if the node is too small or deep to split, and is only filled for its sibling.
    pub brief: Option<&'a Brief>,
    pub best: Option<Candidate>,
}

impl Search<'_> {
    fn judge_block(&mut self, criterion: &Criterion, index: usize, block: &Block, reach: usize) {
        let Some(brief) = self.brief else { return };
        let candidates = &*self.sums.of_block(block, reach);
        let features =
            block.features.iter().enumerate().filter_map(|(lane, feature)| Some((lane, (*feature)? as usize)));
        // Drawing columns costs more than scanning a short block, so there only the winners are asked about.
        let drawn =
            features.clone().filter(|&(_, feature)| candidates.len() <= RUN || criterion.allows(brief, feature));
        let lanes = drawn.fold(0, |lanes, (lane, _)| lanes | 1 << lane);
        let floor = self.best.as_ref().map_or(criterion.score(self.terms.total, brief.bounds), |best| best.score);
        let mut interest = Interest { lanes, floor, ..Interest::ALL };
        if brief.bounds.is_some() {
            features.clone().for_each(|(lane, feature)| interest.directions[lane] = criterion.direction(feature));
        }
        let has_missing = block.has_missing && candidates[0].masses != [0; _];
        let missing_left = scan(candidates, &self.terms, &interest);
        let missing_right = has_missing.then(|| scan_without_first(candidates, &self.terms, &interest));

        for (lane, feature) in features {
            let better_right = missing_right.as_ref().filter(|peaks| peaks.scores[lane] > missing_left.scores[lane]);
            let peaks = better_right.unwrap_or(&missing_left);
            let (score, step) = (peaks.scores[lane], peaks.steps[lane] as usize);
            if score >= interest.floor && beats(score, feature, &self.best) && criterion.allows(brief, feature) {
                let missing = if has_missing { candidates[0].lane(lane) } else { Cell::default() };
                let left = candidates[step].lane(lane) - if better_right.is_some() { missing } else { Cell::default() };
                let last_left = step as u8 + u8::from(!block.has_missing);
                let (rule, left) =
                    criterion.threshold(last_left, better_right.is_some(), [left, missing, self.terms.total]);
                self.best = Some(Candidate { score, feature, rule, left });
            }
        }
        self.sums.reaches[index] = missing_left.reach.max(missing_right.map_or(0, |peaks| peaks.reach));
    }

    fn judge_categories(&mut self, criterion: &Criterion, group: &Group) {
        let Some(brief) = self.brief else { return };
        let mut rest = &self.sums.categories[..];
        for slot in &group.categories {
            let cells = rest.split_off(..slot.height).unwrap_or_default();
            if criterion.allows(brief, slot.feature) {
                let found =
                    categories::split(criterion, slot.feature, (slot.first_bin, cells), &self.terms, &self.best);
                keep_better(&mut self.best, found);
            }
        }
    }
}

/// Searches a group, and leaves its histogram zeroed.
///
/// `histogram` was filled from the rows of `node`. `sibling` comes in holding the parent's sums.
pub fn search<'a>(
    criterion: &Criterion,
    group: &Group,
    histogram: &mut [Bin],
    node: &mut Search<'a>,
    mut sibling: Option<&mut Search<'a>>,
) {
    let Sums { candidates, categories, reaches, .. } = &mut *node.sums;
    candidates.resize(candidates.len().max(group.candidates()), Lefts::default());
    categories.resize(group.category_cells(), Cell::default());
    reaches.clear();
    reaches.resize(group.blocks.len(), 0);
    let total = node.terms.total;
    let cells: &mut [Cell] = bytemuck::cast_slice_mut(histogram);
    unpack(group, cells);

    let mut at = 0;
    for slot in &group.categories {
        let cells = &mut cells[slot.cell(slot.first_bin)..][..slot.height];
        if let Some(omitted) = slot.omitted {
            cells[usize::from(omitted - slot.first_bin)] = total - cells.iter().copied().sum();
        }
        node.sums.categories[at..at + slot.height].copy_from_slice(cells);
        if let Some(sibling) = &mut sibling {
            sibling.sums.categories[at..].iter_mut().zip(&*cells).for_each(|(parent, &cell)| *parent -= cell);
        }
        cells.fill(Cell::default());
        at += slot.height;
    }

    for (index, block) in group.blocks.iter().enumerate() {
        let bins = &mut histogram[block.bins.clone()];
        let reach = match &sibling {
            Some(parent) => parent.sums.reaches[index],
            // One side of any split of a sparse feature has only rows that were filled in.
            None if block.omitted.is_some() && most_rows(bins, node.terms.count_bits) < node.terms.min_rows => 0,
            None => block.candidates.len(),
        };
        if reach == 0 {
            clear(bins);
            continue;
        }
        let parent = sibling.as_mut().map(|parent| parent.sums.of_block(block, reach));
        accumulate(bins, total, block.omitted.as_ref(), node.sums.of_block(block, reach), parent);
        node.judge_block(criterion, index, block, reach);
        sibling.iter_mut().for_each(|sibling| sibling.judge_block(criterion, index, block, reach));
    }
    [Some(node), sibling].iter_mut().flatten().for_each(|search| search.judge_categories(criterion, group));

    if let Source::Dense { unpacked_bins, .. } = &group.source {
        unpacked_bins.iter().for_each(|bins| clear(&mut histogram[bins.clone()]));
    }
}

/// Gives the features that shared a lane their own sums.
fn unpack(group: &Group, cells: &mut [Cell]) {
    let Source::Dense { unpackings, .. } = &group.source else { return };
    for unpacking in unpackings {
        let slot = &unpacking.slot;
        for (bin, sources) in slot.bins().zip(unpacking.sources.chunks_exact(unpacking.sources.len() / slot.height)) {
            cells[slot.cell(bin)] = sources.iter().map(|&source| cells[usize::from(source)]).sum();
        }
    }
}
