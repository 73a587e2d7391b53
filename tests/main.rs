//! Tests through the command and the element, as users meet them.

mod docs;
mod filters;
mod filters_command;
mod support;
