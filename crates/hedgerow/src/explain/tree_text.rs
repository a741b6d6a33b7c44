//! One tree in words.

use std::fmt;

use crate::features::Formula;
use crate::table::{Kind, time};
use crate::{Derived, Error, Model, NodeSplit, Result, Test};

/// A longer list of levels is cut short.
const MOST_LEVELS: usize = 8;

/// A tree's nodes, each before those below it, and "yes" before "no". It displays as an indented outline.
#[derive(Clone, Debug, PartialEq)]
pub struct TreeText(pub Vec<Line>);

/// One node.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// The number of questions above it.
    pub depth: usize,
    /// The answer to the last of them.
    pub is_yes: bool,
    /// Its question or, in a leaf, what it adds to the raw score.
    pub text: String,
    /// The number of training rows that reached it, or 0 if that is not known.
    pub rows: u64,
}

impl Model {
    /// One of the model's trees, counting from 0.
    pub fn tree_text(&self, index: usize) -> Result<TreeText> {
        let absent = || match self.tree_count() {
            0 => Error::Unsupported("the model has no trees".into()),
            count => Error::parameter("tree", format!("must be below {count}, the number of trees")),
        };
        let tree = self.trees().nth(index).ok_or_else(absent)?;
        let by_output: Vec<_> = (0..tree.width()).map(|output| self.tree_nodes(tree, output)).collect();
        let (mut lines, mut waiting) = (Vec::new(), vec![(0, true)]);
        while let Some((at, is_yes)) = waiting.pop() {
            let node = &by_output[0][at];
            let text = match &node.split {
                Some(split) => {
                    let (question, yes) = self.question(split);
                    waiting.extend([(split.children[1 - yes], false), (split.children[yes], true)]);
                    question
                }
                None => Vec::from_iter(by_output.iter().map(|nodes| briefly(nodes[at].value))).join(", "),
            };
            lines.push(Line { depth: node.depth, is_yes, text, rows: node.rows });
        }
        Ok(TreeText(lines))
    }

    /// With the child that "yes" leads to.
    fn question(&self, NodeSplit { column, derived, test, .. }: &NodeSplit) -> (String, usize) {
        let field = &self.schema().fields()[*column];
        let (name, kind) = match derived {
            Some(derived @ Derived { formula: Formula::Until(_), .. }) => (derived.to_string(), field.kind),
            Some(derived) => (derived.to_string(), Kind::Number),
            None => (field.name.clone().unwrap_or_else(|| format!("column {column}")), field.kind),
        };
        let name = name.escape_debug();
        let (condition, has_missing, yes) = match *test {
            Test::Threshold { threshold, .. } if threshold.is_nan() => (None, true, 0),
            Test::Threshold { threshold, missing_left } => {
                let condition = match kind {
                    Kind::Boolean => "is false".into(),
                    Kind::Time => format!("≤ {}", time::format(threshold)),
                    _ => format!("≤ {}", briefly(threshold)),
                };
                (Some(condition), missing_left, 0)
            }
            Test::Levels { ref levels, listed_left } => {
                let mut named: Vec<_> = levels.iter().flatten().map(|level| format!("{level:?}")).collect();
                if let more @ 2.. = named.len().saturating_sub(MOST_LEVELS) {
                    named.splice(MOST_LEVELS.., [format!("{more} more")]);
                }
                let condition = (levels[..] != [None]).then(|| format!("in {{{}}}", named.join(", ")));
                (condition, levels.contains(&None), usize::from(!listed_left))
            }
        };
        let question = match condition {
            Some(condition) => format!("{name} {condition}{}?", if has_missing { " or missing" } else { "" }),
            None => format!("{name} is missing?"),
        };
        (question, yes)
    }
}

/// Seven digits, or all those before the point.
fn briefly(number: f64) -> String {
    let rounded: f64 = if number.abs() < 1e6 { format!("{number:.6e}").parse().unwrap_or(number) } else { number };
    format!("{rounded:?}").trim_end_matches(".0").into()
}

impl fmt::Display for TreeText {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut margins = Vec::new();
        for (at, Line { depth, is_yes, text, rows }) in self.0.iter().enumerate() {
            if at > 0 {
                margins.truncate(depth.saturating_sub(1));
                write!(formatter, "\n{}{}", margins.concat(), if *is_yes { "├─ yes: " } else { "└─ no: " })?;
                margins.push(if *is_yes { "│  " } else { "   " });
            }
            match rows {
                0 => write!(formatter, "{text}")?,
                1 => write!(formatter, "{text} (1 row)")?,
                _ => write!(formatter, "{text} ({rows} rows)")?,
            }
        }
        Ok(())
    }
}
