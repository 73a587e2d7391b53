//! Filters that do nothing, so that a pasted FFmpeg chain runs unchanged.

use super::Filter;
use crate::param::Param;

const DERIVE_DEVICE: Param<String> =
    Param::text("derive_device", "Has no effect; `--device` chooses the device", "");

pub static NULL: Filter = Filter {
    name: "null",
    about: "Leaves the frames unchanged.",
    examples: &["null"],
    ..Filter::PLAIN
};

pub static HWUPLOAD: Filter = Filter {
    name: "hwupload",
    about: "Does nothing: a chain uploads each frame once, by itself.",
    params: &[&DERIVE_DEVICE],
    examples: &["hwupload,erosion_opencl,hwdownload"],
    ..Filter::PLAIN
};

pub static HWDOWNLOAD: Filter = Filter {
    name: "hwdownload",
    about: "Does nothing: a chain downloads each frame once, by itself.",
    examples: &["hwupload,erosion_opencl,hwdownload"],
    ..Filter::PLAIN
};
