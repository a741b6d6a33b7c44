//! The binary that `cargo install` gives. The command's behaviour is tested in `tests/test_command.py`.

use std::process::Command;

#[test]
fn trains_and_predicts() {
    let folder = tempfile::tempdir().unwrap();
    let rows: String = (0..60).map(|x| format!("{x},{}\n", if x < 30 { "low" } else { "high" })).collect();
    std::fs::write(folder.path().join("data.csv"), format!("x,y\n{rows}")).unwrap();
    let run = |line: &str| {
        Command::new(env!("CARGO_BIN_EXE_hedgerow")).args(line.split(' ')).current_dir(&folder).output().unwrap()
    };

    assert!(run("train data.csv --target y").status.success());
    let predicted = String::from_utf8(run("predict model.hedgerow data.csv --keep y").stdout).unwrap();
    assert_eq!(
        predicted.lines().filter(|line| line.starts_with("low,low,") || line.starts_with("high,high,")).count(),
        60
    );
    assert_eq!(run("train data.csv --target z").status.code(), Some(1));
}
