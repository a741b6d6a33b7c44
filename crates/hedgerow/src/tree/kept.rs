//! The sums of the nodes that may yet be split, from which their larger children's come by subtraction.

use foldhash::HashMap;

/// A node whose sums were let go fills both its children from rows.
pub struct Kept<Sums> {
    /// Each with the node's number of rows.
    by_node: HashMap<usize, (usize, Sums)>,
    /// Memory that can be used again.
    pub spare: Vec<Sums>,
    /// The most nodes that are kept from one batch to the next.
    pub capacity: usize,
}

impl<Sums> Kept<Sums> {
    pub fn new(capacity: usize, spare: Vec<Sums>) -> Self {
        Self { by_node: HashMap::default(), spare, capacity }
    }

    pub fn keep(&mut self, node: usize, rows: usize, sums: Sums) {
        self.by_node.insert(node, (rows, sums));
    }

    pub fn take(&mut self, node: usize) -> Option<Sums> {
        self.by_node.remove(&node).map(|(_, sums)| sums)
    }

    pub fn release(&mut self, node: usize) {
        let sums = self.take(node);
        self.spare.extend(sums);
    }

    pub fn release_all(&mut self) {
        self.spare.extend(self.by_node.drain().map(|(_, (_, sums))| sums));
    }

    /// Lets go of the smallest nodes, which cost least to fill again, until the rest are within the capacity.
    pub fn trim(&mut self) {
        if let Some(excess @ 1..) = self.by_node.len().checked_sub(self.capacity) {
            let mut by_size: Vec<_> = self.by_node.iter().map(|(&node, &(rows, _))| (rows, node)).collect();
            by_size.sort_unstable();
            by_size[..excess].iter().for_each(|&(_, node)| self.release(node));
        }
    }
}
