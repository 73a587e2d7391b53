//! Tests through the command and the element, as users meet them.

mod bench_command;
mod device;
mod docs;
mod files;
mod filters;
mod filters_command;
mod graphs;
mod launch;
mod live;
mod neural;
mod plugin;
mod soak;
mod support;
