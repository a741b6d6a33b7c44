//! The inner loops, one at a time, on one thread.
//!
//!     cargo bench -p hedgerow --features kernel-benchmarks

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use hedgerow::kernel::gradients::{Pair, Scale};
use hedgerow::kernel::histogram::{Ahead, Bin, Copies, LANES, PASS, Panel, Word, fill_first, fill_later};
use hedgerow::kernel::route::{Split, replay};
use hedgerow::kernel::rows::split_bitmap;
use hedgerow::kernel::rule::Rule;
use hedgerow::kernel::scan::{Interest, Lefts, Terms, accumulate, scan};
use hedgerow::kernel::search::CutTable;
use hedgerow::kernel::{TILE, Tile};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

fn measure<T>(criterion: &mut Criterion, name: &str, elements: usize, mut work: impl FnMut() -> T) {
    let mut group = criterion.benchmark_group(hedgerow::instruction_set());
    group.throughput(Throughput::Elements(elements as u64)).bench_function(name, |bencher| bencher.iter(&mut work));
}

fn histograms(criterion: &mut Criterion) {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
    let words: Vec<Word> = (0..4 * PASS).map(|_| rng.random()).collect();
    let pairs: Vec<Pair> = (0..PASS).map(|_| [rng.random_range(-1.0..1.0), 0.25]).collect();
    let (rows, scale) = ((0..PASS as u32).collect::<Vec<_>>(), Scale { gradient: 1e3, hessian: 1e3, count_bits: 32 });
    let (panel, copies) = (Panel { words: &words, stride: 4, pairs: &pairs, scale }, &mut Copies::default());
    let mut blocks = vec![[Bin::default(); 256]; 4];
    measure(criterion, "histogram updates", 4 * LANES * PASS, || {
        fill_first(&mut blocks[0], LANES, 3, &panel, &rows, copies);
        (0..3).for_each(|later| fill_later(&mut blocks[later + 1], LANES, later, copies, Ahead::default()));
    });

    let (mut bins, mut candidates) = ([Bin::default(); 256], vec![Lefts::default(); 255]);
    let total = fill_first(&mut bins, LANES, 0, &panel, &rows, copies);
    accumulate(&mut bins, total, None, &mut candidates, None);
    let terms = Terms { total, count_bits: scale.count_bits, min_rows: 20, l1: 0.0, l2: scale.hessian, bounds: None };
    measure(criterion, "candidates scanned", LANES * 255, || scan(black_box(&candidates), &terms, &Interest::ALL));
}

fn rows(criterion: &mut Criterion) {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
    let cuts = CutTable::new(&(0..254).map(f64::from).collect::<Vec<_>>());
    let (values, mut bins): (Tile, _) = (std::array::from_fn(|_| rng.random_range(0.0..255.0)), [0; TILE]);
    measure(criterion, "values binned", TILE, || cuts.bin(black_box(&values), black_box(&mut bins)));

    let columns: Vec<Tile<u8>> = (0..64).map(|_| rng.random()).collect();
    let (mut left, mut right) = ([u64::MAX; TILE], [0; TILE]);
    measure(criterion, "rows partitioned", 64 * TILE, || {
        split_bitmap(&mut left, &mut right, columns.as_flattened(), &Rule::Above(99))
    });

    for leaves in [31, 255] {
        let split = |index| Split {
            leaf: rng.random_range(0..=index),
            feature: rng.random_range(0..28),
            rule: Rule::Above(rng.random()),
        };
        let (splits, mut scores) = ((0..leaves - 1).map(split).collect::<Vec<_>>(), [0.0; TILE]);
        measure(criterion, &format!("rows through {leaves} leaves"), TILE, || {
            replay(black_box(&splits), |_, split| &columns[split.feature as usize])
                .add_values(&values, black_box(&mut scores));
        });
    }
}

criterion_group!(kernels, histograms, rows);
criterion_main!(kernels);
