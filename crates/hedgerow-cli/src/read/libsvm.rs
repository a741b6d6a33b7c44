//! LIBSVM files: on each line a label, perhaps `qid:N`, then `index:value` for each value that is not zero.
//!
//! The columns are called `label`, `qid`, and `f` followed by the index. An index that no line has is a column of zeros.

use std::io::Read;

use anyhow::{Result, anyhow, bail, ensure};
use hedgerow::Column;
use rayon::prelude::*;

use super::input::as_text;
use super::{Format, Reading};

pub const LABEL: &str = "label";
pub const QID: &str = "qid";

/// A file is parsed in parallel, in this many chunks a thread.
const CHUNKS_A_THREAD: usize = 4;

pub struct Libsvm {
    names: Vec<String>,
    /// The indices that occur, in ascending order.
    indices: Vec<u32>,
    chunks: Vec<Chunk>,
}

#[derive(Default)]
struct Chunk {
    labels: Vec<f64>,
    queries: Vec<Option<String>>,
    /// Each row's line number.
    lines: Vec<usize>,
    /// An index, a row within the chunk and a value, in that order.
    entries: Vec<(u32, u32, f64)>,
}

fn words(line: &str) -> std::str::SplitAsciiWhitespace<'_> {
    line.split('#').next().unwrap_or_default().split_ascii_whitespace()
}

/// Whether a file that starts so is of this format. A table's header is never a number and then a pair.
pub fn is_start(text: &str) -> bool {
    let mut lines = text.split(['\n', '\r']).map(words).filter_map(|mut words| Some((words.next()?, words.next())));
    let is_pair = |word: &str| {
        word.split_once(':')
            .is_some_and(|(key, value)| key == QID || (key.parse::<u64>().is_ok() && value.parse::<f64>().is_ok()))
    };
    lines
        .find(|(label, next)| next.is_some() || label.parse::<f64>().is_err())
        .is_some_and(|(label, next)| label.parse::<f64>().is_ok() && next.is_some_and(is_pair))
}

impl Chunk {
    fn parse(text: &str, first_line: usize) -> Result<Self> {
        let mut chunk = Self::default();
        for (line, number) in text.lines().flat_map(|line| line.split('\r')).zip(first_line..) {
            chunk.add(line, number).map_err(|problem| anyhow!("line {number} {problem}"))?;
        }
        chunk.entries.sort_by_key(|&(index, ..)| index);
        if let Some(&[(index, row, _), _]) = chunk.entries.array_windows().find(|[a, b]| (a.0, a.1) == (b.0, b.1)) {
            bail!("line {} has index {index} twice", chunk.lines[row as usize]);
        }
        Ok(chunk)
    }

    fn add(&mut self, line: &str, number: usize) -> Result<()> {
        let mut words = words(line).peekable();
        let Some(label) = words.next() else { return Ok(()) };
        self.labels.push(label.parse().map_err(|_| anyhow!("starts with {label:?}, and not with a number"))?);
        self.queries.push(words.next_if(|word| word.starts_with("qid:")).map(|word| word[4..].to_owned()));
        for word in words {
            let pair = word.split_once(':').and_then(|(index, value)| index.parse().ok().zip(value.parse().ok()));
            let (index, value) =
                pair.ok_or_else(|| anyhow!("has {word:?}, which is not an index and a number, like 3:0.5"))?;
            self.entries.push((index, self.lines.len() as u32, value));
        }
        self.lines.push(number);
        Ok(())
    }
}

impl Libsvm {
    pub fn open(mut file: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Self::new(&as_text(bytes)?, 1, &[])
    }

