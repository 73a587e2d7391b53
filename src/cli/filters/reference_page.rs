//! Generates docs/filters.md from the declarations, and fails when the page is stale.

use std::fs;

use super::{alphabetical, meaning};
use crate::filters::Filter;
use crate::param::AnyParam;

const INTRODUCTION: &str = "\
<!-- Generated from crates/filter/src/filters/. To refresh: UPDATE_DOCS=1 cargo test reference_page -->

# Filters

[Chains](chains.md) explains how to join filters and write their values. Options are listed in
positional order. Any filter that keeps the frame's size and format also takes `enable=`.
`clstream filters NAME` prints the same facts in a terminal.

| Filter | What it does |
|---|---|
";

fn page() -> String {
    let filters = alphabetical();
    let entry = |filter: &&Filter| row(&[format!("[{0}](#{0})", filter.name), filter.about.into()]);
    let index: String = filters.iter().map(entry).collect();
    let sections: String = filters.into_iter().map(section).collect();
    format!("{INTRODUCTION}{index}{sections}")
}

fn section(filter: &Filter) -> String {
    let mut text = format!("\n## {}\n\n{}\n", filter.name, filter.about);
    if !filter.details.is_empty() {
        text += &format!("\n{}\n", filter.details.trim());
    }
    if !filter.params.is_empty() {
        text += "\n| Option | Meaning | Allowed | Default |\n|---|---|---|---|\n";
        text.extend(filter.params.iter().map(|&param| option(param)));
    }
    if !filter.examples.is_empty() {
        text += &format!("\n```text\n{}\n```\n", filter.examples.join("\n"));
    }
    text
}

fn option(param: &dyn AnyParam) -> String {
    let code = |text: String| if text.is_empty() { text } else { format!("`{text}`") };
    let names = code(param.names().join("`, `"));
    row(&[names, meaning(param), param.allowed(), code(param.default_text())])
}

fn row(cells: &[String]) -> String {
    let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', r"\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

#[test]
fn is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/filters.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, page()).unwrap();
    }
    assert!(
        fs::read_to_string(path).is_ok_and(|saved| saved == page()),
        "docs/filters.md is stale: run `UPDATE_DOCS=1 cargo test reference_page`"
    );
}
