//! The filters.

use crate::param::AnyParam;

pub struct Filter {
    pub name: &'static str,
    pub about: &'static str,
    pub details: &'static str,
    pub params: &'static [&'static dyn AnyParam],
    pub examples: &'static [&'static str],
    pub open_options: bool,
}

pub static ALL: &[&Filter] = &[&Filter {
    name: "null",
    about: "Leaves the frames unchanged.",
    details: "",
    params: &[],
    examples: &["null"],
    open_options: false,
}];
