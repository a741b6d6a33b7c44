//! Where checkpoints are kept.

use std::path::Path;

use crate::{Model, Result};

/// A place for checkpoints other than this machine's files.
pub trait Vault: Sync {
    /// The model that was last saved under a path, if any was.
    fn load(&self, path: &Path) -> Result<Option<Model>>;

    /// Replaces it, wholly or not at all.
    fn save(&self, path: &Path, model: &Model) -> Result<()>;
}

pub struct Files;

impl Vault for Files {
    fn load(&self, path: &Path) -> Result<Option<Model>> {
        path.exists().then(|| Model::load(path)).transpose()
    }

    fn save(&self, path: &Path, model: &Model) -> Result<()> {
        model.save(path)
    }
}
