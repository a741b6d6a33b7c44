//! Finds the best splits of a batch of nodes in one trip to the card: it partitions, fills and searches them all at once.

use super::CardColumns;
use super::workspace::Workspace;
use crate::Result;
use crate::kernel::cuda::Pointer;
use crate::kernel::cuda::interface::{
    Filling, Found, Gradients, Parting, Partition, Sample, Subject, TILE, WARP, WARP_ROWS,
};
use crate::kernel::gradients::{Cell, Chance, Pair, Scale};
use crate::kernel::random::Key;
use crate::kernel::route::BinSet;
use crate::threads::Team;
use crate::tree::backend::{Brief, Child, Expansion, Splitter};
use crate::tree::categories;
use crate::tree::criterion::{Candidate, Criterion};
use crate::tree::sampling::Draw;

/// With more features than this, drawing the nodes' columns is worth sharing among threads.
const MANY_FEATURES: usize = 128;

/// Where a node's rows start, in one of the two lists.
#[derive(Clone, Copy, Default)]
struct Place {
    list: usize,
    first: usize,
}

/// A node that is to be searched.
struct Question<'a> {
    node: usize,
    total: Cell,
    brief: &'a Brief,
    cells: Pointer<Cell>,
    /// See [`Subject::less`].
    less: Pointer<Cell>,
}

pub struct CudaSplitter<'a> {
    columns: &'a CardColumns,
    gradients: Gradients,
    chance: Option<(Chance, Key)>,
    /// By node.
    places: Vec<Place>,
    workspace: &'a mut Workspace,
    team: &'a Team<'a>,
}

/// The blocks that hold so many warps.
fn blocks(warps: u32) -> usize {
    warps.div_ceil(TILE / WARP) as usize
}

impl<'a> CudaSplitter<'a> {
    pub fn new(
        columns: &'a CardColumns,
        pairs: Pointer<Pair>,
        &Draw { chance, scale, .. }: &Draw,
        workspace: &'a mut Workspace,
        team: &'a Team<'a>,
    ) -> Self {
        workspace.kept.release_all();
        let gradients =
            Gradients { pairs, factors: [scale.gradient, scale.hessian], count_bits: scale.count_bits.into() };
        Self { columns, gradients, chance, places: vec![Place::default()], workspace, team }
    }

    fn rows(&self, node: usize) -> Pointer<u32> {
        let Place { list, first } = self.places[node];
        self.workspace.lists[list].pointer().skip(first)
    }

    /// Puts the rows that are drawn in the root, and returns their total.
    fn sample(&mut self) -> Result<Cell> {
        let (chance, factors, Key(key)) = match self.chance {
            None => (1.0, [0.0; 2], Key(0)),
            Some((Chance::Uniform(chance), key)) => (chance, [0.0; 2], key),
            Some((Chance::ByGradient(factors), key)) => (-1.0, factors, key),
        };
        let (gradients, listed, rows) = (self.gradients, self.rows(0), self.columns.rows as u32);
        let Workspace { queue, total, .. } = self.workspace;
        let kernel = Sample { gradients, listed, total: total.zeroed(1)?, key, rows, chance, factors };
        queue.launch(blocks(rows.div_ceil(WARP_ROWS)), kernel)?;
        Ok(total.read(1)?[0])
    }

    fn partition(&mut self, scale: &Scale, batch: &[Expansion]) -> Result<()> {
        let (mut partings, mut warps) = (Vec::new(), 0);
        for &Expansion { parent, feature, rule, children: [left, right] } in batch {
            let (Place { list, first }, rows) = (self.places[parent], scale.rows(left.total + right.total));
            self.places.resize(self.places.len().max(right.node + 1), Place::default());
            self.places[left.node] = Place { list: 1 - list, first };
            self.places[right.node] = Place { list: 1 - list, first: first + scale.rows(left.total) as usize };
            partings.push(Parting {
                from: self.rows(parent),
                to: [self.rows(left.node), self.rows(right.node)],
                bins: self.columns.of(feature),
                right: bytemuck::cast(rule.right_bins().0),
                dealt: 0,
                rows,
                start: warps,
            });
            warps += rows.div_ceil(WARP_ROWS);
        }
        let kernel = Partition { partings: self.workspace.partings.write(&partings)?, count: batch.len() as u32 };
        self.workspace.queue.launch(blocks(warps), kernel)
    }

