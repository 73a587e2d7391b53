//! Reads a user's kernel, and puts each file that it includes in place of the `#include`.
//!
//! So a program's text is all that it depends on, and no cache can hide a change. Only the compiler
//! knows which `#if`s hold, so an `#include` that fails becomes an `#error`, which may be skipped.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::lines::{Line, lines};
use crate::assets::{MAX_SOURCE_BYTES, read_text};
use crate::plan::{KernelSource, Placeholders, UserCode};

const MAX_FILES: usize = 256;
const MAX_EXPANDED_BYTES: usize = 16 << 20;

pub struct SourceFile {
    pub path: PathBuf,
    pub text: String,
    /// The same for every path that leads to the file.
    real_path: PathBuf,
    /// The name that the compiler knows it by.
    label: String,
}

#[derive(Default)]
pub struct Source {
    /// The kernel file, and then each file that it includes.
    pub files: Vec<SourceFile>,
    /// Each path at which an included file was found, or was missed.
    pub searched: Vec<PathBuf>,
    /// The guarded files that have been included on the way to this line, in whichever `#if`s hold.
    /// Leaving them out keeps a library of headers from growing exponentially. An `#undef` of a guard
    /// leaves `None`, so that the lengths which the open `#if`s have noted stay true.
    included: Vec<Option<usize>>,
    text: String,
    placeholders: Placeholders,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        let mut source = Self::default();
        source.load(path)?;
        source.expand(&mut vec![0]);
        Ok(source)
    }

    pub fn code(&self) -> UserCode {
        let source = KernelSource::new(&self.files[0].label, &self.text);
        UserCode { source, placeholders: self.placeholders.clone() }
    }

    /// Gives the file's index in `files`.
    fn load(&mut self, path: &Path) -> Result<usize> {
        let real_path = path.canonicalize().unwrap_or(path.into());
        if let Some(index) = self.files.iter().position(|file| file.real_path == real_path) {
            return Ok(index);
        }
        ensure!(self.files.len() < MAX_FILES, "this is over the limit of {MAX_FILES} files");
        let limit =
            if self.files.is_empty() { MAX_SOURCE_BYTES } else { MAX_EXPANDED_BYTES as u64 };
        let (text, label) = (read_text(path, limit)?, self.placeholders.for_file(path));
        // A driver would take it for the end of the program.
        ensure!(!text.contains('\0'), "{} has a NUL byte; save it as UTF-8", path.display());
        self.files.push(SourceFile { path: path.into(), text, real_path, label });
        Ok(self.files.len() - 1)
    }

    /// Appends the last file of `open`, which has those that include it ahead of it.
    fn expand(&mut self, open: &mut Vec<usize>) {
        let index = open[open.len() - 1];
        let (text, label) = (self.files[index].text.clone(), self.files[index].label.clone());
        if !text.contains("include") && !text.contains("once") {
            return self.text += &text;
        }
        let lines = lines(&text);
        let is_once = lines.iter().any(|line| line.directive() == Some(("pragma", "once")));
        if is_once {
            let guard = format!("clstream_included_{index}");
            let _ = writeln!(self.text, "#ifndef {guard}\n#define {guard}\n#line 1 \"{label}\"");
        }
        let is_guarded = has_guard(&lines);
        if is_once || is_guarded {
            self.included.push(Some(index));
        }
        // For each open `#if`, how many files were included before it.
        let (mut has_included, mut branches) = (false, Vec::new());
        for line in &lines {
            let directive = line.directive().unwrap_or_default();
            match directive.0 {
                "if" | "ifdef" | "ifndef" => branches.push(self.included.len()),
                "elif" | "else" | "endif" if branches.len() > usize::from(is_guarded) => {
                    self.included.truncate(branches[branches.len() - 1]);
                    branches.pop_if(|_| directive.0 == "endif");
                }
                "undef" => {
                    let guard = format!("ifndef {}", directive.1);
                    for entry in &mut self.included {
                        entry.take_if(|it| self.files[*it].text.contains(&guard));
                    }
                }
                _ => {}
            }
            let is_included = match directive {
                ("include", argument) => self.include(argument, open),
                _ => false,
            };
            has_included |= is_included;
            let is_replaced = is_included || directive == ("pragma", "once");
            let _ = writeln!(self.text, "{}", if is_replaced { "" } else { line.raw });
            // A branch that is skipped takes its `#line`s with it, and leaves the count too high.
            if is_replaced || (has_included && matches!(directive.0, "elif" | "else" | "endif")) {
                let _ = writeln!(self.text, "#line {} \"{label}\"", line.next_number());
            }
        }
        if is_once {
            self.text += "\n#endif\n";
        }
    }

    /// Returns false for what is left to the compiler: a macro, or a `<header>` that may be its own.
    fn include(&mut self, argument: &str, open: &mut Vec<usize>) -> bool {
        let between = |start, end| Some(argument.strip_prefix(start)?.split_once(end)?.0);
        let Some(name) = between('"', '"').or_else(|| between('<', '>')) else { return false };
        let beside = beside(&self.files[open[open.len() - 1]].path, name);
        // The working folder is where drivers look, so kernels may rely on it.
        let found = [&beside, Path::new(name)].into_iter().find(|path| path.is_file());
        for path in found.into_iter().chain([&*beside]) {
            if !self.searched.iter().any(|known| known == path) {
                self.searched.push(path.into());
            }
        }
        if found.is_none() && argument.starts_with('<') {
            return false;
        }
        let found = found.with_context(|| format!("there is no file {}", beside.display()));
        match found.and_then(|path| self.admit(path, open)) {
            Ok(index) if self.included.contains(&Some(index)) => {}
            Ok(index) => {
                let _ = writeln!(self.text, "#line 1 \"{}\"", self.files[index].label);
                open.push(index);
                self.expand(open);
                open.pop();
                self.text += "\n";
            }
            Err(error) => {
                let message = self.placeholders.for_text(format!("cannot include: {error:#}"));
                let _ = writeln!(self.text, "#error {message}");
            }
        }
        true
    }

    /// A file may come a second time within itself, where a guard makes it empty. If that copy
    /// reaches an `#include`, it has no guard.
    fn admit(&mut self, path: &Path, open: &[usize]) -> Result<usize> {
        let (last, outer) = open.split_last().expect("a file is being read");
        if let Some(start) = outer.iter().position(|index| index == last) {
            let name = |&index: &usize| self.files[index].path.display().to_string();
            let cycle = Vec::from_iter(open[start..].iter().map(name)).join(" includes ");
            anyhow::bail!("the files make a cycle, which `#pragma once` would end: {cycle}");
        }
        ensure!(
            self.text.len() < MAX_EXPANDED_BYTES,
            "with what it includes, the kernel is over the limit of {} MiB",
            MAX_EXPANDED_BYTES >> 20
        );
        self.load(path)
    }
}

/// Whether all of a file is inside `#ifndef NAME`, `#define NAME` and the matching `#endif`.
fn has_guard(lines: &[Line]) -> bool {
    let code = lines.iter().filter(|line| !line.tokens().is_empty());
    let directives = Vec::from_iter(code.map(|line| line.directive().unwrap_or_default()));
    let [("ifndef", name), ("define", defined), ref body @ .., ("endif", _)] = directives[..]
    else {
        return false;
    };
    let depth = body.iter().try_fold(0usize, |depth, &(directive, _)| match directive {
        "if" | "ifdef" | "ifndef" => Some(depth + 1),
        "elif" | "else" => (depth > 0).then_some(depth),
        "endif" => depth.checked_sub(1),
        _ => Some(depth),
    });
    depth == Some(0) && defined.split_whitespace().next() == Some(name)
}

/// The path of a file that `file` names.
pub fn beside(file: &Path, name: &str) -> PathBuf {
    file.parent().unwrap_or(file).join(name)
}
