//! Every OpenCL call.
