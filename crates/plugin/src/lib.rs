//! `libclstream.so`. It links only `clstream-filter`, so it loads without FFmpeg's libraries.

// This exports the entry points that `gst::plugin_define!` makes there.
use clstream_filter as _;
