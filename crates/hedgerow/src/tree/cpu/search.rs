//! From one group's filled histogram to the best splits of a node and its sibling.

use crate::features::{Block, Group, Source};
use crate::kernel::gradients::Cell;
use crate::kernel::histogram::{Bin, clear};
use crate::kernel::random::Key;
use crate::kernel::route::Rule;
use crate::kernel::scan::{INVALID, Lefts, Peaks, Terms, accumulate, scan_without_first};
use crate::tree::categories;
use crate::tree::criterion::{Candidate, Criterion, beats, keep_better};

/// What a node keeps of one group, so that its larger child's sums come by subtraction.
#[derive(Default)]
pub struct Sums {
    candidates: Vec<Lefts>,
    categories: Vec<Cell>,
    /// Whether each block has a candidate with enough rows on both sides. If not, it has none in any descendant
    /// either, and its candidates are not kept up.
    live: Vec<bool>,
}

/// A node whose best split is being sought.
pub struct Search<'a> {
    pub sums: &'a mut Sums,
    pub terms: Terms,
    pub key: Key,
    pub best: &'a mut Option<Candidate>,
}

impl Search<'_> {
    fn judge_block(&mut self, criterion: &Criterion, index: usize, block: &Block, missing_left: Peaks) {
        let candidates = &self.sums.candidates[block.candidates.clone()];
        let has_missing = block.has_missing && candidates[0].masses != [0; _];
        let missing_right = has_missing.then(|| scan_without_first(candidates, &self.terms));
        let mut live = false;
        for (lane, feature) in block.features.iter().enumerate() {
            let Some(feature) = feature.map(|feature| feature as usize) else { continue };
            let better_right = missing_right.as_ref().filter(|peaks| peaks.scores[lane] > missing_left.scores[lane]);
            let peaks = better_right.unwrap_or(&missing_left);
            let (score, step) = (peaks.scores[lane], peaks.steps[lane] as usize);
            live |= score != INVALID;
            if beats(score, feature, self.best) && criterion.allows(self.key, feature) {
                let missing = if has_missing { candidates[0].lane(lane) } else { Cell::default() };
                let (last_left, left) = (step as u8 + u8::from(!block.has_missing), candidates[step].lane(lane));
                let (rule, left) = match better_right {
                    Some(_) => (Rule::AboveOrMissing(last_left), left - missing),
                    None if missing.mass != 0 => (Rule::Above(last_left), left),
                    None => (criterion.rule_without_missing(last_left, left, self.terms.total), left),
                };
                *self.best = Some(Candidate { score, feature, rule, left });
            }
        }
        self.sums.live[index] = live;
    }

    fn judge_categories(&mut self, criterion: &Criterion, group: &Group) {
        let mut rest = &self.sums.categories[..];
        for slot in &group.categories {
            let cells = rest.split_off(..slot.height).unwrap_or_default();
            if criterion.allows(self.key, slot.feature) {
                let found =
                    categories::split(criterion, slot.feature, (slot.first_bin, cells), self.terms.total, self.best);
                keep_better(self.best, found);
            }
        }
    }
}

/// Searches a group, and leaves its histogram zeroed.
///
/// `histogram` was filled from rows that sum to `total`: those of `node`, which may itself be too small to search.
/// `sibling` comes in holding the parent's sums.
pub fn search<'a>(
    criterion: &Criterion,
    group: &Group,
    (histogram, total): (&mut [Bin], Cell),
    mut node: Option<Search<'a>>,
    mut sibling: Option<Search<'a>>,
) {
    if let Some(Search { sums, .. }) = &mut node {
        sums.candidates.resize(sums.candidates.len().max(group.candidates()), Lefts::default());
        sums.categories.resize(group.category_cells(), Cell::default());
        sums.live.clear();
        sums.live.resize(group.blocks.len(), false);
    }
    let cells: &mut [Cell] = bytemuck::cast_slice_mut(histogram);
    unpack(group, cells);

    let mut at = 0;
    for slot in &group.categories {
        let cells = &mut cells[slot.cell(slot.first_bin)..][..slot.height];
        if let Some(omitted) = slot.omitted {
            cells[usize::from(omitted - slot.first_bin)] = total - cells.iter().copied().sum();
        }
        if let Some(node) = &mut node {
            node.sums.categories[at..at + slot.height].copy_from_slice(cells);
        }
        if let Some(sibling) = &mut sibling {
            sibling.sums.categories[at..].iter_mut().zip(&*cells).for_each(|(parent, &cell)| *parent -= cell);
        }
        cells.fill(Cell::default());
        at += slot.height;
    }

    for (index, block) in group.blocks.iter().enumerate() {
        let bins = &mut histogram[block.bins.clone()];
        if sibling.as_ref().is_some_and(|parent| !parent.sums.live[index]) {
            clear(bins);
            continue;
        }
        let [own, other] = [&mut node, &mut sibling].map(|search| {
            search.as_mut().map(|search| (&mut search.sums.candidates[block.candidates.clone()], &search.terms))
        });
        let peaks = accumulate(bins, total, block.omitted.as_ref(), own, other);
        for (search, peaks) in [&mut node, &mut sibling].into_iter().zip(peaks) {
            if let (Some(search), Some(peaks)) = (search, peaks) {
                search.judge_block(criterion, index, block, peaks);
            }
        }
    }
    [node, sibling].iter_mut().flatten().for_each(|search| search.judge_categories(criterion, group));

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
