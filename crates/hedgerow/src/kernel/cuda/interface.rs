//! All that the host and the card say to each other.
//!
//! Scores lie tile after tile, and output after output within each. Anything else that has a value a row is padded to whole
//! tiles, which makes `stride` rows.

use super::Pointer;
use super::declare::interface;
use crate::kernel::gradients::{Cell, Pair};
use crate::kernel::math;

type Two<T> = [T; 2];
/// One bit for each of a feature's bins.
pub type Bits = [u32; 8];

interface! {
    constants {
        /// The threads of most blocks: one for each row of a tile, or each bin of a feature.
        TILE: u32 = crate::kernel::TILE as u32;
        WARP: u32 = 32;
        FILL_THREADS: u32 = 1024;
        /// The rows that a warp lists at once.
        WARP_ROWS: u32 = 512;
        /// The leaves that a block counts.
        WINDOW: u32 = 4096;
        /// Marks a child that is a leaf.
        LEAF: u32 = 1 << 31;

        SQUARED_ERROR: u16 = 0;
        LOGISTIC: u16 = 1;
        MULTINOMIAL: u16 = 2;

        ROUNDER: f64 = math::ROUNDER;
        LOG2_E: f64 = std::f64::consts::LOG2_E;
        FRAC_1_SQRT_2: f64 = std::f64::consts::FRAC_1_SQRT_2;
        LN_2_HIGH: f64 = math::LN_2_PARTS[0];
        LN_2_LOW: f64 = math::LN_2_PARTS[1];
    }

    records {
        /// How a feature's bin follows from a value.
        Lookup {
            /// Its cuts or, for levels, each one's bin.
            table: Pointer<f64>,
            length: u32,
            /// Which of the lists of values it reads.
            source: u16,
            is_levels: u16,
        }

        /// A split of a finished tree. Unless it has a set, bins go right by [`Comparison`](crate::kernel::route::Comparison).
        #[repr(align(16))]
        Fork {
            feature: u32,
            shift: u8,
            last_left: u8,
            has_set: u16,
            children: Two<u32>,
        }

        /// Some rows, and the loss that they are judged by.
        Examples {
            scores: Pointer<f64>,
            /// Target after target.
            targets: Pointer<f64>,
            /// Null if all are 1.
            weights: Pointer<f64>,
            stride: u64,
            rows: u32,
            outputs: u32,
            target_count: u32,
            loss: u16,
            /// Whether hessians are taken to be 1.
            is_flat: u16,
        }

        /// A tree's pairs, and their [`Scale`](crate::kernel::gradients::Scale).
        Gradients {
            pairs: Pointer<Pair>,
            factors: Two<f64>,
            count_bits: u64,
        }

        /// A node whose rows are to be dealt to its children.
        Parting {
            from: Pointer<u32>,
            to: Two<Pointer<u32>>,
            bins: Pointer<u8>,
            right: Bits,
            /// The rows that each child has been given: zero at first, and the left's in the low half.
            dealt: u64,
            rows: u32,
            /// The warps that the earlier nodes take.
            start: u32,
        }

        /// A node whose histogram is to be filled from its rows.
        Filling {
            rows: Pointer<u32>,
            cells: Pointer<Cell>,
            count: u64,
            /// The work that the earlier nodes take, in rows.
            start: u64,
        }

        /// A feature's part of a histogram.
        Span {
            /// See [`Interest::directions`](crate::kernel::scan::Interest::directions).
            direction: f64,
            first_cell: u32,
            bins: u16,
            is_categorical: u16,
        }

        /// A node whose best split is sought.
        Subject {
            total: Cell,
            cells: Pointer<Cell>,
            /// Unless this is null, the cells are still the parent's, and these, the sibling's, are taken from them.
            less: Pointer<Cell>,
            bounds: Two<f64>,
            /// The node's score if it is left whole.
            whole: f64,
            /// What levels' steps are shrunk towards, and the hessian that shrinks them.
            prior: Two<f64>,
            is_bounded: u64,
        }

        /// The best split by one feature, or by any. There is none unless the score is above zero.
        Found {
            /// For levels, the sums over the first set.
            left: Cell,
            missing: Cell,
            /// For levels: those of the node that have the lower steps, and its others.
            sets: Two<Bits>,
            score: f64,
            feature: u32,
            last_left: u16,
            missing_right: u16,
        }
    }

