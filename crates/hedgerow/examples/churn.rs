//! Trains a classifier on made-up customers, saves it and serves it.
//!
//!     cargo run --release --example churn

use hedgerow::{Column, Dataset, Learner, Method, Model, Params, Table, Task};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

fn main() -> hedgerow::Result<()> {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
    let ages: Vec<u8> = (0..20_000).map(|_| rng.random_range(18..80)).collect();
    let plans: Vec<_> = ages.iter().map(|_| [Some("free"), Some("pro"), None][rng.random_range(0..3)]).collect();
    let risk = |(&age, &plan): (&u8, &Option<&str>)| if plan == Some("free") && age < 35 { 0.7 } else { 0.1 };
    let left: Vec<bool> = ages.iter().zip(&plans).map(risk).map(|risk| rng.random_bool(risk)).collect();

    let table = Table::new([("age", Column::numbers(&ages[..])), ("plan", Column::text(plans))])?;
    let model = Learner::new(Method::Boosting, Task::Classification, Params::default())
        .on_round(|progress| {
            if progress.round % 25 == 0 {
                println!("{progress}");
            }
        })
        .fit(Dataset::new(&table, &Column::booleans(left)))?;
    for (metric, value) in &model.training().validation {
        println!("held-out {metric}: {value:.3}");
    }

    let path = std::env::temp_dir().join("churn.hedgerow");
    model.save(&path)?;
    let customer = Table::new([("plan", Column::text([Some("free")])), ("age", Column::numbers(vec![25]))])?;
    println!(
        "a 25-year-old on the free plan leaves with chance {:.2}",
        Model::load(&path)?.predict(&customer)?.values[1]
    );
    Ok(())
}
