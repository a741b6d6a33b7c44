//! Reads a whole file for training: into memory or, under a memory limit, a batch at a time into a temporary file.

use std::path::Path;

use anyhow::Result;
use hedgerow::{Model, Params};

use super::Train;
use crate::read::{Data, Opened, Options, Request, Source};

/// Each thread that reads takes up to an eighth of this.
const BYTES_A_READER: usize = 400_000_000;

impl Train {
    pub(super) fn open_in_order(&self, path: &Path) -> Result<Opened> {
        let options = self.problem.options();
        let Some(limit) = self.problem.params().memory_limit else {
            return Source::open(path, options).map(Opened::Whole);
        };
        Opened::open(
            path,
            Options { threads: options.threads.min(limit.0.div_ceil(BYTES_A_READER)), ..options },
            true,
            None,
        )
    }

    /// The training file, its rows, how they were read, and the parameters with columns called by their names.
    pub(super) fn load(&self, opened: Opened, earlier: Option<&Model>) -> Result<(Source, Data, Request, Params)> {
        let plan = |source: &Source| {
            let (mut request, params) = self.problem.request(source, self.problem.roles(source)?)?;
            earlier.map_or(Ok(()), |model| source.follow(model, &mut request))?;
            anyhow::Ok((request, params))
        };
        let mut stream = match opened {
            Opened::Whole(source) => {
                let (request, params) = plan(&source)?;
                return source.read(&request).map(|data| (source, data, request, params));
            }
            Opened::Stream(stream) => stream,
        };
        let (request, params) = plan(&stream.header()?)?;
        let data = stream.attempt(|stream| {
            // A column that is blank in the sample is left to the batches that have values.
            let sample = stream.peek()?.read(&request)?;
            let settled = request.settled(&sample, |column| column.known_kind().is_some());
            drop(sample);
            stream.spool(&settled, &params)
        })?;
        Ok((stream.into_source(), data, request, params))
    }

    /// Another file, whose columns' kinds are known.
    pub(super) fn load_more(&self, path: &Path, request: &Request) -> Result<(Source, Data)> {
        match self.open_in_order(path)? {
            Opened::Whole(source) => source.read(request).map(|data| (source, data)),
            Opened::Stream(mut stream) => {
                let data = stream.attempt(|stream| stream.spool(request, self.problem.params()))?;
                Ok((stream.into_source(), data))
            }
        }
    }
}
