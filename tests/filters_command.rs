//! `clstream filters`.

use crate::support::{Run, clstream, ffmpeg};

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
    assert!(clstream().args(["filters", "libplacebo"]).message(2).contains("Use `scale`"));
}

#[test]
fn each_of_ffmpegs_video_filters_exists_or_has_advice() {
    let list = String::from_utf8(ffmpeg().arg("-filters").succeeds().stdout).unwrap();
    let rows = list.lines().map(|row| Vec::from_iter(row.split_whitespace()));
    let rows = Vec::from_iter(rows.filter(|row| row.len() > 3 && row[2].ends_with("V->V")));
    assert!(rows.len() > 100, "{list}");
    let known = Vec::from_iter(clstream_filter::filters::ALL.iter().copied());
    let refusals =
        rows.iter().filter_map(|row| clstream_filter::chain::find_filter(row[1], &known).err());
    let unadvised = Vec::from_iter(refusals.filter(|message| message.contains("lists them all")));
    assert!(unadvised.is_empty(), "{unadvised:#?}");
}
