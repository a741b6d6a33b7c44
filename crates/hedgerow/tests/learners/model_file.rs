//! Saving, and reading files that are damaged or hostile.

use hedgerow::{
    Cell, Column, Dataset, ExportFormat, Learner, Method, Model, Online, Params, Row, Table, Task, Workspace,
};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::tables::{Random, other_losses, other_methods, plain, rng};

/// A tree as `docs/model-format.md` lays it out.
#[derive(Serialize, Deserialize)]
struct Tree {
    first_output: u64,
    splits: Vec<Split>,
    gains: Vec<f64>,
    values: Vec<f64>,
    rows: Vec<u32>,
    hessians: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
struct Split {
    leaf: u32,
    feature: u32,
    rule: Rule,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Rule {
    Above(u8),
    AboveOrMissing(u8),
    Among(Vec<u8>),
}

type Block = (usize, Vec<Vec<Tree>>);

/// A file's JSON, and its blocks.
fn unpacked(file: &[u8]) -> (Value, Vec<Block>) {
    let contents = zstd::decode_all(&file[16..]).unwrap();
    let (json, mut rest) = contents.split_at(contents.iter().position(|&byte| byte == b'\n').unwrap() + 1);
    let take = |_| postcard::take_from_bytes(rest).map(|(block, later)| (rest = later, block).1).unwrap();
    (serde_json::from_slice(json).unwrap(), (0..file[12]).map(take).collect())
}

fn packed(json: &Value, blocks: &[Block]) -> Vec<u8> {
    let blocks = blocks.iter().map(|block| postcard::to_vec(block).unwrap());
    let frames: Vec<_> = [format!("{json}\n").into_bytes()]
        .into_iter()
        .chain(blocks)
        .map(|own| zstd::bulk::compress(&own, 1).unwrap())
        .collect();
    [&b"HEDGEROW\x06\0\0\0"[..], &(frames.len() as u32 - 1).to_le_bytes(), &frames.concat()].concat()
}

#[test]
fn a_saved_model_is_the_same_model() {
    let (data, folder) = (Random::new(2_000, 10, 3, 0), tempfile::tempdir().unwrap());
    let (model, path) = (data.fit(3, &plain(5)), folder.path().join("model.hedgerow"));
    model.save(&path).unwrap();
    let loaded = Model::load(&path).unwrap();
    assert_eq!(loaded.predict(&data.table()).unwrap(), model.predict(&data.table()).unwrap());
    assert_eq!((loaded.training(), loaded.frame()), (model.training(), model.frame()));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_file_that_is_cut_short_or_altered_is_refused() {
    let bytes = Random::new(300, 4, 1, 0).fit(0, &plain(2)).frame();
    for at in 0..bytes.len() {
        assert!(Model::from_bytes(&bytes[..at]).is_err());
        let mut altered = bytes.clone();
        altered[at] ^= 1;
        // A few bits of a frame say only how to unpack it.
        assert!(Model::from_bytes(&altered).ok().is_none_or(|model| model.frame() == bytes));
    }
    let newer = [&bytes[..8], &[9, 0, 0, 0], &bytes[12..]].concat();
    assert!(Model::from_bytes(&[&bytes[..], &[0]].concat()).is_err());
    assert!(Model::from_bytes(&newer).unwrap_err().to_string().contains("version 9"));
}

#[test]
fn a_large_model_and_its_base_are_put_together_from_blocks() {
    let (data, deep) = (
        Random::new(3_000, 4, 0, 0),
        Params { n_estimators: Some(30), min_samples_leaf: Some(1), ..Params::default() },
    );
    let forest = data.fit_on(Method::Forest, &data.table(), 0, &deep);
    data.with_dataset(Task::Regression, 1, |dataset| {
        let model = Learner::new(Method::Boosting, Task::Regression, plain(2)).init(&forest).fit(dataset).unwrap();
        let (json, mut blocks) = unpacked(&model.frame());
        assert!(blocks.len() > 2 && blocks[1].0 == 0 && blocks[blocks.len() - 1].0 == 1);
        assert_eq!(Model::from_bytes(&packed(&json, &blocks)).unwrap().frame(), model.frame());

        blocks[1].1[0][0].values[0] = f64::NAN;
        assert!(Model::from_bytes(&packed(&json, &blocks)).unwrap_err().to_string().contains("not finite"));
    });
}

#[test]
fn blocks_that_would_fill_the_memory_are_refused() {
    let file = Random::new(300, 4, 1, 0).fit(0, &plain(2)).frame();
    let block = zstd::bulk::compress(&vec![0; 1 << 22], 1).unwrap();
    let bomb = [&file[..12], &100u32.to_le_bytes(), &file[16..], &block.repeat(99)].concat();
    assert!(Model::from_bytes(&bomb).unwrap_err().to_string().contains("limit of 256 MiB"));
}

fn pointers(value: &Value, here: String, all: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            items.iter().take(4).enumerate().for_each(|(at, item)| pointers(item, format!("{here}/{at}"), all))
        }
        Value::Object(members) => members.iter().for_each(|(name, item)| pointers(item, format!("{here}/{name}"), all)),
        _ => {}
    }
    all.push(here);
}

#[test]
fn a_forged_model_is_refused_or_runs_without_a_panic() {
    let data = Random::new(60, 5, 2, 0);
    for (case, (method, params)) in [(Method::Boosting, plain(1))].into_iter().chain(other_methods()).enumerate() {
        let classes = [3, 2, 3, 0][case % 4];
        let (table, target) = (data.table(), Column::numbers(data.target(classes)));
        forge(&data.fit_on(method, &table, classes, &params).frame(), Dataset::new(&table, &target));
    }
    for (task, targets, params) in other_losses() {
        data.with_dataset(task, targets, |dataset| {
            forge(&Learner::new(Method::Boosting, task, params).fit(dataset).unwrap().frame(), dataset)
        });
    }
    let forest = data.fit_on(Method::Forest, &data.table(), 0, &Params { n_estimators: Some(1), ..Params::default() });
    let built_on = Learner::new(Method::Boosting, Task::Regression, plain(1)).init(&forest);
    data.with_dataset(Task::Regression, 1, |dataset| forge(&built_on.fit(dataset).unwrap().frame(), dataset));
}

#[test]
fn forged_formulas_are_refused_or_run_without_a_panic() {
    let table = Table::new([
        ("x", Column::numbers(vec![1.0, -2.0, f64::NAN])),
        ("y", Column::times(vec![0.0, 1e9, 1e300])),
        ("a", Column::text([Some("p"), None, Some("q")])),
        ("b", Column::text([Some("r"), Some("s"), Some("r")])),
    ])
    .unwrap();
    let target = Column::numbers(vec![1.0, 2.0, 4.0]);
    let dataset = Dataset::new(&table, &target);
    let bytes = Learner::new(Method::Boosting, Task::Regression, plain(1)).fit(dataset).unwrap().frame();
    let (mut json, blocks) = unpacked(&bytes);
    let means = json!({"levels": [["p", null], ["r"]], "keys": [0, 3], "values": [0.5, -0.5]});
    let formulas = [
        (0, json!({"sum": {"other": 1, "factor": 0.5}})),
        (0, json!({"until": 0.0})),
        (1, json!({"calendar": "day_of_year"})),
        (2, json!({"statistic": {"other": 3, "means": means}})),
    ];
    let features =
        formulas.map(|(column, formula)| json!({"column": column, "formula": formula, "binning": {"cuts": [0.0]}}));
    json["members"]["trees"]["features"] = json!(features);
    let bytes = packed(&json, &blocks);
    assert_eq!(Model::from_bytes(&bytes).unwrap().derived_features().count(), 4);
    forge(&bytes, dataset);
}

fn forge(bytes: &[u8], dataset: Dataset) {
    let original = json!(unpacked(bytes));
    let (mut places, rng, mut refused) = (Vec::new(), &mut rng(0), 0);
    pointers(&original, String::new(), &mut places);
    let forgeries = [
        json!(0),
        json!(1),
        json!(3),
        json!(255),
        json!(u32::MAX),
        json!(u64::MAX),
        json!([]),
        json!([0]),
        json!(null),
    ];
    for _ in 0..800 {
        let mut forged = original.clone();
        *forged.pointer_mut(&places[rng.random_range(0..places.len())]).unwrap() =
            forgeries[rng.random_range(0..9)].clone();
        let file = serde_json::from_value::<(Value, Vec<Block>)>(forged).map(|(json, blocks)| packed(&json, &blocks));
        match Model::from_bytes(&file.unwrap_or_default()) {
            Ok(model) => {
                drop((model.predict_labels(dataset.table), model.nodes(), model.importances(), model.coefficients()));
                drop((model.apply(dataset.table), model.shap_values(dataset.table), model.expected_values()));
                drop((model.tree_text(0), model.first_rounds(1), model.predictor().compare(dataset)));
                drop([ExportFormat::Onnx, ExportFormat::XgBoost].map(|format| model.export_to_bytes(format)));
                let blanks = vec![Cell::Missing; model.schema().fields().len()];
                drop(model.predict_row(Row::new(&blanks), &mut Workspace::default()));
                drop((model.evaluate(dataset), model.predict_interval(dataset.table, 0.5)));
                drop(Online::resume(&model, &Params::default()).and_then(|mut learner| learner.learn(dataset)));
                drop(Learner::new(Method::Boosting, model.task(), plain(3)).warm_start(&model).fit(dataset));
            }
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 200);
}
