//! Delimited text as columns. Its chunks are parsed in parallel, and a file's text is never held whole.

use std::borrow::Cow;

use anyhow::{Result, anyhow, bail};
use hedgerow::Column;
use rayon::prelude::*;

use super::chunk::Chunk;
use super::dialect::Dialect;
use super::pieces::{self, Fault, Guess, Piece};
use super::text_file::TextFile;
use super::text_pipe::Pipe;
use super::{Format, Reading};

pub struct Csv {
    dialect: Dialect,
    store: Store,
}

enum Store {
    Held(Vec<Chunk>),
    File(TextFile),
}

impl Csv {
    pub fn of_chunks(dialect: Dialect, chunks: Vec<Chunk>) -> Self {
        Self { dialect, store: Store::Held(chunks) }
    }

    pub fn of_file(file: TextFile) -> Self {
        Self { dialect: file.dialect.clone(), store: Store::File(file) }
    }

    pub fn of_pipe(mut pipe: Pipe) -> Result<Self> {
        let mut chunks = Vec::new();
        while let Some(chunk) = pipe.next_chunk() {
            chunks.push(chunk?);
            // A small archive may unpack without end. Its columns will take about as much again as its text.
            hedgerow::afford(chunks.len() * pipe.dialect.batch_bytes())?;
        }
        Ok(Self::of_chunks(pipe.dialect, chunks))
    }

    fn chunks(&self) -> usize {
        match &self.store {
            Store::Held(chunks) => chunks.len(),
            Store::File(file) => file.batches(),
        }
    }

    fn chunk(&self, at: usize) -> Result<Cow<'_, Chunk>> {
        match &self.store {
            Store::Held(chunks) => Ok(Cow::Borrowed(&chunks[at])),
            Store::File(file) => file.in_order(at).map(Cow::Owned),
        }
    }

    /// Works on the first so many chunks in parallel. The first one's error wins.
    fn map<T: Send>(&self, chunks: usize, work: impl Fn(&Chunk) -> Result<T> + Sync) -> Result<Vec<T>> {
        let one = |at| {
            // Later chunks may take more than the first, and so may the allocator.
            hedgerow::afford(8 * self.dialect.batch_bytes())?;
            work(&*self.chunk(at)?)
        };
        (0..chunks).into_par_iter().map(one).collect::<Vec<_>>().into_iter().collect()
    }

    /// See [`TextFile`] for why work that fails is worth another try.
    fn attempt<T>(&self, work: impl Fn() -> Result<T>) -> Result<T> {
        match (work(), &self.store) {
            (Err(_), Store::File(file)) if !file.is_indexed() => file.index().and_then(|()| work()),
            (outcome, _) => outcome,
        }
    }

    /// Each column's pieces in the first so many chunks. A column that is not what it was guessed to be is read again.
    fn pieces(&self, chunks: usize, wanted: &mut [(usize, Guess)]) -> Result<Vec<Vec<Piece>>> {
        let (mut by_column, mut open): (Vec<_>, Vec<_>) = (0..wanted.len()).map(|at| (Vec::new(), at)).unzip();
        while !open.is_empty() {
            let guesses: Vec<_> = open.iter().map(|&at| wanted[at]).collect();
            for pieces in self.map(chunks, |chunk| chunk.pieces(&self.dialect, &guesses))? {
                open.iter().zip(pieces).for_each(|(&at, piece)| by_column[at].push(piece));
            }
            open.retain(|&at| !pieces::agree(&by_column[at], self.dialect.notation));
            open.iter().for_each(|&at| (by_column[at], wanted[at].1) = (Vec::new(), wanted[at].1.next()));
        }
        Ok(by_column)
    }

    fn read(&self, wanted: &[(usize, Reading)]) -> Result<Vec<Column<'static>>> {
        let mut guesses: Vec<_> = wanted.iter().map(|(position, reading)| (*position, Guess::first(reading))).collect();
        // The first chunk settles most columns; only a surprise after it costs a second pass.
        let mut pieces = self.pieces(self.chunks().min(1), &mut guesses)?;
        if self.chunks() > 1 {
            hedgerow::afford(self.chunks() * pieces.iter().flatten().map(Piece::bytes).sum::<usize>())?;
            pieces = self.pieces(self.chunks(), &mut guesses)?;
        }
        // A stream's batch stays on its thread, which would otherwise take up a later batch while it waited.
        let least = if self.chunks() > 1 { 1 } else { usize::MAX };
        let join =
            |(pieces, (_, reading)): (_, &(usize, Reading))| pieces::join(pieces, reading, self.dialect.notation);
        let columns: Vec<_> = pieces.into_par_iter().zip(wanted).with_min_len(least).map(join).collect();
        let check = |(joined, (position, _)): (Result<(_, Option<_>), Fault>, &(usize, Reading))| {
            let name = &self.dialect.names[*position];
            let (column, sign) =
                joined.map_err(|Fault { row, problem }| anyhow!("{}, column {name:?} {problem}", self.place(row)))?;
            sign.map_or(Ok(()), |sign| self.dialect.note(sign, name)).map(|()| column)
        };
        columns.into_iter().zip(wanted).map(check).collect()
    }

    fn line_of(&self, mut row: usize) -> Result<usize> {
        if let Store::File(file) = &self.store {
            file.index()?;
        }
        for at in 0..self.chunks() {
            match self.chunk(at)?.line_of(&self.dialect, row)? {
                Ok(line) => return Ok(line),
                Err(later) => row = later,
            }
        }
        bail!("it has shrunk")
    }
}

impl Format for Csv {
    fn names(&self) -> &[String] {
        &self.dialect.names
    }

    fn columns(&self, wanted: &[(usize, Reading)]) -> Result<Vec<Column<'static>>> {
        self.attempt(|| self.read(wanted))
    }

    fn verbatim(&self, position: usize) -> Result<Vec<String>> {
        let chunks = self.attempt(|| self.map(self.chunks(), |chunk| chunk.verbatim(&self.dialect, position)))?;
        Ok(chunks.into_iter().flatten().collect())
    }

    fn place(&self, row: usize) -> String {
        self.line_of(row).map_or_else(|_| format!("row {} (counting from 1)", row + 1), |line| format!("line {line}"))
    }
}
