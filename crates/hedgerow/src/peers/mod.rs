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

    /// Waits for the next message from another process, and lends it to `read`. It must fail once that process has
    /// ended without sending any.
    fn receive(&self, from: usize, read: &mut dyn FnMut(&[u8])) -> Result<()>;
}

/// The processes that share some rows. By default there is only this one, and combining costs nothing.
#[derive(Clone, Copy, Default)]
pub struct Peers<'a>(Option<&'a dyn Collective>);

/// How a message stands to what a process has already.
#[derive(Clone, Copy)]
enum Arrival {
    Before,
    After,
    Instead,
}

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

    /// Merges everyone's message into one's own by recursive doubling: in each step, two halves of a group swap what they
    /// know. Those past the last power of two go through a partner.
    fn merge<M: AsRef<[u8]> + ?Sized>(
        self,
        own: &mut M,
        merge: impl Fn(&mut M, Arrival, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let Some(link) = self.0 else { return Ok(()) };
        let take = |own: &mut M, from: usize, arrival: Arrival| {
            let mut merged = Err(out_of_step());
            link.receive(from, &mut |theirs| merged = merge(own, arrival, theirs)).and(merged)
        };
        let (rank, steps) = (link.rank(), link.size().ilog2());
        let partner = Some(rank ^ 1 << steps).filter(|&partner| partner < link.size());
        match partner {
            Some(partner) if partner < rank => {
                link.send(partner, (*own).as_ref())?;
                return take(own, partner, Arrival::Instead);
            }
            Some(partner) => take(own, partner, Arrival::After)?,
            None => {}
        }
        for other in (0..steps).map(|step| rank ^ 1 << step) {
            link.send(other, (*own).as_ref())?;
            take(own, other, if other < rank { Arrival::Before } else { Arrival::After })?;
        }
        partner.map_or(Ok(()), |partner| link.send(partner, (*own).as_ref()))
    }

    /// The same, where `join(first, second)` makes a new message of two.
    fn joined(self, mut own: Vec<u8>, join: impl Fn(&[u8], &[u8]) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        self.merge(&mut own, |own, arrival, theirs| {
            *own = match arrival {
                Arrival::Before => join(theirs, own)?,
                Arrival::After => join(own, theirs)?,
                Arrival::Instead => theirs.to_vec(),
            };
            Ok(())
        })?;
        Ok(own)
    }

    /// Replaces each value by the sum of everyone's.
    pub fn add<T: Pod + AddAssign>(self, values: &mut [T]) -> Result<()> {
        self.merge(bytemuck::cast_slice_mut(values), |own: &mut [u8], arrival, theirs| {
            match arrival {
                _ if own.len() != theirs.len() => return Err(out_of_step()),
                Arrival::Instead => own.copy_from_slice(theirs),
                _ => {
                    let terms = theirs.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>);
                    bytemuck::cast_slice_mut::<u8, T>(own).iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
                }
            }
            Ok(())
        })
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
        decode(&self.joined(encode(&own)?, |a, b| encode(&combine(decode(a)?, decode(b)?)))?)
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
        let joined = self.joined(bytemuck::cast_slice(&own).to_vec(), |a, b| Ok([a, b].concat()))?;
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