    /// Some lines of a file, whose other lines are known to have some columns.
    pub fn new(text: &str, first_line: usize, known: &[String]) -> Result<Self> {
        hedgerow::afford(6 * text.len())?;
        let (mut pieces, mut rest) = (Vec::new(), text);
        let size = (text.len() / (CHUNKS_A_THREAD * rayon::current_num_threads())).max(1 << 16);
        while !rest.is_empty() {
            let end = rest.as_bytes().get(size..).and_then(|after| memchr::memchr(b'\n', after));
            let (piece, after) = rest.split_at(end.map_or(rest.len(), |at| size + at + 1));
            pieces.push(piece);
            rest = after;
        }
        let counts: Vec<usize> = pieces.par_iter().map(|piece| super::records::count_lines(piece.as_bytes())).collect();
        let parse = |(at, piece): (usize, &&str)| Chunk::parse(piece, first_line + counts[..at].iter().sum::<usize>());
        let chunks: Vec<Chunk> =
            pieces.par_iter().enumerate().map(parse).collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;

        let present = |chunk: &Chunk| chunk.entries.chunk_by(|a, b| a.0 == b.0).map(|run| run[0].0).collect::<Vec<_>>();
        let mut indices: Vec<u32> = chunks.par_iter().flat_map(present).collect();
        indices.extend(known.iter().filter_map(|name| name.strip_prefix('f')?.parse::<u32>().ok()));
        indices.par_sort_unstable();
        indices.dedup();
        let has_queries = known.iter().any(|name| name == QID)
            || chunks.iter().any(|chunk| chunk.queries.iter().any(Option::is_some));
        let others = [LABEL].into_iter().chain(has_queries.then_some(QID)).map(String::from);
        Ok(Self { names: others.chain(indices.iter().map(|index| format!("f{index}"))).collect(), indices, chunks })
    }

    pub fn into_names(self) -> Vec<String> {
        self.names
    }

    fn rows(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.labels.len()).sum()
    }

    fn labels(&self) -> Vec<f64> {
        self.chunks.iter().flat_map(|chunk| &chunk.labels).copied().collect()
    }

    fn queries(&self) -> impl Iterator<Item = Option<&str>> {
        self.chunks.iter().flat_map(|chunk| &chunk.queries).map(Option::as_deref)
    }

    /// The rows and values of the column at a position, which is past the others for a column of zeros.
    fn entries(&self, position: usize) -> impl Iterator<Item = (u32, f64)> {
        let index = self.indices.get(position - (self.names.len() - self.indices.len()));
        let starts =
            self.chunks.iter().scan(0, |rows, chunk| Some(std::mem::replace(rows, *rows + chunk.labels.len() as u32)));
        self.chunks.iter().zip(starts).flat_map(move |(Chunk { entries, .. }, start)| {
            let own = entries[entries.partition_point(|entry| Some(&entry.0) < index)..].iter();
            own.take_while(move |entry| Some(&entry.0) == index).map(move |&(_, row, value)| (start + row, value))
        })
    }
}

impl Format for Libsvm {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn unlisted(&self, name: &str) -> Option<usize> {
        (name == format!("f{}", name.strip_prefix('f')?.parse::<u32>().ok()?)).then_some(self.names.len())
    }

    fn in_order(&self, count: usize) -> Option<Result<Vec<String>>> {
        let (first, last) = (
            self.indices.first().map_or(1, |&index| index as usize),
            self.indices.last().map_or(0, |&index| index as usize),
        );
        let names = || {
            let base = usize::from(first > 0);
            ensure!(last < base + count, "it has index {last}, but the model has only {count} columns");
            ensure!(
                first == 0 || last == count,
                "the model's {count} columns have no names, and the file has neither index 0 nor {count} to show where it counts from"
            );
            Ok((base..base + count).map(|index| format!("f{index}")).collect())
        };
        Some(names())
    }

    fn columns(&self, wanted: &[(usize, Reading)]) -> Result<Vec<Column<'static>>> {
        let column = |&(position, _): &(usize, Reading)| match self.names.get(position).map(String::as_str) {
            Some(LABEL) => Ok(Column::numbers(self.labels())),
            Some(QID) => Ok(Column::text(self.queries())),
            _ => Ok(Column::from_entries(self.rows(), self.entries(position))?),
        };
        wanted.par_iter().map(column).collect()
    }

    fn verbatim(&self, position: usize) -> Result<Vec<String>> {
        Ok(match self.names.get(position).map(String::as_str) {
            Some(LABEL) => self.labels().iter().map(f64::to_string).collect(),
            Some(QID) => self.queries().map(|query| query.unwrap_or_default().to_owned()).collect(),
            _ => {
                let mut cells = vec!["0".to_owned(); self.rows()];
                self.entries(position).for_each(|(row, value)| cells[row as usize] = value.to_string());
                cells
            }
        })
    }

    fn place(&self, row: usize) -> String {
        format!("line {}", self.chunks.iter().flat_map(|chunk| &chunk.lines).nth(row).unwrap_or(&0))
    }
}
