//! Filters that remove noise and artefacts.

mod bilateral;
mod median;
mod nlmeans;
mod similarity;
mod tdenoise;

use super::Filter;

pub static FILTERS: &[&Filter] = &[
    &bilateral::BILATERAL,
    &median::MEDIAN,
    &nlmeans::NLMEANS,
    &nlmeans::NLMEANS_OPENCL,
    &tdenoise::TDENOISE,
];
