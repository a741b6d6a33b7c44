//! A few rows, with their slots numbered afresh so that all their sums stay in cache however many terms there are.

use super::{Design, Memory, Moments, Problem};
use crate::Result;
use crate::kernel::math::larger;
use crate::kernel::{TILE, Tile, consecutive, prefetch_all};
use crate::loss::{Derivatives, Positions, Sheet, Wanted};
use crate::threads::ranges;

pub struct MiniBatch {
    design: Design,
    /// The whole design's slot for each of the batch's, of which there are `design.slots()`.
    slots: Vec<u32>,
    /// The reverse, or 0 for a sparse slot that the batch lacks.
    places: Vec<u32>,
    /// For each of its slots, the weight of its rows that have a value there.
    pub counts: Vec<f64>,
    /// For each tile of its rows.
    derivatives: Vec<Derivatives>,
    scores: Vec<Tile>,
}

impl MiniBatch {
    pub fn new(whole: &Design, most_rows: usize) -> Result<Self> {
        let (slots, places) = ((0..whole.dense_slots() as u32).collect(), vec![0; whole.slots()]);
        Ok(Self {
            design: whole.with_room(most_rows)?,
            slots,
            places,
            counts: Vec::new(),
            derivatives: Vec::new(),
            scores: Vec::new(),
        })
    }

    pub fn slots(&self) -> &[u32] {
        &self.slots[..self.design.slots()]
    }

    pub fn values_a_row(&self) -> f64 {
        self.design.size() as f64 / self.design.rows() as f64
    }

    /// Takes some of a problem's rows, adds them to the moments, and differentiates the loss at the iterates.
    pub fn load(
        &mut self,
        &Problem { design: whole, targets, loss, .. }: &Problem,
        rows: &[u32],
        memory: &mut Memory,
    ) -> Result<()> {
        let sheet = &mut Sheet::default();
        let evaluation = loss.at(&targets, &[], Wanted::Slopes, sheet)?;
        let Self { design, slots, places, counts, derivatives, scores } = self;
        slots[..design.slots()].iter().for_each(|&slot| places[slot as usize] = 0);
        design.copy_rows(whole, rows);
        slots.resize(slots.len().max(design.size() + 1), 0);
        let (mut next, first_tracks, slots, places) =
            (whole.dense_slots() as u32, &memory.outputs[0][..], &mut slots[..], &mut places[..]);
        design.renumber(|slot| {
            // Every slot is written, and only a new one is kept, which costs less than a branch.
            let (place, is_new) = (places[slot as usize], places[slot as usize] == 0);
            slots[next as usize] = slot;
            let place = std::hint::select_unpredictable(is_new, next, place);
            places[slot as usize] = place;
            next += u32::from(is_new);
            // What the batch goes on to need of the slot is seldom in cache.
            prefetch_all(first_tracks.get(slot as usize));
            prefetch_all(memory.moments.counts.get(slot as usize));
            prefetch_all(memory.moments.squares.get(slot as usize));
            prefetch_all(memory.moments.sums.get(slot as usize));
            place
        });
        let slots = &slots[..design.slots()];

        let iterates: Vec<f64> =
            memory.outputs.iter().flat_map(|tracks| slots.iter().map(|&slot| tracks[slot as usize].iterate)).collect();
        counts.clear();
        counts.resize(3 * slots.len(), 0.0);
        scores.resize(loss.outputs, [0.0; TILE]);
        derivatives.resize_with(derivatives.len().max(rows.len().div_ceil(TILE)), || Derivatives::new(loss.outputs));
        for (tile, derivatives) in ranges(rows.len(), TILE).zip(derivatives) {
            let (own_rows, rows) = (&consecutive(tile.start)[..tile.len()], &rows[tile]);
            Moments::add(design, own_rows, &targets.weights_at(rows), counts);
            design.score_all(own_rows, iterates.chunks(slots.len()), scores);
            targets.add_offsets(rows, scores);
            evaluation.weighted(Positions::Listed(rows), scores, derivatives);
        }
        let (squares, sums) = counts[slots.len()..].split_at(slots.len());
        for (at, slot) in slots.iter().map(|&slot| slot as usize).enumerate() {
            memory.moments.counts[slot] += counts[at];
            memory.moments.squares[slot] += squares[at];
            memory.moments.sums.get_mut(slot).into_iter().for_each(|sum| *sum += sums[at]);
        }
        counts.truncate(slots.len());
        Ok(())
    }

    /// Each slot's gradient and hessian for an output, given the longest step that the loss can be trusted for.
    pub fn sums(&mut self, output: usize, max_step: f64) -> (Vec<f64>, Vec<f64>) {
        let mut sums = (vec![0.0; self.design.slots()], vec![0.0; self.design.slots()]);
        for (tile, derivatives) in ranges(self.design.rows(), TILE).zip(&mut self.derivatives) {
            let ((_, gradients, hessians), rows) = (derivatives.parts(), &consecutive(tile.start)[..tile.len()]);
            let (gradients, hessians) = (&gradients[output], &mut hessians[output][..rows.len()]);
            // A row that is confidently wrong has next to no hessian, which must not licence an endless step.
            hessians
                .iter_mut()
                .zip(gradients)
                .for_each(|(hessian, gradient)| *hessian = larger(*hessian, gradient.abs() * max_step.recip()));
            self.design.add_up(rows, gradients, &mut sums.0, |value| value);
            self.design.add_up(rows, hessians, &mut sums.1, |value| value * value);
        }
        sums
    }

    /// The second derivative of the rows' loss as an output's weights move in some direction.
    pub fn curvature_along(&mut self, direction: &[f64], output: usize) -> f64 {
        let (mut sum, mut changes) = (0.0, [0.0; TILE]);
        for (tile, derivatives) in ranges(self.design.rows(), TILE).zip(&mut self.derivatives) {
            self.design.score(&consecutive(tile.start)[..tile.len()], direction, &mut changes);
            let hessians = &derivatives.parts().2[output][..tile.len()];
            sum += hessians.iter().zip(&changes).map(|(hessian, change)| hessian * change * change).sum::<f64>();
        }
        sum
    }
}
