//! The files that filters' reports go to, as JSON lines.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::device::Report;
use crate::plan::{Action, Plan};

/// A file is emptied when a plan first names it, and stays open for the plans that follow.
#[derive(Default)]
pub struct ReportFiles(HashMap<PathBuf, File>);

impl ReportFiles {
    pub fn open_for(&mut self, plan: &Plan) -> Result<()> {
        for step in plan.steps() {
            if let Action::ReadBack(read_back) = &step.action
                && let Some(path) = &read_back.file
                && !self.0.contains_key(path)
            {
                let file = create(path)
                    .with_context(|| format!("{}: cannot write {}", step.owner, path.display()))?;
                self.0.insert(path.clone(), file);
            }
        }
        Ok(())
    }

    /// Writes whole lines at once, so that a reader who follows the file never sees half of one.
    pub fn write(&mut self, reports: &[Report]) -> Result<()> {
        for report in reports {
            if let Some(path) = &report.file
                && let Some(file) = self.0.get_mut(path)
            {
                let line = serde_json::to_string(&report.fields)? + "\n";
                file.write_all(line.as_bytes())
                    .with_context(|| format!("{}: cannot write {}", report.name, path.display()))?;
            }
        }
        Ok(())
    }
}

/// Overwrites only a file of earlier reports, since a mistyped option could name the input video.
fn create(path: &Path) -> Result<File> {
    const MAX_LINE_BYTES: u64 = 1 << 16;
    let mut line = Vec::new();
    if path.is_file() {
        BufReader::new(File::open(path)?.take(MAX_LINE_BYTES)).read_until(b'\n', &mut line)?;
    }
    let is_report = |fields: serde_json::Value| fields.get("pts").is_some();
    ensure!(
        line.is_empty() || serde_json::from_slice(&line).is_ok_and(is_report),
        "it holds something other than reports: use another name"
    );
    Ok(File::create(path)?)
}
