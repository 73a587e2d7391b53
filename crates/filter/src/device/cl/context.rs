//! A context of one device.

use anyhow::Result;
use opencl3::context;
use opencl3::device::Device;

use super::call::call;
use super::owned::Owned;

pub struct Context(pub(super) Owned<context::Context>);

impl Context {
    pub fn new(device: Device) -> Result<Self> {
        call("clCreateContext", || context::Context::from_device(&device)).map(Owned::new).map(Self)
    }
}
