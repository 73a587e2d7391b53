//! Typed options and expressions: parse, check, print.
