//! Typed options and expressions: parse, check, print.
//!
//! A filter declares each option once, as a `const` [`Param`]. Parsing, errors, help and the
//! reference page all come from that declaration, and the filter reads the value from its [`Args`].

mod args;
mod colour;
mod declaration;
mod expr;
mod kept;
#[cfg(test)]
mod tests;
mod values;

pub use args::{Args, Rejection, reject};
pub use colour::parse as parse_colour;
pub use declaration::{AnyParam, FileUse, Form, Param};
pub use expr::Expr;
pub use kept::Kept;
pub use values::{duration as parse_duration, flag as parse_flag, number};
