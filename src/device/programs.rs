//! Compiled programs, kept in memory. The drivers keep their own caches on disk.

use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::{Device, cl};
use crate::plan::{Dialect, Program};
use crate::sync::lock;

/// Live changes can ask for any number of programs.
const MAX_KEPT: usize = 128;

/// The most recently used comes last.
#[derive(Default)]
pub(super) struct Cache(Mutex<Vec<Entry>>);

struct Entry {
    program: Program,
    dialect: Dialect,
    /// Locked while it compiles, so that streams that start together compile it once.
    compiled: Arc<Mutex<Option<Arc<cl::Program>>>>,
}

impl Device {
    pub(super) fn compile(&self, program: &Program) -> Result<Arc<cl::Program>> {
        let slot = self.shared.programs.slot(program, self.dialect);
        let mut compiled = lock(&slot);
        if let Some(compiled) = &*compiled {
            return Ok(compiled.clone());
        }
        let built =
            cl::Program::build(self.context(), &program.text(self.dialect), program.is_users)?;
        Ok(compiled.insert(Arc::new(built)).clone())
    }
}

impl Cache {
    fn slot(&self, program: &Program, dialect: Dialect) -> Arc<Mutex<Option<Arc<cl::Program>>>> {
        let mut entries = lock(&self.0);
        let entry =
            match entries.iter().rposition(|it| it.dialect == dialect && it.program == *program) {
                Some(index) => entries.remove(index),
                None => Entry { program: program.clone(), dialect, compiled: Arc::default() },
            };
        if entries.len() == MAX_KEPT {
            entries.remove(0);
        }
        let slot = entry.compiled.clone();
        entries.push(entry);
        slot
    }
}
