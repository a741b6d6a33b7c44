//! Groups items by a small key, in two passes. This is how a sparse matrix is transposed.

/// Items in the order of their keys, and in their first order within a key.
pub struct Groups<T> {
    /// Where each key's items start, and last where they end.
    pub starts: Vec<usize>,
    pub items: Vec<T>,
}

impl<T: Copy + Default> Groups<T> {
    /// Every key must be below `keys`.
    pub fn new(keys: usize, keyed: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        // Counts go two places on, so that after the items are placed each start is where it belongs.
        let mut starts = vec![0; keys + 2];
        keyed.clone().for_each(|(key, _)| starts[key + 2] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut items = vec![T::default(); starts[keys + 1]];
        keyed.for_each(|(key, item)| {
            items[starts[key + 1]] = item;
            starts[key + 1] += 1;
        });
        starts.pop();
        Self { starts, items }
    }

    #[inline(always)]
    pub fn get(&self, key: usize) -> &[T] {
        &self.items[self.starts[key]..self.starts[key + 1]]
    }
}
