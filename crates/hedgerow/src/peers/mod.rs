//! Several processes that each hold some of a table's rows, and all take the same steps.
//!
//! Wherever one process would add something up over its rows, they combine their results, and all get the same answer.
//! So they must all make the same calls in the same order, and from one thread at a time.

mod share;

use std::ops::AddAssign;

use bytemuck::Pod;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use share::{Gathering, Share};

use crate::threads::Team;
use crate::{Error, Result};

/// Carries messages among the processes that train one model. See [`Learner::fit_among`](crate::Learner::fit_among).
///
/// To fail with an error of your own, wrap it in [`Error::Custom`].
pub trait Collective: Send + Sync {
    /// This process's number, counting from 0.
    fn rank(&self) -> usize;

    /// The number of processes.
    fn size(&self) -> usize;

    /// Sends a message, without waiting for the other process to ask for it.
    fn send(&self, to: usize, message: &[u8]) -> Result<()>;

    /// Waits for the next message from another process. It must fail once that one has ended without sending any.
    fn receive(&self, from: usize) -> Result<Vec<u8>>;
}

/// The processes that share some rows. By default there is only this one, and combining costs nothing.
#[derive(Clone, Copy, Default)]
pub struct Peers<'a>(Option<&'a dyn Collective>);

pub fn out_of_step() -> Error {
    Error::Data("the workers are out of step: each must have the same version, parameters and functions".into())
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec(value).map_err(|error| Error::Custom(error.into()))
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(|_| out_of_step())
}

impl<'a> Peers<'a> {
    pub fn of(collective: &'a dyn Collective) -> Self {
        Self(Some(collective))
    }

    pub fn is_alone(self) -> bool {
        self.0.is_none()
    }

    pub fn rank(self) -> usize {
        self.0.map_or(0, Collective::rank)
    }

    pub fn size(self) -> usize {
        self.0.map_or(1, Collective::size)
    }

    /// Merges everyone's message by recursive doubling: in each step, two halves of a group swap what they know. Those
    /// past the last power of two go through a partner.
    fn merge(self, mut own: Vec<u8>, merge: impl Fn(Vec<u8>, Vec<u8>) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let Some(link) = self.0 else { return Ok(own) };
        let (rank, steps) = (link.rank(), link.size().ilog2());
        let partner = Some(rank ^ 1 << steps).filter(|&partner| partner < link.size());
        match partner {
            Some(partner) if partner < rank => return link.send(partner, &own).and_then(|()| link.receive(partner)),
            Some(partner) => own = merge(own, link.receive(partner)?)?,
            None => {}
        }
        for other in (0..steps).map(|step| rank ^ 1 << step) {
            link.send(other, &own)?;
            let theirs = link.receive(other)?;
            own = if rank < other { merge(own, theirs) } else { merge(theirs, own) }?;
        }
        partner.map_or(Ok(()), |partner| link.send(partner, &own)).map(|()| own)
    }

    /// Replaces each value by the sum of everyone's.
    pub fn add<T: Pod + AddAssign>(self, values: &mut [T]) -> Result<()> {
        if self.is_alone() {
            return Ok(());
        }
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(values);
        let sums = self.merge(bytes.to_vec(), |mut sums, terms| {
            for (bytes, term) in sums.chunks_exact_mut(size_of::<T>()).zip(terms.chunks_exact(size_of::<T>())) {
                let mut sum: T = bytemuck::pod_read_unaligned(bytes);
                sum += bytemuck::pod_read_unaligned(term);
                bytes.copy_from_slice(bytemuck::bytes_of(&sum));
            }
            if sums.len() == terms.len() { Ok(sums) } else { Err(out_of_step()) }
        })?;
        (sums.len() == bytes.len()).then(|| bytes.copy_from_slice(&sums)).ok_or_else(out_of_step)
    }

    /// The sums, place by place, of lists that are all as long: some from each process.
    pub fn add_up<T: Pod + AddAssign>(self, length: usize, lists: impl IntoIterator<Item = Vec<T>>) -> Result<Vec<T>> {
        let mut sums: Vec<T> = bytemuck::zeroed_vec(length);
        lists.into_iter().for_each(|list| sums.iter_mut().zip(list).for_each(|(sum, term)| *sum += term));
        self.add(&mut sums).map(|()| sums)
    }

    pub fn count(self, own: usize) -> Result<usize> {
        self.combine(own, |a, b| a + b)
    }

    pub fn any(self, own: bool) -> Result<bool> {
        self.combine(own, |a, b| a | b)
    }

    pub fn combine<T: Serialize + DeserializeOwned>(self, own: T, combine: impl Fn(T, T) -> T) -> Result<T> {
        if self.is_alone() {
            return Ok(own);
        }
        decode(&self.merge(encode(&own)?, |a, b| encode(&combine(decode(&a)?, decode(&b)?)))?)
    }

    /// Everyone's value, by rank.
    pub fn gather<T: Serialize + DeserializeOwned>(self, own: T) -> Result<Vec<T>> {
        if self.is_alone() {
            return Ok(vec![own]);
        }
        let joined = self.concat(encode(&(self.rank(), own))?)?;
        let mut rest = &joined[..];
        let next = |_| rmp_serde::from_read(&mut rest).map_err(|_| out_of_step());
        let mut all: Vec<(usize, T)> = (0..self.size()).map(next).collect::<Result<_>>()?;
        all.sort_by_key(|&(rank, _)| rank);
        Ok(all.into_iter().map(|(_, value)| value).collect())
    }

    /// Everyone's values, with the processes in an order that is always the same.
    pub fn concat<T: Pod>(self, own: Vec<T>) -> Result<Vec<T>> {
        if self.is_alone() {
            return Ok(own);
        }
        let joined = self.merge(bytemuck::cast_slice(&own).to_vec(), |a, b| Ok([a, b].concat()))?;
        Ok(bytemuck::pod_collect_to_vec(&joined))
    }

    /// Maps items side by side, each with its share of a team. Among several processes, they take turns with all of it.
    pub fn try_map<T: Send, R: Send>(
        self,
        team: &Team,
        items: impl ExactSizeIterator<Item = T>,
        map: impl Fn(T, &Team) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let count = items.len();
        match self.is_alone() {
            // A team that is busy does a task's own work on that task's thread.
            true if team.size() < 2 * count => team.try_map(items, |item, _| map(item, team)),
            true => team.try_map(items, |item, _| map(item, &team.share(count))),
            false => items.map(|item| map(item, team)).collect(),
        }
    }
}
