//! The fuzz targets, of which `FUZZ_TARGET` names one. An input may be refused, but must not panic, hang or fill memory.
#![no_main]

use std::ffi::OsString;
use std::sync::LazyLock;

use hedgerow::table::Kind;
use hedgerow::{Cell, Column, ExportFormat, Model, Predictor, Row, Table, Workspace};
use tempfile::TempDir;

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET is set"));
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().expect("there is a folder for scratch files"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match &TARGET[..] {
    "hedgerow" => bytes.split_first().into_iter().for_each(|(&version, rest)| exercise(&framed(version, rest))),
    "lightgbm" | "xgboost" => exercise(bytes),
    "libsvm" | "csv" => learn_from(bytes),
    other => panic!("there is no target {other}"),
});

/// A model file. Its checksum would stop nearly every mutation, so the fuzzer writes what is inside.
fn framed(version: u8, contents: &[u8]) -> Vec<u8> {
    let pack = |contents| zstd::bulk::compress(contents, 1).expect("it is in memory");
    let frames: Vec<_> = contents.splitn(2, |&byte| byte == b'\n').filter(|part| !part.is_empty()).map(pack).collect();
    let blocks = if version >= 6 { &u32::from(frames.len() > 1).to_le_bytes()[..] } else { &[] };
    [&b"HEDGEROW"[..], &u32::from(version).to_le_bytes(), blocks, &frames.concat()].concat()
}

/// Rows with a model's columns, with extreme numbers and with the levels that it knows.
fn table_for(model: &Model) -> hedgerow::Result<Table<'static>> {
    let numbers = [0.0, 1.0, -1.0, 2.5, 40.0, 255.0, 256.0, 1e300, f64::NEG_INFINITY, f64::NAN];
    let columns = model.schema().fields().iter().zip(model.levels()).enumerate().map(|(at, (field, levels))| {
        let values = Vec::from_iter((0..70).map(|row| numbers[(row + row / 10 * at) % numbers.len()]));
        match field.kind {
            Kind::Category => Column::text(levels.into_iter().chain([None, Some("7")]).cycle().take(values.len())),
            Kind::Time => Column::times(values),
            _ => Column::numbers(values),
        }
    });
    let table = match model.schema().names() {
        Some(names) => Table::new(names.into_iter().zip(columns)),
        None => Table::unnamed(columns),
    }?;
    table.with_offsets(model.takes_offset().then(|| Column::numbers(vec![0.5; 70])))
}

fn exercise(file: &[u8]) {
    let Ok(model) = Model::from_bytes(file) else { return };
    // The table is dense.
    if model.schema().fields().len() > 1000 {
        return;
    }
    let (Ok(table), predictor) = (table_for(&model), Predictor { n_jobs: Some(1), ..model.predictor() }) else {
        return;
    };
    drop((
        predictor.predict(&table),
        predictor.apply(&table),
        predictor.shap_values(&table),
        predictor.predict_interval(&table, 0.5),
    ));
    drop((model.nodes(), model.importances(), model.coefficients(), model.tree_text(0), model.first_rounds(1)));
    drop([ExportFormat::Onnx, ExportFormat::XgBoost].map(|format| model.export_to_bytes(format)));
    for cell in [Cell::Missing, Cell::Number(3.0)] {
        drop(model.predict_row(Row::new(&vec![cell; table.columns().len()]), &mut Workspace::default()));
    }
    Model::from_bytes(&model.frame()).expect("what loads can be saved and loaded again");
}

fn learn_from(file: &[u8]) {
    let [data, model] = ["data", "model"].map(|name| FOLDER.path().join(name).into_os_string());
    std::fs::write(&data, file).expect("the folder can be written to");
    let run = |words: &str, paths: [&OsString; 2]| {
        hedgerow_cli::run(words.split(' ').map(OsString::from).chain(paths.map(OsString::clone)))
    };
    let train = "hedgerow train --target label --task regression --preset plain --n-estimators 1 --n-jobs 1 -o";
    if run(train, [&model, &data]) == 0 {
        run("hedgerow predict --keep label --n-jobs 1", [&model, &data]);
    }
}
