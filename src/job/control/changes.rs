//! Changing the chains of a pipeline's `clfilter`s, for a request or for a saved file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use gst::prelude::*;

use super::message::{Change, Request};
use super::rehearsal::Rehearsals;
use super::saves::Saves;
use crate::chain::{Chain, read_filter_file};
use crate::device::has_hung;
use crate::element::{change_chain, running_chain};
use crate::job::Observer;
use crate::job::monitor::chain_of;

pub struct Changes {
    observer: Arc<dyn Observer>,
    saves: Saves,
    rehearsals: Rehearsals,
    filter_file: Option<PathBuf>,
    /// The filter file's chain if that was refused. Mending a file that it reads tries it again.
    refused: Option<String>,
}

impl Changes {
    pub fn new(filter_file: Option<PathBuf>, observer: Arc<dyn Observer>) -> Self {
        let mut saves = Saves::default();
        saves.note(filter_file.as_slice());
        Self { observer, saves, rehearsals: Rehearsals::default(), filter_file, refused: None }
    }

    /// Changes every filter that the request means, or none. It may return a warning.
    pub fn carry_out(
        &mut self,
        request: &Request,
        filters: &[gst::Element],
    ) -> Result<Option<String>> {
        let filters = chosen(filters, request.element.as_deref())?;
        let changes = match (&request.change, filters) {
            (Change::Chain(text), [only]) => vec![(only, Chain::parse(text)?)],
            (Change::Chain(_), _) => bail!("choose a clfilter with --element: {}", names(filters)),
            (Change::Options { instance, options }, _) => with_options(filters, instance, options)?,
        };
        let before: Vec<_> = changes.iter().map(|(filter, _)| running_chain(filter)).collect();
        for (done, (filter, chain)) in changes.iter().enumerate() {
            if let Err(error) = self.change(filter, chain) {
                for ((filter, _), old) in changes[..done].iter().zip(&before) {
                    self.change(filter, old)
                        .with_context(|| format!("cannot undo after: {error}"))?;
                }
                return Err(error);
            }
        }
        for (filter, _) in &changes {
            self.observer.info(&format!("{} now runs `{}`.", filter.name(), chain_of(filter)));
        }
        self.refused = None;
        // An unset variable in a script gives an empty chain, and the old one may have hidden something.
        let is_empty = |chain: &Chain| chain.links.is_empty();
        let emptied =
            changes.iter().zip(&before).find(|((_, new), old)| is_empty(new) && !is_empty(old));
        let warning = emptied.map(|(_, old)| {
            format!(
                "the empty chain has removed every filter, so nothing is masked or blurred now. \
                 The chain was `{}`; `null` removes them with no warning",
                old.text()
            )
        });
        Ok(warning.inspect(|warning| self.observer.warning(warning)))
    }

    /// Takes up each save of the filter file, or of a file that a chain reads.
    pub fn follow_saves(&mut self, filters: &[gst::Element]) {
        let chains = filters.iter().map(chain_of).chain(self.refused.clone());
        let files = chains.flat_map(|text| files_of(&text)).chain(self.filter_file.clone());
        let saved = self.saves.among(&files.collect::<Vec<_>>());
        if saved.is_empty() {
            return;
        }
        let saved_in = |text: &str| files_of(text).into_iter().find(|file| saved.contains(file));
        if let (Some(path), [filter]) = (self.filter_file.clone(), filters)
            && (saved.contains(&path) || self.refused.as_deref().and_then(saved_in).is_some())
            && self.reread_filter_file(&path, filter)
        {
            return;
        }
        for filter in filters {
            let text = chain_of(filter);
            if let Some(path) = saved_in(&text) {
                let outcome = Chain::parse(&text).and_then(|chain| self.change(filter, &chain));
                self.tell(&path, outcome);
            }
        }
    }

    /// Tells whether the chain has changed.
    fn reread_filter_file(&mut self, path: &Path, filter: &gst::Element) -> bool {
        let text = read_filter_file(path);
        if !self.saves.is_unchanged(path) {
            return false;
        }
        self.refused = text.as_ref().ok().cloned();
        let outcome = text.and_then(|text| {
            ensure!(!text.trim().is_empty(), "it has no filter; write `null` to run with none");
            self.change(filter, &Chain::parse(&text)?)
        });
        let is_changed = outcome.is_ok();
        self.refused.take_if(|_| is_changed);
        self.tell(path, outcome);
        is_changed
    }

    fn change(&mut self, filter: &gst::Element, chain: &Chain) -> Result<()> {
        // Before the files are read, or a save while they are compiled would be missed.
        self.saves.note(&chain.watched_files());
        self.rehearsals.check(filter, chain, &*self.observer)?;
        let outcome = change_chain(filter, chain.clone());
        if has_hung() { outcome.context("the job cannot go on") } else { outcome }
    }

    fn tell(&self, path: &Path, outcome: Result<()>) {
        let path = path.display();
        match outcome {
            Ok(()) => self.observer.info(&format!("Reloaded {path}.")),
            Err(error) if has_hung() => {
                self.observer.warning(&format!("{path} was being loaded, and {error:#}"));
            }
            Err(error) => self
                .observer
                .warning(&format!("{path} is refused, and the old chain runs on: {error:#}")),
        }
    }
}

pub fn chosen<'a>(filters: &'a [gst::Element], name: Option<&str>) -> Result<&'a [gst::Element]> {
    ensure!(!filters.is_empty(), "the pipeline has no clfilter");
    let Some(name) = name else { return Ok(filters) };
    let filter = filters.iter().find(|filter| filter.name() == name);
    let missing = || format!("no clfilter is named `{name}`; there is {}", names(filters));
    filter.map(std::slice::from_ref).with_context(missing)
}

pub fn names(filters: &[gst::Element]) -> String {
    let mut names: Vec<_> = filters.iter().map(|filter| format!("`{}`", filter.name())).collect();
    names.sort();
    names.join(", ")
}

/// The new chain of each filter that has the instance.
fn with_options<'a>(
    filters: &'a [gst::Element],
    instance: &str,
    options: &[String],
) -> Result<Vec<(&'a gst::Element, Chain)>> {
    let (mut changes, mut all) = (Vec::new(), Chain::default());
    for filter in filters {
        let chain = running_chain(filter);
        if chain.links.iter().any(|link| link.matches_instance(instance)) {
            changes.push((filter, chain.edited(instance, options)?));
        }
        all.links.extend(chain.links);
    }
    if changes.is_empty() { Err(all.no_such_instance(instance)) } else { Ok(changes) }
}

fn files_of(chain: &str) -> Vec<PathBuf> {
    Chain::parse(chain).map(|chain| chain.watched_files()).unwrap_or_default()
}
