//! Which of a file's columns are to be read, and as what.

use hedgerow::table::Kind;
use hedgerow::{Column, ColumnNames, OwnedDataset, Table};

use super::Reading;

/// The columns that are not there to be learned from.
#[derive(Clone, Default)]
pub struct Roles {
    pub targets: Vec<(String, Reading)>,
    pub offsets: Vec<String>,
    pub weight: Option<String>,
    pub qid: Option<String>,
    pub groups: Option<String>,
    /// It may be learned from as well.
    pub time: Option<String>,
    pub fold: Option<String>,
}

/// What to read from a file.
#[derive(Clone)]
pub struct Request {
    pub features: Vec<(String, Reading)>,
    pub roles: Roles,
}

/// What was read.
pub struct Data {
    pub rows: OwnedDataset<'static>,
    pub folds: Option<Column<'static>>,
}

impl std::ops::Deref for Data {
    type Target = OwnedDataset<'static>;

    fn deref(&self) -> &Self::Target {
        &self.rows
    }
}

impl Roles {
    fn singles(&self) -> [(&Option<String>, Reading); 5] {
        let ids = || Reading::text([]);
        [
            (&self.weight, Reading::As(Kind::Number)),
            (&self.qid, ids()),
            (&self.groups, ids()),
            (&self.time, Reading::Inferred),
            (&self.fold, Reading::Inferred),
        ]
    }

    /// Each column, with how it is read.
    pub fn columns(&self) -> impl Iterator<Item = (&String, Reading)> {
        let targets = self.targets.iter().map(|(name, reading)| (name, reading.clone()));
        let singles = self.singles().into_iter().filter_map(|(name, reading)| Some((name.as_ref()?, reading)));
        targets.chain(self.offsets.iter().map(|name| (name, Reading::As(Kind::Number)))).chain(singles)
    }

    /// What a model is to remember of them.
    pub fn names(&self) -> ColumnNames {
        let targets = self.targets.iter().map(|(name, _)| name.clone()).collect();
        ColumnNames { targets, offsets: self.offsets.clone(), queries: self.qid.clone() }
    }
}

impl Request {
    /// Puts together the features, and then the roles' columns.
    pub(super) fn assemble(&self, mut columns: impl Iterator<Item = Column<'static>>) -> hedgerow::Result<Data> {
        let table = Table::new(self.features.iter().map(|(name, _)| name).zip(&mut columns))?;
        let targets = columns.by_ref().take(self.roles.targets.len()).collect();
        let table = table.with_offsets(columns.by_ref().take(self.roles.offsets.len()))?;
        let [others @ .., folds] = self.roles.singles().map(|(name, _)| name.as_ref().and_then(|_| columns.next()));
        Ok(Data { rows: OwnedDataset { table, targets, others }, folds })
    }

    /// A request that reads more rows as the same kinds that these turned out to be, in the columns that `counts` for.
    pub fn settled(&self, data: &Data, counts: impl Fn(&Column) -> bool) -> Self {
        let mut settled = self.clone();
        let readings = settled.features.iter_mut().chain(&mut settled.roles.targets).map(|(_, reading)| reading);
        for (reading, column) in
            readings.zip(data.table.columns().iter().chain(&data.targets)).filter(|(_, own)| counts(own))
        {
            *reading = match (&*reading, column.kind()) {
                (Reading::Text(_), _) => continue,
                (_, Kind::Category) => Reading::text([]),
                (_, kind) => Reading::Like(kind),
            };
        }
        settled
    }

    /// The same in every column, for rows that need no groups or times.
    pub fn alike(&self, data: &Data) -> Self {
        let Self { features, roles } = self.settled(data, |_| true);
        Self { features, roles: Roles { groups: None, time: None, ..roles } }
    }
}
