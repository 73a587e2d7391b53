//! Host memory for frames, of the kind that a device reads and writes fastest.

mod pages;
mod region;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, Weak};

use anyhow::Result;

pub(super) use self::region::Region;
use super::Device;
use crate::sync::lock;

/// Memory for one frame, zeroed when it is made. It keeps its device's context alive.
pub struct Block(pub(super) Arc<Region>);

/// A device's blocks by their address, which is how a frame in one is recognised.
#[derive(Default)]
pub(super) struct Registry {
    regions: Mutex<BTreeMap<usize, Weak<Region>>>,
    pinned_bytes: AtomicUsize,
}

impl Device {
    pub fn block(&self, size: usize) -> Result<Block> {
        let region = Arc::new(Region::new(self, size)?);
        lock(&self.shared.blocks.regions).insert(region.addresses().start, Arc::downgrade(&region));
        Ok(Block(region))
    }

    /// The block that holds all of these addresses.
    pub(super) fn region_holding(&self, addresses: &Range<usize>) -> Option<Arc<Region>> {
        let nearest =
            lock(&self.shared.blocks.regions).range(..=addresses.start).next_back()?.1.clone();
        nearest.upgrade().filter(|region| addresses.end <= region.addresses().end)
    }
}

impl AsRef<[u8]> for Block {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the device writes to a block only while the executor owns it.
        unsafe { &*self.0.bytes() }
    }
}

impl AsMut<[u8]> for Block {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: the device reads a block only while the executor holds a frame that borrows it.
        unsafe { &mut *self.0.bytes() }
    }
}
