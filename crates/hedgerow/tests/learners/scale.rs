//! A model is the same whether its rows are in memory, on disk, or shared among processes.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use hedgerow::{Batches, Bytes, Collective, Column, Error, Learner, Method, Model, OwnedDataset, Params, Result};
use hedgerow::{RowNumbers, Table, Task};
use rand::RngExt;
use serde_json::{Value, json};

use crate::tables::{Random, other_losses, other_methods, plain, rng};

struct Channels {
    rank: usize,
    senders: Vec<Sender<Vec<u8>>>,
    receivers: Vec<Mutex<Receiver<Vec<u8>>>>,
}

impl Collective for Channels {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.senders.len()
    }

    fn send(&self, to: usize, message: &[u8]) -> Result<()> {
        self.senders[to].send(message.to_vec()).map_err(|error| Error::Custom(error.into()))
    }

    fn receive(&self, from: usize, read: &mut dyn FnMut(&[u8])) -> Result<()> {
        let message = self.receivers[from].lock().unwrap().recv();
        message.map(|message| read(&message)).map_err(|error| Error::Custom(error.into()))
    }
}

/// Does some work on so many threads that can all reach each other.
fn on_cluster<T: Send>(size: usize, work: impl Fn(Arc<Channels>) -> T + Sync) -> Vec<T> {
    let mut all: Vec<_> = (0..size).map(|rank| Channels { rank, senders: Vec::new(), receivers: Vec::new() }).collect();
    for (from, to) in (0..size).flat_map(|from| (0..size).map(move |to| (from, to))) {
        let (sender, receiver) = channel();
        all[from].senders.push(sender);
        all[to].receivers.push(receiver.into());
    }
    std::thread::scope(|scope| {
        let threads: Vec<_> = all.into_iter().map(|own| scope.spawn(|| work(own.into()))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

struct Case {
    method: Method,
    task: Task,
    targets: usize,
    params: Params,
    /// Whether it has groups, and times.
    shapers: [bool; 2],
}

impl Case {
    fn boosting((task, targets, params): (Task, usize, Params)) -> Self {
        Self { method: Method::Boosting, task, targets, params, shapers: [false; 2] }
    }

    fn learner(&self) -> Learner<'_> {
        Learner::new(self.method, self.task, self.params.clone())
    }

    fn rows(&self, random: &Random, rows: &[u32]) -> OwnedDataset<'static> {
        let of = |value: &dyn Fn(usize) -> f64| Vec::from_iter(rows.iter().map(|&row| value(row as usize)));
        let column = |(at, values): (usize, &Vec<f64>)| match at < random.categories {
            true => Column::categories(of(&|row| values[row]), (0..700).map(|level| format!("level {level}"))),
            false => Column::numbers(of(&|row| values[row] / 3.0)),
        };
        let first = random.target(if self.targets == 1 { 5 } else { 2 });
        let targets =
            [of(&|row| first[row] + f64::from(self.task == Task::Regression)), of(&|row| f64::from(row % 3 > 0))]
                .map(Column::numbers);
        let other =
            |is_there: bool, value: fn(usize) -> usize| is_there.then(|| Column::numbers(of(&|row| value(row) as f64)));
        OwnedDataset {
            table: Table::unnamed(random.columns.iter().enumerate().map(column)).unwrap(),
            targets: targets.into_iter().take(self.targets).collect(),
            others: [
                Some(Column::numbers(of(&|row| 0.1 * (row % 7) as f64))),
                other(self.task == Task::Ranking, query),
                other(self.shapers[0], |row| row % 53),
                other(self.shapers[1], |row| row * 7 % 100),
            ],
        }
    }
}

fn query(row: usize) -> usize {
    row.isqrt() % 40
}

fn cases() -> Vec<Case> {
    let with = |given: Value| {
        let mut params = plain(3);
        given.as_object().unwrap().iter().for_each(|(name, value)| params.set(name, value).unwrap());
        params
    };
    let stopped = || Case::boosting((Task::Classification, 1, with(json!({"early_stopping": true, "scoring": "auc"}))));
    let more = [
        (Task::Regression, 1, with(json!({"subsample": 0.6, "max_features": 0.5, "max_leaf_nodes": 90}))),
        (Task::Classification, 1, with(json!({"class_weight": "balanced", "vector_leaves": true}))),
        (Task::Regression, 2, with(json!({"loss": "aft", "early_stopping": true}))),
    ];
    let shaped = [[false, false], [true, false], [true, true]].map(|shapers| Case { shapers, ..stopped() });
    other_losses().into_iter().chain(more).map(Case::boosting).chain(shaped).collect()
}

/// Each process's rows. Stretches of any length, or queries, go to all but one of them.
fn deal(case: &Case, rows: usize, size: usize, seed: u64) -> Vec<Vec<u32>> {
    let (rng, mut shares) = (&mut rng(seed), vec![Vec::new(); size]);
    let (idle, mut owner) = (rng.random_range(0..size), 0);
    for row in 0..rows {
        owner = match case.task {
            Task::Ranking => query(row) % size,
            _ if rng.random_bool(0.003) => rng.random_range(0..size),
            _ => owner,
        };
        shares[if owner == idle && size > 2 { (idle + 1) % size } else { owner }].push(row as u32);
    }
    shares
}

fn fit_shared(case: &Case, random: &Random, size: usize, seed: u64) -> Vec<Model> {
    let shares = deal(case, random.signal.len(), size, seed);
    on_cluster(size, |link| {
        let (data, training) = (case.rows(random, &shares[link.rank]), shares[link.rank].clone());
        let learner = Learner::new(
            case.method,
            case.task,
            Params { n_jobs: Some(1 + link.rank as i32 % 2), ..case.params.clone() },
        );
        learner.fit_among(link, data.dataset(), RowNumbers { training, validation: Vec::new() }).unwrap()
    })
}

fn fit_whole(case: &Case, random: &Random) -> (Model, OwnedDataset<'static>) {
    let data = case.rows(random, &Vec::from_iter(0..random.signal.len() as u32));
    (case.learner().fit(data.dataset()).unwrap(), data)
}

#[test]
fn boosting_on_a_cluster_gives_the_same_model() {
    for (at, case) in cases().iter().enumerate() {
        let random = Random::new([700, 21_000][at % 2], 12, 2, at as u64);
        let expected = fit_whole(case, &random).0.to_bytes().unwrap();
        for size in [1 + at % 3, 4 + at % 4] {
            let models = fit_shared(case, &random, size, at as u64);
            assert!(models.iter().all(|model| model.to_bytes().unwrap() == expected), "case {at} on {size}");
        }
    }
}

#[test]
fn other_methods_on_a_cluster_predict_the_same() {
    let random = Random::new(1500, 9, 1, 3);
    let converged = [(Method::Linear, Params { tol: Some(1e-9), ..Params::default() })];
    for (method, params) in
        other_methods().into_iter().filter(|(_, params)| params.max_iter != Some(10)).chain(converged)
    {
        let case = Case { method, ..Case::boosting((Task::Classification, 1, params)) };
        let (expected, data) = fit_whole(&case, &random);
        let [expected, found] =
            [&expected, &fit_shared(&case, &random, 3, 1)[2]].map(|model| model.predict(&data.table));
        let gaps = expected.unwrap().values.into_iter().zip(found.unwrap().values).map(|(a, b)| (a - b).abs());
        assert!(gaps.fold(0.0, f64::max) <= if method == Method::Linear { 1e-5 } else { 0.0 }, "{method}");
    }
}

#[test]
fn a_cluster_refuses_rows_that_do_not_make_one_table() {
    let random = Random::new(40, 3, 0, 0);
    let errors = |task: Task, numbers: [[u32; 2]; 2]| {
        let case = Case::boosting((task, 1, plain(1)));
        let errors = on_cluster(2, |link| {
            let (data, training) = (case.rows(&random, &[1, 2]), numbers[link.rank].to_vec());
            case.learner().fit_among(link, data.dataset(), RowNumbers { training, validation: Vec::new() }).err()
        });
        errors.into_iter().map(|error| error.unwrap().to_string()).collect::<String>()
    };
    assert!(errors(Task::Regression, [[0, 1], [1, 2]]).contains("without a gap"));
    assert!(errors(Task::Regression, [[0, 1], [2, 9]]).contains("without a gap"));
    assert!(errors(Task::Ranking, [[0, 2], [1, 3]]).contains("a query must be on one worker"));
}

#[test]
fn batches_and_bins_on_disk_give_the_same_model() {
    let usual = Case::boosting((Task::Regression, 1, Params { n_estimators: Some(4), ..Params::default() }));
    for (at, mut case) in cases().into_iter().chain([usual]).enumerate() {
        let random = Random::new([18_000, 900][at % 2], [12, 80][at % 2], 2, at as u64);
        let expected = fit_whole(&case, &random).0.to_bytes().unwrap();
        case.params.memory_limit = Some(Bytes(20_000_000));
        let mut batches = Batches::new(&case.params);
        for rows in Vec::from_iter(0..random.signal.len() as u32).chunk_by(|&row, _| row > 2 && row % 4001 > 0) {
            batches.spool(case.rows(&random, rows).dataset()).unwrap();
        }
        let model = case.learner().fit(batches.finish().unwrap().dataset()).unwrap();
        assert!(model.to_bytes().unwrap() == expected, "case {at}");
    }
}
