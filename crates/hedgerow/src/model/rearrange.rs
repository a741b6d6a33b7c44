//! Gives a model the columns of another that is built on it, so that one row or table serves both.

use super::{Members, Parts};
use crate::Result;
use crate::features::{Feature, Formula};
use crate::table::{Field, Schema};

impl Parts {
    /// The same model, on a schema that has all its columns.
    pub fn rearranged(mut self, schema: &Schema) -> Result<Self> {
        let (places, mut fields) = (self.schema.locate_in(schema)?, schema.fields().to_vec());
        for (field, &place) in self.schema.fields().iter().zip(&places) {
            fields[place] = Field { name: fields[place].name.take(), ..field.clone() };
        }
        match &mut self.members {
            Members::Trees { features, rounds } => {
                let mut numbered: Vec<_> = features.drain(..).enumerate().collect();
                for (_, Feature { column, formula, .. }) in &mut numbered {
                    let other = formula.as_mut().and_then(Formula::other_mut);
                    other.into_iter().chain([column]).for_each(|column| *column = places[*column]);
                }
                numbered.sort_by_key(|(_, feature)| feature.column);
                let mut new_numbers = vec![0; numbered.len()];
                for (old, feature) in numbered {
                    new_numbers[old] = features.len() as u32;
                    features.push(feature);
                }
                let splits = rounds.iter_mut().flatten().flat_map(|tree| &mut tree.splits);
                splits.for_each(|split| split.feature = new_numbers[split.feature as usize]);
            }
            Members::Linear { terms, spreads, .. } => {
                terms.iter_mut().for_each(|term| term.column = places[term.column]);
                let old = std::mem::replace(spreads, vec![0.0; fields.len()]);
                old.into_iter().zip(&places).for_each(|(spread, &place)| spreads[place] = spread);
            }
            Members::Custom { .. } => {}
        }
        Ok(Self { schema: Schema::new(fields), ..self })
    }
}