    kernels {
        /// Bins some rows' values. A block takes a tile of one feature.
        Encode in TILE {
            /// List after list, each of whole tiles.
            values: Pointer<f64>,
            lookups: Pointer<Lookup>,
            /// Where the first feature's first row goes.
            columns: Pointer<u8>,
            stride: u64,
            tiles: u32,
        }

        /// Copies bins into panels, where `lanes` features of a row lie side by side. A block takes a tile of one panel.
        Transpose in TILE {
            columns: Pointer<u8>,
            panels: Pointer<u8>,
            stride: u64,
            features: u32,
            lanes: u32,
        }

        /// Sends rows through a tree, and adds `width` of its leaves' values to their scores. A block takes a tile.
        Route in TILE {
            columns: Pointer<u8>,
            forks: Pointer<Fork>,
            /// By fork.
            sets: Pointer<Bits>,
            values: Pointer<f64>,
            /// The first tile of the tree's first output.
            scores: Pointer<f64>,
            /// Where each row's leaf goes, unless it is null. A row that is not drawn is put one past the last.
            reached: Pointer<u32>,
            stride: u64,
            key: u64,
            chance: f32,
            leaves: u32,
            width: u32,
            outputs: u32,
        }

        /// Counts the rows in each leaf. A block takes one of so many parts of the rows, for one window of leaves.
        CountLeaves in TILE {
            reached: Pointer<u32>,
            counts: Pointer<u32>,
            rows: u32,
            leaves: u32,
            parts: u32,
        }

        /// Works out a tile's loss and, unless `pairs` is null, its pairs and their magnitudes.
        Evaluate in TILE {
            examples: Examples,
            pairs: Pointer<Pair>,
            sums: Pointer<f64>,
            units: Two<f64>,
        }

        /// Blends a tile of all outputs' pairs into the first's.
        Blend in TILE {
            pairs: Pointer<Pair>,
            factors: Pointer<Two<f64>>,
            sums: Pointer<Two<f64>>,
            stride: u64,
            outputs: u32,
        }

        /// Writes a tile's weighted gradients and hessians for `width` outputs, row after row.
        Differentiate in TILE {
            examples: Examples,
            slopes: Pointer<Two<f64>>,
            first_output: u32,
            width: u32,
        }

        /// Adds slopes up by part of the rows, output and leaf. A thread takes one part of one output, row by row.
        SumLeaves in WARP {
            slopes: Pointer<Two<f64>>,
            reached: Pointer<u32>,
            sums: Pointer<Two<f64>>,
            part_rows: u64,
            rows: u32,
            width: u32,
            leaves: u32,
        }

        /// Adds up parts of so many sums each, in order, into the first. A thread takes one sum.
        SumParts in WARP {
            sums: Pointer<Two<f64>>,
            count: u64,
            parts: u32,
        }

        /// Lists the rows that are drawn for a tree, reweighs their pairs, and adds up their cells.
        Sample in TILE {
            gradients: Gradients,
            listed: Pointer<u32>,
            total: Pointer<Cell>,
            key: u64,
            rows: u32,
            /// If this is negative, a row's chance goes by `factors`.
            chance: f32,
            factors: Two<f32>,
        }

        /// Deals nodes' rows to their children, in no particular order.
        Partition in TILE {
            partings: Pointer<Parting>,
            count: u32,
        }

        /// Zeroes histograms. A block takes a tile of one's cells.
        Clear in TILE {
            fillings: Pointer<Filling>,
            cells: u32,
        }

        /// Fills histograms. The work of all nodes is laid end to end, panel after panel, and each block takes a share.
        Fill in FILL_THREADS {
            gradients: Gradients,
            fillings: Pointer<Filling>,
            spans: Pointer<Span>,
            panels: Pointer<u8>,
            stride: u64,
            /// The work in one panel.
            length: u64,
            share: u64,
            count: u32,
            features: u32,
            lanes: u32,
        }

        /// Finds the best split of each node by each feature. A block takes one of each.
        Search in TILE {
            subjects: Pointer<Subject>,
            spans: Pointer<Span>,
            /// For each node and feature, whether it may be tried.
            allowed: Pointer<u8>,
            found: Pointer<Found>,
            l1: f64,
            l2: f64,
            noise: f64,
            least_share_kept: f64,
            features: u32,
            count_bits: u32,
            min_rows: u32,
            /// Levels with fewer rows move as one.
            fewest_level_rows: u32,
        }

        /// Picks each node's best feature. A block takes a node.
        Choose in TILE {
            found: Pointer<Found>,
            chosen: Pointer<Found>,
            features: u32,
        }
    }
}
