//! Filters that remove noise and artefacts.

mod bilateral;
mod deband;
mod hqdn3d;
mod median;
mod nlmeans;
mod similarity;
mod tdenoise;

use super::Filter;

pub static FILTERS: &[&Filter] = &[
    &bilateral::BILATERAL,
    &deband::DEBAND,
    &hqdn3d::HQDN3D,
    &median::MEDIAN,
    &nlmeans::NLMEANS,
    &nlmeans::NLMEANS_OPENCL,
    &tdenoise::TDENOISE,
];
