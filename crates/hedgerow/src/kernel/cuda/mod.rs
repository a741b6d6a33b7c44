//! The inner loops for an NVIDIA card, and the means to run them.
//!
//! The kernels are CUDA C++, which is compiled when a card is first asked for. Like the CPU's, they fuse no multiplication
//! and add floats in a fixed order, and the tests hold the two to the same bits.

mod card;
mod declare;
pub mod interface;
mod program;
mod queue;

pub use card::Card;
pub use queue::{Memory, Pointer, Queue};
