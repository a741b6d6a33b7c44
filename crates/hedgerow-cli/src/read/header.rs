//! Tells a table's titles, header and rows apart, by its first lines.
//!
//! A wrong guess cannot pass unseen: it is remarked on, and the columns that are asked for are not found.

use anyhow::{Result, ensure};
use foldhash::HashMap;
use hedgerow::table::text::boolean;

use super::cells::{is_amount, is_missing};
use super::records::{Records, unquote};
use super::{FileFlags, dates};
use crate::output::{counted, remark};

/// The lines that are looked at. If they are long, a few will do.
const MOST_LINES: usize = 100;
const FEW_LINES: usize = 5;
const ENOUGH_BYTES: usize = 1 << 18;

/// A record that is not blank.
pub struct Line {
    pub cells: Vec<String>,
    pub bytes: std::ops::Range<usize>,
}

impl Line {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn starts_with_word(&self) -> bool {
        self.cells.iter().find(|cell| !cell.is_empty()).is_some_and(|cell| shape(cell) != Shape::Number)
    }
}

/// The lines from some byte on, up to any quote that is left open.
pub fn sample(text: &str, start: usize, delimiter: u8) -> Vec<Line> {
    let (mut records, mut lines, mut cells) =
        (Records::new(text, start..text.len(), delimiter), Vec::new(), Vec::new());
    while lines.len() < if records.position() - start < ENOUGH_BYTES { MOST_LINES } else { FEW_LINES }
        && matches!(records.read(&mut cells), Ok(true))
    {
        let bytes = cells[0].start..records.position();
        let line = Line { cells: cells.drain(..).map(|cell| unquote(&text[cell]).trim().to_owned()).collect(), bytes };
        lines.extend(Some(line).filter(|line| line.filled() > 0));
    }
    lines
}

/// How many lines have the commonest number of cells, and that number.
pub fn usual_width(lines: &[Line]) -> (usize, usize) {
    let mut counts = HashMap::default();
    lines.iter().for_each(|line| *counts.entry(line.cells.len()).or_insert(0) += 1);
    counts.into_iter().map(|(width, count)| (count, width)).max().unwrap_or_default()
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Number,
    Time,
    Boolean,
    Word,
}

fn shape(cell: &str) -> Shape {
    match cell {
        _ if dates::is_shaped_so(cell) => Shape::Time,
        _ if cell.parse::<f64>().is_ok() || is_amount(cell) => Shape::Number,
        _ if boolean(cell).is_some() => Shape::Boolean,
        _ => Shape::Word,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Data,
    /// Nothing shows that it is data.
    LikelyHeader,
    /// It has something else on top of a column of numbers or times.
    Header,
}

/// What the first of some lines is.
fn role(lines: &[Line]) -> Role {
    let Some((top, body)) = lines.split_first() else { return Role::Data };
    let (mut values, mut words, mut recurring) = (Vec::new(), 0, 0);
    for (at, name) in top.cells.iter().enumerate().filter(|(_, name)| !is_missing(name)) {
        let below = Vec::from_iter(body.iter().filter_map(|line| line.cells.get(at)).filter(|cell| !is_missing(cell)));
        let shapes = Vec::from_iter(below.iter().map(|cell| shape(cell)));
        let is_usual = |usual: &Shape| shapes.iter().filter(|&shape| shape == usual).count() * 10 > shapes.len() * 8;
        match ([Shape::Number, Shape::Time, Shape::Boolean].into_iter().find(is_usual), shape(name)) {
            (Some(usual), own) if usual != own => return Role::Header,
            (None, Shape::Word) => (words, recurring) = (words + 1, recurring + usize::from(below.contains(&name))),
            _ => values.push(name),
        }
    }
    let is_data = if values.is_empty() { 2 * recurring > words } else { recurring > 0 || !count_up(&values) };
    if is_data { Role::Data } else { Role::LikelyHeader }
}

/// Whether some cells are numbers that would serve as names: positions, years or wavelengths, in even steps.
fn count_up(cells: &[&String]) -> bool {
    let numbers: Vec<i64> = cells.iter().map_while(|cell| cell.parse::<u32>().ok().map(i64::from)).collect();
    let is_even = |step: i64| step > 0 && numbers.array_windows().all(|[a, b]| b - a == step);
    numbers.len() == cells.len()
        && match numbers[..] {
            [0] | [0, 1, ..] | [1, 2, 3, ..] | [1900..2100, _, ..] if is_even(1) => true,
            [first, second, _, _, ..] => is_even(second - first),
            _ => false,
        }
}

/// How many of the first lines are titles or remarks, if there is no header. One that has all its cells may be a row
/// that is mostly missing.
pub fn short_titles(lines: &[Line]) -> usize {
    let (_, width) = usual_width(lines);
    lines
        .iter()
        .take_while(|line| line.cells.len() < width && 2 * line.filled() <= width && line.starts_with_word())
        .count()
}

/// The same, if there may be a header.
pub fn titles(lines: &[Line]) -> usize {
    let ((_, width), fullest) = (usual_width(lines), lines.iter().map(Line::filled).max().unwrap_or(0));
    // R and pandas leave the name of their row labels blank.
    let lacks_one_name = |line: &Line| line.cells.len() == width && line.cells[1..].iter().all(|cell| !cell.is_empty());
    let is_whole = |line: &Line| line.cells.len() == width && (line.filled() == fullest || lacks_one_name(line));
    let sparse = lines.iter().take_while(|line| 2 * line.filled() <= fullest && !lacks_one_name(line)).count();
    let is_all_words = |line: &Line| line.cells.iter().all(|cell| shape(cell) == Shape::Word);
    match lines.iter().position(is_whole) {
        Some(whole) if is_all_words(&lines[whole]) && role(&lines[whole..]) == Role::Header => whole,
        _ if role(&lines[sparse..]) != Role::Data && lines[..sparse].iter().all(Line::starts_with_word) => sparse,
        _ => short_titles(lines),
    }
}

pub enum Header {
    Read(Vec<String>),
    MadeUp(Vec<String>),
}

/// The columns' names, given the table's lines and the number of the first.
pub fn header(lines: &[Line], flags: &FileFlags, number: usize) -> Result<Header> {
    let (top, (_, width)) = (&lines[0].cells, usual_width(lines));
    let positions = || (0..top.len()).map(|at| at.to_string()).collect();
    if !flags.names.is_empty() {
        ensure!(
            flags.names.len() == top.len(),
            "--names has {}, but line {number} has {}",
            counted(flags.names.len(), "name"),
            counted(top.len(), "cell")
        );
        ensure!(role(lines) != Role::Header, "line {number} is a header, so --names is not needed");
        Ok(Header::MadeUp(flags.names.iter().map(|name| name.trim().to_owned()).collect()))
    } else if flags.no_header {
        Ok(Header::MadeUp(positions()))
    } else if flags.header.is_none() && role(lines) == Role::Data {
        remark(&format!(
            "note: line {number} looks like data, so the columns are called 0, 1 and so on; if it is a header, say --header {number}"
        ));
        Ok(Header::MadeUp(positions()))
    } else {
        if flags.header.is_none() && top.iter().all(|name| shape(name) == Shape::Number) {
            remark(&format!("note: line {number} is taken for a header; if it is data, say --no-header"));
        }
        // A delimiter at the end of the header alone makes no column.
        let named = top.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        Ok(Header::Read(top[..width.clamp(named, top.len())].to_vec()))
    }
}
