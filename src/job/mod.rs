//! Pipelines for `run` and `launch`.
