//! `clstream filters`: the list of filters, or one filter's options and examples.

#[cfg(test)]
mod reference_page;

use std::process::ExitCode;

use anyhow::Result;

use super::console::print;
use crate::chain::find_filter;
use crate::error::usage;
use crate::filters::{ALL, Filter};
use crate::param::AnyParam;

const WIDTH: usize = 80;

#[derive(clap::Args)]
pub struct FiltersArgs {
    /// The filter to describe; without it, every filter is listed
    name: Option<String>,
}

pub fn run(arguments: FiltersArgs) -> Result<ExitCode> {
    let text = match arguments.name {
        Some(name) => describe(find_filter(&name, &ALL).map_err(usage)?),
        None => list(),
    };
    print(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn alphabetical() -> Vec<&'static Filter> {
    let mut filters = ALL.to_vec();
    filters.sort_by_key(|filter| filter.name);
    filters
}

fn list() -> String {
    let column = ALL.iter().map(|filter| filter.name.len() + 2).max().unwrap_or(0);
    let row = |filter: &Filter| paragraph(&format!("{:column$}", filter.name), filter.about);
    let rows: String = alphabetical().into_iter().map(row).collect();
    rows + "\n`clstream filters NAME` shows one filter's options and examples.\n"
}

fn describe(filter: &Filter) -> String {
    let options: String = filter.params.iter().map(|&param| describe_option(param)).collect();
    let examples: String = filter.examples.iter().map(|example| format!("  {example}\n")).collect();
    let sections = [
        ("", paragraph(&format!("{}: ", filter.name), filter.about)),
        ("", paragraph("", filter.details.trim())),
        ("Options, in positional order:\n", options),
        ("Examples:\n", examples),
    ];
    let sections = sections.into_iter().filter(|(_, body)| !body.trim().is_empty());
    sections.map(|(heading, body)| format!("{heading}{body}")).collect::<Vec<_>>().join("\n")
}

fn describe_option(param: &dyn AnyParam) -> String {
    let fact = |label, text: String| (!text.is_empty()).then(|| format!("{label}: {text}."));
    let lines = [
        Some(meaning(param)),
        fact("Allowed", param.allowed()),
        fact("Default", param.default_text()),
    ];
    let lines: String = lines.iter().flatten().map(|line| paragraph("      ", line)).collect();
    format!("  {}\n{lines}", param.names().join(", "))
}

fn meaning(param: &dyn AnyParam) -> String {
    let help = param.help().trim_end_matches('.');
    if param.is_supported() { format!("{help}.") } else { format!("Not supported: {help}.") }
}

/// Wraps `text` after the prefix `lead`, and indents the later lines by the prefix's width.
fn paragraph(lead: &str, text: &str) -> String {
    let indent = " ".repeat(lead.len());
    let layout = textwrap::Options::new(WIDTH).initial_indent(lead).subsequent_indent(&indent);
    textwrap::fill(text, layout.break_words(false)) + "\n"
}
