//! A file sink empties its file as it starts. These checks come first, so that a run that cannot
//! work costs no file.

use std::path::{Path, PathBuf};

use anyhow::Result;
use gst::glib;
use gst::prelude::*;

use super::blueprint::Blueprint;
use super::letters::{Fault, Variables, plain};
use super::syntax::{Item, Kind};
use super::{Description, check, values};
use crate::chain::Chain;
use crate::error::usage;
use crate::job::identity::is_same;

/// Refuses a missing input, an output that is one of the inputs, and two outputs to one file.
pub fn check(
    pipeline: &gst::Pipeline,
    blueprint: &Blueprint,
    source: &Description,
) -> Result<(), Fault> {
    let fault = |element: &gst::Element, reason| Fault { line: blueprint.line_of(element), reason };
    let (mut inputs, mut outputs) = (Vec::from_iter(source.file.clone()), Vec::new());
    for element in pipeline.iterate_recurse().into_iter().flatten() {
        let (read, written) = files_of(&element);
        for input in &read {
            let unreadable = |error| format!("cannot read {}: {error}", input.display());
            input.metadata().map_err(|error| fault(&element, unreadable(error)))?;
        }
        inputs.extend(read);
        outputs.extend(written.into_iter().map(|output| (output, element.clone())));
    }
    for (index, (output, writer)) in outputs.iter().enumerate() {
        let inputs = inputs.iter().map(|input| (input, "also an input"));
        let earlier = outputs[..index].iter().map(|(other, _)| (other, "written twice"));
        if let Some((path, clash)) = inputs.chain(earlier).find(|(path, _)| is_same(path, output)) {
            let reason = format!("{} is {clash}; write to another file", path.display());
            return Err(fault(writer, reason));
        }
    }
    Ok(())
}

/// The report is written before there is a pipeline to ask, so any value may be one of its files.
/// In a description that does not parse, any word may.
pub fn check_report(report: &Path, source: &Description, variables: &Variables) -> Result<()> {
    let mut paths: Vec<PathBuf> = match check::items(&source.text, variables) {
        Ok(items) => items.iter().flat_map(paths_in).collect(),
        Err(_) => {
            let words = source.text.split(|it: char| it.is_whitespace() || "=\"'}".contains(it));
            let words = words.map(|word| word.split_once(":-").map_or(word, |(_, value)| value));
            words.map(path_in).collect()
        }
    };
    paths.extend(variables.values().map(|value| path_in(value)).chain(source.file.clone()));
    match paths.iter().find(|path| is_same(report, path)) {
        Some(path) => Err(usage(format!("the report would overwrite {}", path.display()))),
        None => Ok(()),
    }
}

/// Every path that an item might stand for.
fn paths_in(item: &Item) -> Vec<PathBuf> {
    let uri = (item.kind == Kind::Uri).then_some(&item.text);
    let texts = item.properties.iter().map(|property| &property.value).chain(uri);
    let mut paths: Vec<_> = texts.map(|text| path_in(&plain(text))).collect();
    let chain = item.property("chain").and_then(|chain| values::chain_text(&chain.value).ok());
    let (read, written) = chain_files(chain);
    paths.extend(read.into_iter().chain(written));
    paths
}

fn path_in(text: &str) -> PathBuf {
    uri_path(text).unwrap_or_else(|| text.into())
}

fn uri_path(uri: &str) -> Option<PathBuf> {
    glib::filename_from_uri(uri).ok().map(|(path, _host)| path)
}

/// The files that are read, and those that are written.
type Files = (Vec<PathBuf>, Vec<PathBuf>);

fn files_of(element: &gst::Element) -> Files {
    let text = |key| element.property_value(key).get::<String>().ok();
    let location = || Vec::from_iter(text("location").map(PathBuf::from));
    match element.factory().map(|factory| factory.name()).as_deref() {
        Some("filesrc") => (location(), Vec::new()),
        Some("filesink") => (Vec::new(), location()),
        Some("uridecodebin" | "uridecodebin3" | "urisourcebin") => {
            (Vec::from_iter(text("uri").and_then(|uri| uri_path(&uri))), Vec::new())
        }
        Some(factory) if crate::job::parts::is_filter(factory) => chain_files(text("chain")),
        _ => Files::default(),
    }
}

fn chain_files(text: Option<String>) -> Files {
    let chain = text.and_then(|text| Chain::parse(&text).ok());
    chain.map(|chain| (chain.files(), chain.written_files())).unwrap_or_default()
}
