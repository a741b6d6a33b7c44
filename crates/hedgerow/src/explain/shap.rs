//! Exact SHAP values and interactions of a sum of trees, by the table's own columns.

use std::ops::Range;

use crate::features::Encoder;
use crate::kernel::buffer::zeros;
use crate::kernel::route::split_bitmap;
use crate::kernel::shapley::{BATCH, Lanes, Ledger, Path};
use crate::model::Combination;
use crate::table::{Rows, Table};
use crate::threads::{Team, ranges};
use crate::tree::Outline;
use crate::{Error, Model, Predictions, Predictor, Result};

/// Explaining a row's leaf costs about as much as replaying this many splits.
const WORK_A_LEAF: usize = 128;

impl Model {
    /// Each raw score when no column is known: where [`shap_values`](Self::shap_values) start from.
    pub fn expected_values(&self) -> Result<Vec<f64>> {
        let mut expected = vec![0.0; self.baseline().len()];
        for (model, scale) in self.addends()? {
            let mut sums = model.baseline().to_vec();
            for (tree, outline) in model.trees().zip(model.outlines(&Team::new(1, None))?) {
                for (sum, values) in sums[tree.first_output..].iter_mut().zip(tree.values.chunks(tree.leaves())) {
                    *sum += outline.mean(values);
                }
            }
            expected.iter_mut().zip(sums).for_each(|(expected, sum)| *expected += scale * sum);
        }
        Ok(expected)
    }

    /// For each row, column of the schema and raw score, in that order: what the column adds to the score.
    ///
    /// These are exact path-dependent SHAP values. With the expected value and any offset, they add up to the score.
    pub fn shap_values(&self, table: &Table) -> Result<Predictions> {
        self.predictor().shap_values(table)
    }

    fn outlines(&self, team: &Team) -> Result<&[Outline]> {
        if let Some(outlines) = self.outlines.get() {
            return Ok(outlines);
        }
        let outlines = team.map(self.trees(), |tree| Outline::new(tree, |feature| self.features()[feature].column))?;
        Ok(self.outlines.get_or_init(|| outlines))
    }

    /// The models whose baselines and trees add up to the raw score, each with its factor.
    fn addends(&self) -> Result<Vec<(&Self, f64)>> {
        let scale = |Self { parts, .. }: &Self| match &parts.combination {
            _ if parts.members.as_trees().is_none() => Err("its members are not all trees"),
            Combination::Sum => Ok(1.0),
            Combination::Mean(weights) => Ok(weights.iter().sum::<f64>().recip()),
            Combination::Median(_) => Err("it takes the median of its trees, and not their sum"),
        };
        let all = self.parts.bases.iter().map(|base| &base.0).chain([self]);
        let refusal = |reason| Error::Unsupported(format!("the model has no SHAP values: {reason}"));
        all.map(|model| Ok((model, scale(model).map_err(refusal)?))).collect()
    }
}

impl Predictor<'_> {
    /// See [`Model::shap_values`].
    pub fn shap_values(&self, table: &Table) -> Result<Predictions> {
        self.explain(table, false)
    }

    /// For each row, column, other column and raw score: half of what the two add together, beyond what they add alone.
    ///
    /// The matrix is symmetric, and each of its rows adds up to that column's SHAP value.
    pub fn shap_interactions(&self, table: &Table) -> Result<Predictions> {
        self.explain(table, true)
    }

    fn explain(&self, table: &Table, by_pair: bool) -> Result<Predictions> {
        let (model, addends, rows) = (self.model, self.model.addends()?, Rows::all(table.rows()));
        let (columns, outputs) = (model.schema().fields().len(), model.baseline().len());
        let leaves: usize = addends.iter().flat_map(|(model, _)| model.trees()).map(|tree| tree.values.len()).sum();
        let team = self.team_for(rows.len(), BATCH, WORK_A_LEAF * leaves + columns);
        let addends: Vec<_> =
            addends.into_iter().map(|addend| Addend::new(addend, table, &team)).collect::<Result<_>>()?;

        let strides = if by_pair { [columns * outputs, outputs] } else { [outputs, 0] };
        let width = columns * strides[0];
        let mut values = zeros(rows.len(), width)?;
        team.try_map(ranges(rows.len(), BATCH).zip(values.chunks_mut(BATCH * width)), |(batch, out), _| {
            let runs = batch.len().div_ceil(8);
            let mut cells: Vec<Lanes> = zeros(runs, width)?;
            for addend in &addends {
                let ledger = Ledger { cells: &mut cells, runs, strides };
                addend.explain(&rows, batch.clone(), ledger, &team)?;
            }
            for (row, out) in out.chunks_mut(width).enumerate() {
                out.iter_mut()
                    .zip(cells[row / 8..].iter().step_by(runs))
                    .for_each(|(out, lanes)| *out = lanes[row % 8]);
                if by_pair {
                    share_out(out, columns, outputs);
                }
            }
            Ok(())
        })?;
        Ok(Predictions { values, width })
    }
}

/// Evens out each pair's two cells, and takes them out of the two columns' own.
fn share_out(cells: &mut [f64], columns: usize, outputs: usize) {
    for output in 0..outputs {
        let cell = |first: usize, second: usize| (first * columns + second) * outputs + output;
        for (a, b) in (0..columns).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let half = f64::midpoint(cells[cell(a, b)], cells[cell(b, a)]);
            (cells[cell(a, b)], cells[cell(b, a)]) = (half, half);
            cells[cell(a, a)] -= half;
            cells[cell(b, b)] -= half;
        }
    }
}

/// One model's trees, matched to a table.
struct Addend<'a> {
    model: &'a Model,
    scale: f64,
    encoders: Vec<Encoder<'a>>,
    outlines: &'a [Outline],
}

impl<'a> Addend<'a> {
    fn new((model, scale): (&'a Model, f64), table: &'a Table, team: &Team) -> Result<Self> {
        Ok(Self { model, scale, encoders: model.encoders(table, team)?, outlines: model.outlines(team)? })
    }

    fn explain(&self, rows: &Rows, batch: Range<usize>, ledger: Ledger, team: &Team) -> Result<()> {
        let mut bins = vec![[0; BATCH]; self.model.features().len()];
        Encoder::encode_all(&self.encoders, rows, batch, bins.as_flattened_mut(), BATCH);
        let (mut path, mut right, mut scaled) = (Path::default(), Vec::new(), Vec::new());
        for (tree, Outline { edges, rule }) in self.model.trees().zip(self.outlines) {
            team.check()?;
            right.resize(tree.splits.len(), 0);
            for (split, right) in tree.splits.iter().zip(right.chunks_mut(1)) {
                split_bitmap(&mut [u64::MAX], right, &bins[split.feature as usize], &split.rule);
            }
            for (values, output) in tree.values.chunks(tree.leaves()).zip(tree.first_output..) {
                scaled.clear();
                scaled.extend(values.iter().map(|value| value * self.scale));
                let ledger = &mut Ledger { cells: &mut ledger.cells[output * ledger.runs..], ..ledger };
                path.explain(edges, rule, &right, &scaled, ledger);
            }
        }
        Ok(())
    }
}
