//! Exact SHAP values and interactions of a sum of trees and linear terms, by the table's own columns.
//!
//! The *players* are the columns, and the pairs of them that derived features read. A pair's credit goes half to each.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::features::{Encoder, Feature};
use crate::kernel::buffer::zeros;
use crate::kernel::math::add_multiple;
use crate::kernel::rows::split_bitmap;
use crate::kernel::shapley::{BATCH, Lanes, Ledger, Path};
use crate::linear::{Bound, Design};
use crate::model::{Addend, Collapsed};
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
        for Addend { model, scale, linear } in self.explainable()? {
            let mut sums = model.baseline().to_vec();
            if let Some(Collapsed { means, weights, .. }) = &linear {
                weights
                    .iter()
                    .zip([&1.0].into_iter().chain(*means))
                    .for_each(|(weights, &mean)| add_multiple(&mut sums, mean, weights));
            }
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
    /// The derived features of two columns count as one more column, whose value the two then share equally.
    pub fn shap_values(&self, table: &Table) -> Result<Predictions> {
        self.predictor().shap_values(table)
    }

    fn outlines(&self, team: &Team) -> Result<&[Outline]> {
        if let Some(outlines) = self.outlines.get() {
            return Ok(outlines);
        }
        let (pairs, columns) = (self.pairs(), self.schema().fields().len());
        let player = |feature: &Feature| match pair_of(feature) {
            Some(pair) => columns + pairs.partition_point(|other| *other < pair),
            None => feature.column,
        };
        let players: Vec<usize> = self.features().iter().map(player).collect();
        let outlines = team.map(self.trees(), |tree| Outline::new(tree, |feature| players[feature]))?;
        Ok(self.outlines.get_or_init(|| outlines))
    }

    /// The players after the columns, in ascending order.
    fn pairs(&self) -> Vec<[usize; 2]> {
        BTreeSet::from_iter(self.features().iter().filter_map(pair_of)).into_iter().collect()
    }

    fn explainable(&self) -> Result<Vec<Addend<'_>>> {
        let refusal = |reason| Error::Unsupported(format!("the model has no SHAP values: {reason}"));
        let addends = self.addends().map_err(refusal)?;
        match addends.iter().flat_map(|addend| &addend.linear).all(|linear| linear.means.len() == linear.terms.len()) {
            true => Ok(addends),
            false => Err(refusal("its file is from before format 4, and lacks its columns' means; train it again")),
        }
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
        let (model, addends, rows) = (self.model, self.model.explainable()?, Rows::all(table.rows()));
        let (columns, outputs) = (model.schema().fields().len(), model.baseline().len());
        let leaves: usize = addends.iter().flat_map(|addend| addend.model.trees()).map(|tree| tree.values.len()).sum();
        let team = self.team_for(rows.len(), BATCH, WORK_A_LEAF * (leaves + columns));
        let explainers: Vec<_> =
            addends.iter().map(|addend| Explainer::new(addend, table, &team)).collect::<Result<_>>()?;

        let width = columns * outputs * if by_pair { columns } else { 1 };
        let mut values = zeros(rows.len(), width)?;
        team.try_map(ranges(rows.len(), BATCH).zip(values.chunks_mut(BATCH * width)), |(batch, out), _| {
            // A fresh page that is read before it is written faults twice, and the second time interrupts every thread.
            out.fill(0.0);
            for explainer in &explainers {
                let (runs, players) = (batch.len().div_ceil(8), columns + explainer.pairs.len());
                let strides = if by_pair { [players * outputs, outputs] } else { [outputs, 0] };
                let (mut cells, mut run, mut own) =
                    (zeros::<Lanes>(runs, players * strides[0])?, Vec::new(), Vec::new());
                explainer.explain(&rows, batch.clone(), Ledger { cells: &mut cells, runs, strides }, &team)?;
                for (row, out) in out.chunks_mut(width).enumerate() {
                    if row % 8 == 0 {
                        run.clear();
                        run.extend(cells[row / 8..].iter().copied().step_by(runs));
                    }
                    own.clear();
                    own.extend(run.iter().map(|lanes| lanes[row % 8]));
                    if by_pair {
                        share_out(&mut own, players, outputs);
                        explainer.pass_on(&mut own, players * outputs);
                    }
                    let lines = own.chunks_mut(players * outputs).zip(out.chunks_mut(columns * outputs));
                    lines.for_each(|(own, out)| add_multiple(out, 1.0, explainer.pass_on(own, outputs)));
                    if by_pair && players > columns {
                        mirror(out, columns, outputs);
                    }
                }
            }
            Ok(())
        })?;
        Ok(Predictions { values, width })
    }
}

