//! Which of a file's columns are to be read, and as what.

use hedgerow::table::Kind;
use hedgerow::{Column, ColumnNames, Dataset, Table};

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
    pub table: Table<'static>,
    pub targets: Vec<Column<'static>>,
    /// In the order of [`Roles::singles`].
    singles: [Option<Column<'static>>; 5],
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
        Ok(Data {
            table,
            targets,
            singles: self.roles.singles().map(|(name, _)| name.as_ref().and_then(|_| columns.next())),
        })
    }

    /// A request that reads more rows as the same kinds that these turned out to be. Those need no groups or times.
    pub fn alike(&self, data: &Data) -> Self {
        let mut alike =
            Self { features: self.features.clone(), roles: Roles { groups: None, time: None, ..self.roles.clone() } };
        let readings = alike.features.iter_mut().chain(&mut alike.roles.targets).map(|(_, reading)| reading);
        for (reading, column) in readings.zip(data.table.columns().iter().chain(&data.targets)) {
            *reading = if column.kind() == Kind::Category { Reading::text([]) } else { Reading::As(column.kind()) };
        }
        alike
    }
}

impl Data {
    pub fn dataset(&self) -> Dataset<'_> {
        let [weights, queries, groups, times, _] = self.singles.each_ref().map(Option::as_ref);
        Dataset { table: &self.table, targets: &self.targets, weights, queries, groups, times }
    }

    pub fn folds(&self) -> Option<&Column<'_>> {
        self.singles[4].as_ref()
    }
}
