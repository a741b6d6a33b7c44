//! Where one process's rows stand among all.

use std::sync::Arc;

use bytemuck::Pod;

use super::{Collective, Peers, out_of_step};
use crate::{Error, Result};

pub struct Share {
    collective: Arc<dyn Collective>,
    /// Each row's place among everyone's. They ascend.
    pub numbers: Vec<u32>,
    /// The number of everyone's rows.
    pub total: usize,
}

impl Share {
    /// Fails unless the processes' rows have each of the numbers from 0 up once.
    pub fn new(collective: Arc<dyn Collective>, numbers: Vec<u32>) -> Result<Self> {
        let total = Peers::of(&*collective).count(numbers.len())?;
        let share = Self { collective, numbers, total };
        let is_sound = share.numbers.is_sorted_by(|a, b| a < b)
            && share.numbers.last().is_none_or(|&last| (last as usize) < total)
            && share.choose(0..share.numbers.len())?.total == total;
        let problem = "each worker's row numbers must ascend, and together they must count from 0 without a gap";
        if is_sound { Ok(share) } else { Err(Error::Data(problem.into())) }
    }

    pub fn peers(&self) -> Peers<'_> {
        Peers::of(&*self.collective)
    }

    /// The rows at some ascending positions, numbered afresh among those that everyone chooses.
    pub fn choose(&self, positions: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut numbers: Vec<u32> = positions.into_iter().map(|position| self.numbers[position]).collect();
        let mut chosen = vec![std::num::Wrapping(0u64); self.total.div_ceil(64)];
        numbers.iter().for_each(|&number| chosen[number as usize / 64] |= 1 << (number % 64));
        self.peers().add(&mut chosen)?;
        let mut total = 0;
        let before = chosen.iter().map(|word| {
            total += word.0.count_ones();
            total - word.0.count_ones()
        });
        let before: Vec<u32> = before.collect();
        for number in &mut numbers {
            let (word, below) = (*number as usize / 64, (1 << (*number % 64)) - 1);
            *number = before[word] + (chosen[word].0 & below).count_ones();
        }
        Ok(Self { collective: Arc::clone(&self.collective), numbers, total: total as usize })
    }

    pub fn gathering(&self) -> Result<Gathering<'_>> {
        Ok(Gathering { peers: self.peers(), numbers: self.peers().concat(self.numbers.clone())? })
    }
}

/// Brings everyone's rows together, in order, in every process.
pub struct Gathering<'a> {
    pub peers: Peers<'a>,
    /// Those of the rows as they arrive.
    numbers: Vec<u32>,
}

impl Gathering<'_> {
    /// From equally many values for each of this process's rows.
    pub fn of<T: Pod>(&self, own: &[T]) -> Result<Vec<T>> {
        let arrived = self.peers.concat(own.to_vec())?;
        let (width, mut all) = (arrived.len() / self.numbers.len().max(1), bytemuck::zeroed_vec(arrived.len()));
        if arrived.len() != width * self.numbers.len() {
            return Err(out_of_step());
        }
        for (&number, row) in self.numbers.iter().zip(arrived.chunks(width.max(1))) {
            all[number as usize * width..][..width].copy_from_slice(row);
        }
        Ok(all)
    }
}
