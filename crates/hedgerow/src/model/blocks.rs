//! A model's trees as its file holds them: in binary blocks, which are packed and unpacked side by side.

use std::error::Error;

use super::{Members, Model, Parts};
use crate::tree::Tree;

/// A block ends with the round that brings it to this many values.
const BLOCK_VALUES: usize = 1 << 14;

/// Consecutive rounds, and which of a model's [layers](Model::layers) they belong to.
pub type Block<Rounds = Vec<Vec<Tree>>> = (usize, Rounds);

/// The blocks depend on the model alone, so its file is the same on any number of threads.
pub fn cut(model: &Model) -> Vec<Block<&[Vec<Tree>]>> {
    let mut blocks = Vec::new();
    for (layer, model) in model.layers().enumerate() {
        let (_, rounds) = model.parts.members.as_trees().unwrap_or_default();
        let (mut first, mut values) = (0, 0);
        for (last, round) in rounds.iter().enumerate() {
            values += round.iter().map(|tree| tree.values.len()).sum::<usize>();
            if values >= BLOCK_VALUES || last + 1 == rounds.len() {
                blocks.push((layer, &rounds[first..=last]));
                (first, values) = (last + 1, 0);
            }
        }
    }
    blocks
}

pub fn encode(block: Block<&[Vec<Tree>]>) -> Vec<u8> {
    postcard::to_vec(&block).expect("every list has a length")
}

pub fn decode(bytes: &[u8]) -> Result<Block, Box<dyn Error>> {
    let block: Block = postcard::from_bytes_exact(bytes)?;
    let is_finite =
        |tree: &Tree| [&tree.values, &tree.gains, &tree.hessians].into_iter().flatten().all(|x| x.is_finite());
    if block.1.iter().flatten().all(is_finite) {
        Ok(block)
    } else {
        Err("a tree has a number that is not finite".into())
    }
}

/// Adds a block's rounds to their layer's.
pub fn restore(parts: &mut Parts, (layer, more): Block) -> Result<(), &'static str> {
    let mut layers = parts.bases.iter_mut().map(|base| &mut base.0.parts.members).chain([&mut parts.members]);
    let Some(Members::Trees { rounds, .. }) = layers.nth(layer) else { return Err("some trees belong to nothing") };
    rounds.extend(more);
    Ok(())
}
