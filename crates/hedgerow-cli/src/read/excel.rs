//! A sheet of a workbook as delimited text, so that it is read just as its export would be.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;

use anyhow::{Context, Result, bail, ensure};
use calamine::{Data, DataRef, Reader, SheetType, SheetVisible, Sheets, XlsxCellFormula};
use hedgerow::table::time;

use super::FileFlags;
use super::cells::{Decimal, is_grouped};

/// A sheet has no more rows than this in any spreadsheet program.
const MOST_ROWS: u32 = 1 << 24;

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

/// The cells that are not empty, each with its row and column.
type Cells = Vec<((u32, u32), Data)>;

pub fn sheet(workbook: &[u8], flags: &FileFlags) -> Result<Vec<u8>> {
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(workbook))
        .ok()
        .context("it is a zip archive, or a workbook that is damaged or has a password; unpack it, or save it again")?;
    let cells = choose(&mut workbook, flags.sheet.as_deref())?;
    write(cells, flags)
}

fn choose(workbook: &mut Workbook, asked: Option<&str>) -> Result<Cells> {
    let sheets =
        Vec::from_iter(workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned());
    let names = sheets.iter().map(|sheet| format!("{:?}", sheet.name)).collect::<Vec<_>>().join(", ");
    if let Some(asked) = asked {
        let sheet = sheets.iter().find(|sheet| sheet.name.trim().eq_ignore_ascii_case(asked.trim()));
        return cells(
            workbook,
            &sheet.with_context(|| format!("it has no sheet {asked:?}; its sheets are {names}"))?.name,
        );
    }
    let mut only = Cells::new();
    for sheet in sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        match cells(workbook, &sheet.name)? {
            cells if cells.is_empty() => {}
            cells if only.is_empty() => only = cells,
            _ => bail!("it has the sheets {names}; choose one with --sheet"),
        }
    }
    Ok(only)
}

fn cells(workbook: &mut Workbook, sheet: &str) -> Result<Cells> {
    let mut cells = Cells::new();
    if let Sheets::Xlsx(workbook) = workbook {
        // A range would take memory for every cell up to the furthest.
        let (mut reader, mut formulas, mut results) = (workbook.worksheet_cells_reader(sheet)?, 0, 0);
        while let Some(XlsxCellFormula { pos, value, formula }) = reader.next_cell_with_formula()? {
            formulas += usize::from(formula.is_some());
            results += usize::from(formula.is_some() && value != DataRef::Empty);
            cells.push((pos, value.into()));
        }
        ensure!(
            formulas == 0 || results > 0,
            "the formulas of sheet {sheet:?} were saved without their results; open it in a spreadsheet, and save it again"
        );
    } else {
        let range = workbook.worksheet_range(sheet)?;
        let (top, left) = range.start().unwrap_or_default();
        cells.extend(
            range.used_cells().map(|(row, column, value)| ((top + row as u32, left + column as u32), value.clone())),
        );
    }
    cells.retain(|(_, value)| *value != Data::Empty);
    Ok(cells)
}

/// Each row is on the line of its own number. Columns without a cell are left out.
fn write(mut cells: Cells, flags: &FileFlags) -> Result<Vec<u8>> {
    cells.sort_by_key(|&(place, _)| place);
    let columns = BTreeSet::from_iter(cells.iter().map(|&((_, column), _)| column));
    let (places, mut next_row): (BTreeMap<u32, usize>, _) = (columns.into_iter().zip(0..).collect(), 0);
    // Quotes keep a sheet of one column from seeming to have another delimiter.
    let mut writer = csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::NonNumeric)
        .delimiter(flags.delimiter.unwrap_or(b'\t'))
        .from_writer(Vec::new());
    for cells in cells.chunk_by(|a, b| a.0.0 == b.0.0) {
        let (row, mut record) = (cells[0].0.0, vec![String::new(); places.len()]);
        ensure!(row < MOST_ROWS, "it is damaged: it has a cell in row {row}");
        (next_row..row).try_for_each(|_| writer.write_record(&record))?;
        cells.iter().for_each(|((_, column), value)| record[places[column]] = spell(value, flags.decimal));
        writer.write_record(&record)?;
        next_row = row + 1;
    }
    Ok(writer.into_inner()?)
}

fn spell(value: &Data, decimal: Option<Decimal>) -> String {
    match value {
        Data::Float(number) => {
            // A fourth decimal shows that the point separates no thousands.
            let text =
                Some(number.to_string()).filter(|text| !is_grouped(text, '.')).unwrap_or_else(|| format!("{number}0"));
            if decimal == Some(Decimal::Comma) { text.replace('.', ",") } else { text }
        }
        Data::DateTime(days) if days.is_duration() => (days.as_f64() * 86_400.0).round().to_string(),
        Data::DateTime(days) => match days.as_datetime() {
            Some(instant) if (0.0..1.0).contains(&days.as_f64()) => instant.time().to_string(),
            Some(instant) => time::format(time::seconds(instant.and_utc().timestamp_millis(), 1_000)),
            None => value.to_string(),
        },
        _ => value.to_string(),
    }
}
