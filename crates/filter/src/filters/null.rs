//! Filters that do nothing, so that a pasted FFmpeg chain runs unchanged.

use super::Filter;
use crate::param::Param;

pub static FILTERS: &[&Filter] = &[&COPY, &FIFO, &HWDOWNLOAD, &HWUPLOAD, &NULL];

const DERIVE_DEVICE: Param<String> =
    Param::text("derive_device", "Has no effect; `--device` chooses the device", "");

const EXTRA_HW_FRAMES: Param<i64> = Param::int(
    "extra_hw_frames",
    "Has no effect; `--depth` sets the frames on the device",
    -1,
    -1..=i32::MAX as i64,
);

pub static NULL: Filter = Filter {
    name: "null",
    about: "Leaves the frames unchanged.",
    examples: &["null"],
    ..Filter::PLAIN
};

pub static COPY: Filter = Filter {
    name: "copy",
    about: "Does nothing: no filter changes a frame that another reads.",
    examples: &["copy"],
    ..Filter::PLAIN
};

pub static FIFO: Filter = Filter {
    name: "fifo",
    about: "Does nothing: frames wait by themselves where a graph needs that.",
    examples: &["fifo"],
    ..Filter::PLAIN
};

pub static HWUPLOAD: Filter = Filter {
    name: "hwupload",
    about: "Does nothing: a chain uploads each frame once, by itself.",
    params: &[&DERIVE_DEVICE, &EXTRA_HW_FRAMES],
    examples: &["hwupload,erosion_opencl,hwdownload"],
    ..Filter::PLAIN
};

pub static HWDOWNLOAD: Filter = Filter {
    name: "hwdownload",
    about: "Does nothing: a chain downloads each frame once, by itself.",
    examples: &["hwupload,erosion_opencl,hwdownload"],
    ..Filter::PLAIN
};