    /// Takes a free histogram for a node's rows.
    fn filling(&mut self, node: usize, rows: u32) -> Filling {
        let cells = self.workspace.kept.spare.pop().expect("a batch is no larger than `lookahead` allows");
        Filling { rows: self.rows(node), cells, count: rows.into(), start: 0 }
    }

    /// Searches nodes whose histograms are being filled, and keeps those.
    fn answer(&mut self, criterion: &Criterion, questions: &[Question]) -> Result<Vec<Option<Candidate>>> {
        let features = criterion.grower.plan.len();
        let mut allowed = vec![0; questions.len() * features];
        let team = if features > MANY_FEATURES { self.team } else { &self.team.alone() };
        team.for_each(allowed.chunks_mut(features.max(1)).zip(questions), |(allowed, question)| {
            (0..features).for_each(|feature| allowed[feature] = criterion.allows(question.brief, feature).into())
        })?;
        let subject = |&Question { total, brief, cells, less, .. }: &Question| Subject {
            total,
            cells,
            less,
            bounds: brief.bounds.unwrap_or_default(),
            whole: criterion.score(total, brief.bounds),
            prior: categories::prior(criterion, total),
            is_bounded: brief.bounds.is_some().into(),
        };
        let found = self.workspace.search(criterion, &questions.iter().map(subject).collect::<Vec<_>>(), &allowed)?;
        for &Question { node, total, cells, .. } in questions {
            self.workspace.kept.keep(node, criterion.scale.rows(total) as usize, cells);
        }
        self.workspace.kept.trim();
        Ok(found.iter().zip(questions).map(|(found, question)| candidate(criterion, found, question.total)).collect())
    }
}

fn candidate(criterion: &Criterion, found: &Found, total: Cell) -> Option<Candidate> {
    let &Found { left, missing, sets, score, feature, last_left, missing_right } = found;
    (score > 0.0).then(|| {
        let levels = |of_prefix: bool| BinSet(bytemuck::cast(sets[usize::from(!of_prefix)]));
        let (rule, left) = match criterion.grower.plan[feature as usize].is_categorical() {
            true => categories::rule(criterion, left, total, levels),
            false => criterion.threshold(last_left as u8, missing_right != 0, [left, missing, total]),
        };
        Candidate { score, feature: feature as usize, rule, left }
    })
}

impl Splitter for CudaSplitter<'_> {
    fn root(&mut self, criterion: &Criterion, brief: &Brief) -> Result<(Cell, Option<Candidate>)> {
        let total = self.sample()?;
        if criterion.grower.plan.is_empty() {
            return Ok((total, None));
        }
        let filling = self.filling(0, criterion.scale.rows(total));
        self.workspace.fill(vec![filling], self.gradients)?;
        let question = Question { node: 0, total, brief, cells: filling.cells, less: Pointer::NULL };
        Ok((total, self.answer(criterion, &[question])?.remove(0)))
    }

    fn expand(&mut self, criterion: &Criterion, batch: &[Expansion]) -> Result<Vec<[Option<Candidate>; 2]>> {
        self.partition(&criterion.scale, batch)?;
        let (mut fillings, mut questions, mut asked, mut passing) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (at, expansion) in batch.iter().enumerate() {
            let [small, large] = expansion.by_size(&criterion.scale);
            let (inherited, mut sibling) = (self.workspace.kept.take(expansion.parent), Pointer::NULL);
            for side in [small, large] {
                let Child { node, total, ref search } = expansion.children[side];
                let (cells, less) = match inherited {
                    Some(cells) if side == large => (cells, sibling),
                    None if search.is_none() => continue,
                    _ => {
                        fillings.push(self.filling(node, criterion.scale.rows(total)));
                        sibling = fillings[fillings.len() - 1].cells;
                        (sibling, Pointer::NULL)
                    }
                };
                if let Some(brief) = search {
                    questions.push(Question { node, total, brief, cells, less });
                    asked.push((at, side));
                } else {
                    passing.push(cells);
                }
            }
        }
        self.workspace.fill(fillings, self.gradients)?;
        let mut answers = vec![[None, None]; batch.len()];
        asked
            .into_iter()
            .zip(self.answer(criterion, &questions)?)
            .for_each(|((at, side), best)| answers[at][side] = best);
        self.workspace.kept.spare.extend(passing);
        Ok(answers)
    }

    fn release(&mut self, node: usize) {
        self.workspace.kept.release(node);
    }

    fn lookahead(&self, remaining: usize) -> usize {
        remaining.min(self.workspace.kept.capacity / 2)
    }
}
