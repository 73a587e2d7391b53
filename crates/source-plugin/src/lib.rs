//! `libclsource.so`. It is a file of its own because it reads HTTP with FFmpeg's libraries, which
//! `libclstream.so` must load without.

// This exports the entry points that `gst::plugin_define!` makes there.
use clstream as _;
