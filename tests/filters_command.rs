//! `clstream filters`.

use crate::support::{Run, clstream};

fn filters(name: Option<&str>) -> String {
    String::from_utf8(clstream().arg("filters").args(name).succeeds().stdout).unwrap()
}

#[test]
fn every_listed_filter_is_described_with_examples() {
    let list = filters(None);
    let rows = list.lines().take_while(|line| !line.is_empty());
    let names: Vec<_> =
        rows.filter_map(|row| row.split(' ').next()).filter(|n| !n.is_empty()).collect();
    assert!(names.contains(&"null") && names.is_sorted(), "{list}");
    for name in names {
        let page = filters(Some(name));
        assert!(page.starts_with(name) && page.contains("\nExamples:\n  "), "{page}");
    }
}

#[test]
fn an_unknown_name_is_a_usage_error_with_advice() {
    assert!(clstream().args(["filters", "nul"]).message(2).contains("Did you mean `null`?"));
    assert!(clstream().args(["filters", "zscale"]).message(2).contains("Use `scale`"));
}