fn pair_of(feature: &Feature) -> Option<[usize; 2]> {
    feature.other().map(|other| [other.min(feature.column), other.max(feature.column)])
}

/// Makes each pair's two cells the same, where rounding has set them apart.
fn mirror(cells: &mut [f64], columns: usize, outputs: usize) {
    for (a, b) in (0..columns).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let from = (a * columns + b) * outputs;
        cells.copy_within(from..from + outputs, (b * columns + a) * outputs);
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

/// An addend, matched to a table.
struct Explainer<'a> {
    addend: &'a Addend<'a>,
    encoders: Vec<Encoder<'a>>,
    outlines: &'a [Outline],
    pairs: Vec<[usize; 2]>,
    terms: Option<Bound<'a>>,
}

impl<'a> Explainer<'a> {
    fn new(addend @ Addend { model, .. }: &'a Addend, table: &'a Table, team: &Team) -> Result<Self> {
        let terms = model.basis(team)?.map(|basis| basis.bind(model.schema(), table, team)).transpose()?;
        let (encoders, outlines) = (model.encoders(table, team)?, model.outlines(team)?);
        Ok(Self { addend, encoders, outlines, pairs: model.pairs(), terms })
    }

    /// Given so many cells for each player, passes each pair's on to its columns, and returns the columns' cells.
    fn pass_on<'c>(&self, cells: &'c mut [f64], each: usize) -> &'c [f64] {
        let (of_columns, of_pairs) = cells.split_at_mut(cells.len() - self.pairs.len() * each);
        for (pair, cells) in self.pairs.iter().zip(of_pairs.chunks(each)) {
            pair.iter().for_each(|column| add_multiple(&mut of_columns[column * each..][..each], 0.5, cells));
        }
        of_columns
    }

    fn explain(&self, rows: &Rows, batch: Range<usize>, ledger: Ledger, team: &Team) -> Result<()> {
        match self.terms.as_ref().zip(self.addend.linear.as_ref()) {
            Some((bound, linear)) => {
                self.explain_terms(&Design::new(bound, rows, batch, &team.alone())?, linear, ledger);
                Ok(())
            }
            None => self.explain_trees(rows, batch, ledger, team),
        }
    }

    /// A term adds its weight times its distance from its mean.
    fn explain_terms(&self, design: &Design, linear: &Collapsed, Ledger { cells, runs, strides }: Ledger) {
        let cells = cells.as_flattened_mut();
        let mut credit = |rows: Range<usize>, slot: usize, value: f64| {
            let first = linear.terms[slot - 1].column * (strides[0] + strides[1]);
            for (weight, cell) in linear.weights[slot].iter().zip(first..) {
                cells[cell * runs * 8..][rows.clone()]
                    .iter_mut()
                    .for_each(|cell| *cell += self.addend.scale * weight * value);
            }
        };
        linear.means.iter().zip(1..).for_each(|(mean, slot)| credit(0..design.rows(), slot, -mean));
        for row in 0..design.rows() {
            let values = design.dense(row as u32).iter().copied().enumerate().skip(1).chain(design.sparse(row as u32));
            values.for_each(|(slot, value)| credit(row..row + 1, slot, value));
        }
    }

    fn explain_trees(&self, rows: &Rows, batch: Range<usize>, ledger: Ledger, team: &Team) -> Result<()> {
        let Addend { model, scale, .. } = self.addend;
        let mut bins = vec![[0; BATCH]; model.features().len()];
        Encoder::encode_all(&self.encoders, rows, batch, bins.as_flattened_mut(), BATCH);
        let (mut path, mut right, mut scaled) = (Path::default(), Vec::new(), Vec::new());
        for (tree, Outline { edges, rule }) in model.trees().zip(self.outlines) {
            team.check()?;
            right.resize(tree.splits.len(), 0);
            for (split, right) in tree.splits.iter().zip(right.chunks_mut(1)) {
                split_bitmap(&mut [u64::MAX], right, &bins[split.feature as usize], &split.rule);
            }
            for (values, output) in tree.values.chunks(tree.leaves()).zip(tree.first_output..) {
                scaled.clear();
                scaled.extend(values.iter().map(|value| value * scale));
                let ledger = &mut Ledger { cells: &mut ledger.cells[output * ledger.runs..], ..ledger };
                path.explain(edges, rule, &right, &scaled, ledger);
            }
        }
        Ok(())
    }
}
