//! Checks on the declarations of the real filters.

use std::collections::HashSet;

use crate::chain::Chain;
use crate::chain::lacking::ADVICE;
use crate::chain::quoting::is_key_char;
use crate::filters::ALL;

#[test]
fn filter_names_are_distinct_and_not_among_those_we_lack() {
    let lacking = ADVICE.iter().flat_map(|(names, _)| names.split(' '));
    let mut seen = HashSet::new();
    for name in ALL.iter().map(|filter| filter.name).chain(lacking) {
        assert!(seen.insert(name), "{name} is listed twice");
    }
}

#[test]
fn every_chain_in_the_advice_is_valid() {
    let quoted = ADVICE.iter().flat_map(|(_, advice)| advice.split('`').skip(1).step_by(2));
    for chain in quoted.filter(|it| !it.starts_with(['-', '[']) && !it.starts_with("clstream")) {
        Chain::parse(&chain.replace("STEP", "2")).unwrap_or_else(|error| panic!("{error}"));
    }
}

#[test]
fn option_names_are_distinct_and_can_be_typed() {
    for filter in ALL.iter() {
        let mut seen = HashSet::from(["enable"]);
        for name in filter.params.iter().flat_map(|param| param.names()) {
            assert!(seen.insert(name), "{}: {name} is declared twice", filter.name);
            assert!(name.chars().all(is_key_char), "{}: {name}", filter.name);
        }
    }
}

#[test]
fn every_default_is_allowed() {
    for filter in ALL.iter() {
        for param in filter.params.iter().filter(|param| !param.default_text().is_empty()) {
            let refusal = param.parse(&param.default_text()).err();
            assert_eq!(refusal, None, "{}: {}", filter.name, param.name());
        }
    }
}

#[test]
fn every_filter_has_examples_that_use_it_and_print_back() {
    for filter in ALL.iter() {
        assert!(!filter.examples.is_empty(), "{} has no example", filter.name);
        for example in filter.examples {
            let chain = Chain::parse(example).unwrap_or_else(|error| panic!("{error}"));
            assert!(chain.links.iter().any(|link| link.filter.name == filter.name), "{example}");
            assert_eq!(Chain::parse(&chain.to_string()).unwrap().links, chain.links);
        }
    }
}
