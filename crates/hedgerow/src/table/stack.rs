//! Joins pieces of a column end to end, without copying their values.

use std::sync::Arc;

use super::column::code_among;
use super::interner::TextList;
use super::{Chunks, Column, Constant, Interner, Kind, Rows, Spool, Values};
use crate::Result;
use crate::peers::Gathering;

/// About what it takes to know a level and to count it, besides three copies of its text.
const BYTES_A_LEVEL: usize = 200;

/// The kind of a column whose pieces have some known kinds. An error is the rest of a sentence that starts with its name.
pub fn common_kind(kinds: impl IntoIterator<Item = Option<Kind>>) -> Result<Option<Kind>, String> {
    let spell = |kind| if kind == Kind::Category { "text".into() } else { format!("{kind}s") };
    kinds.into_iter().flatten().try_fold(None, |known, kind| match known {
        Some(known) if known != kind => {
            Err(format!("holds {} in some rows, and {} in others", spell(known), spell(kind)))
        }
        _ => Ok(Some(kind)),
    })
}

#[derive(Default)]
pub struct Stack<'a> {
    /// That of the first piece, and that of the pieces that have any values.
    kinds: [Option<Kind>; 2],
    known: Interner<'static>,
    levels: TextList,
    pieces: Chunks<Box<dyn Values + 'a>>,
    /// The last values, which are too few to be worth a place of their own on disk.
    pending: Vec<f64>,
}

impl<'a> Stack<'a> {
    /// A piece's values as the whole column will have them, to be pushed next. An error is the rest of a sentence that
    /// starts with the column's name.
    pub fn align<'p>(&mut self, piece: Column<'p>) -> Result<Box<dyn Values + 'p>, String> {
        let kind = piece.known_kind();
        self.kinds = [self.kinds[0].or(Some(piece.kind())), common_kind([self.kinds[1], kind])?];
        let mut code_of = |text: &str| {
            let code = self.known.intern(text, self.levels.len() as u32, || text.to_owned().into());
            if code as usize == self.levels.len() {
                self.levels.push(text);
            }
            f64::from(code)
        };
        Ok(match kind {
            _ if piece.stored().is_some() => return Err("is sparse, which a table in several parts cannot be".into()),
            None => Box::new(Constant { value: f64::NAN, rows: piece.len() }),
            Some(Kind::Category) => {
                let codes = piece.levels().iter().map(&mut code_of).collect();
                Box::new(Recoded { codes, values: piece.into_values() })
            }
            Some(_) => piece.into_values(),
        })
    }

    pub fn push(&mut self, values: Box<dyn Values + 'a>) {
        self.pieces.push(Box::new(std::mem::take(&mut self.pending)));
        self.pieces.push(values);
    }

    /// Pushes a copy, which goes to disk in runs of at least so many values.
    pub fn spool(&mut self, values: &dyn Values, spool: &Arc<Spool>, fewest: usize) -> Result<()> {
        let start = self.pending.len();
        if start == 0 && values.rows() >= fewest {
            return spool.keep(values).map(|kept| self.pieces.push(kept));
        }
        self.pending.resize(start + values.rows(), 0.0);
        values.read(0, &mut self.pending[start..]);
        if self.pending.len() >= fewest {
            self.pieces.push(spool.keep(&std::mem::take(&mut self.pending))?);
        }
        Ok(())
    }

    /// About the memory that its levels take in a fit.
    pub fn level_bytes(&self) -> usize {
        self.levels.len() * BYTES_A_LEVEL + 3 * self.levels.bytes()
    }

    pub fn finish(mut self) -> Column<'a> {
        self.pieces.push(Box::new(self.pending));
        Column::of_kind(self.kinds[1].or(self.kinds[0]).unwrap_or(Kind::Number), self.pieces, self.levels)
    }
}

impl Column<'_> {
    /// The values of some rows and of those that the other processes give, whose columns are of the same kind.
    pub(crate) fn gathered(&self, rows: &Rows, gathering: &Gathering) -> Result<Column<'static>> {
        let (mut values, mut levels) = (vec![0.0; rows.len()], TextList::default());
        self.read(rows, 0, &mut values);
        if self.kind() == Kind::Category {
            let everyones = gathering.peers.gather(Vec::from_iter(self.levels().iter().map(str::to_owned)))?;
            let before: usize = everyones[..gathering.peers.rank()].iter().map(Vec::len).sum();
            let code = |value: f64| Some(self.code(value)).filter(|&code| code < self.levels().len());
            values.iter_mut().for_each(|value| *value = code(*value).map_or(f64::NAN, |code| (before + code) as f64));
            everyones.iter().flatten().for_each(|text| levels.push(text));
        }
        Ok(Column::of_kind(self.kind(), gathering.of(&values)?, levels))
    }
}

/// A category's codes, as other numbers: positions in another list of levels, or times.
pub(super) struct Recoded<'a> {
    pub values: Box<dyn Values + 'a>,
    pub codes: Vec<f64>,
}

impl Recoded<'_> {
    #[inline]
    fn code(&self, value: f64) -> f64 {
        self.codes[..].get(code_among(self.codes.len(), value)).copied().unwrap_or(f64::NAN)
    }
}

impl Values for Recoded<'_> {
    fn rows(&self) -> usize {
        self.values.rows()
    }

    fn get(&self, row: usize) -> f64 {
        self.code(self.values.get(row))
    }

    fn read(&self, first_row: usize, out: &mut [f64]) {
        self.values.read(first_row, out);
        out.iter_mut().for_each(|value| *value = self.code(*value));
    }

    fn take(&self, rows: &[u32], out: &mut [f64]) {
        self.values.take(rows, out);
        out.iter_mut().for_each(|value| *value = self.code(*value));
    }
}
