use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::chain::{fill_blanks, quote};

const AWKWARD_TEXT: &str = r#"([\\'":=,;\[\]@# \n\r\t]|[a-c]|\PC){0,8}"#;

/// Filters with awkward text in each place that takes text. Some are valid.
fn nearly_a_chain() -> impl Strategy<Value = String> {
    let opening = "scale=|scale=w=|hflip@|kernel=g=|metadata=|hflip=enable=|sws_flags=|\\[|";
    let filter = (opening, AWKWARD_TEXT).prop_map(|(opening, text)| opening + &text);
    prop::collection::vec(filter, 1..3).prop_map(|filters| filters.join(","))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn any_text_is_refused_or_prints_as_the_same_chain(text in nearly_a_chain()) {
        match parse(&text) {
            Ok(first) => prop_assert_eq!(chain(&first.to_string()).links, first.links),
            Err(error) => prop_assert!(is_usage(&error)),
        }
    }

    #[test]
    fn quoted_text_is_one_value(text in AWKWARD_TEXT) {
        let quoted = quote(&text);
        let links = chain(&format!("metadata={quoted},metadata={quoted}:value={quoted}")).links;
        let values = [links[0].args.get(&MODE), links[1].args.get(&MODE), links[1].args.get(&VALUE)];
        prop_assert_eq!(values, [text.as_str(); 3]);
    }

    #[test]
    fn a_blank_takes_one_value_in_any_quotes(text in AWKWARD_TEXT) {
        let template = "metadata=\0,metadata='a,\0':value=\\'b:\0\\'";
        let links = chain(&fill_blanks(template, &[text.as_str(); 3]).unwrap()).links;
        let values = [links[0].args.get(&MODE), links[1].args.get(&MODE), links[1].args.get(&VALUE)];
        prop_assert_eq!(values, [text.clone(), format!("a,{text}"), format!("b:{text}")]);
    }
}
