//! The frames that a benchmark sends.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::error::usage;
use crate::format::PixelFormat;

/// The number of frames that are sent in rotation, so that the input does not stay in a cache.
pub const INPUT_FRAMES: usize = 8;

/// The contents of the [`INPUT_FRAMES`] input frames.
pub struct InputFrames(Vec<Vec<u8>>);

impl InputFrames {
    pub fn noise(format: PixelFormat, size: usize) -> Self {
        let mut frames = vec![vec![0; size]; INPUT_FRAMES];
        frames
            .iter_mut()
            .enumerate()
            .for_each(|(seed, bytes)| fill_with_noise(bytes, format, seed));
        Self(frames)
    }

    /// Reads the first frames, of `size` bytes each, from a raw video file. They are repeated if
    /// the file has too few.
    pub fn read(path: &Path, size: usize) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take((INPUT_FRAMES * size) as u64).read_to_end(&mut bytes))
            .map_err(|error| usage(format!("cannot read {}: {error}", path.display())))?;
        ensure!(
            !bytes.is_empty() && bytes.len().is_multiple_of(size),
            "{} does not hold whole frames of {size} bytes. Check --size and --format",
            path.display()
        );
        Ok(Self(bytes.chunks(size).cycle().take(INPUT_FRAMES).map(<[u8]>::to_vec).collect()))
    }

    pub fn get(&self, index: usize) -> &[u8] {
        &self.0[index]
    }
}

/// Fills a frame with random samples that are valid for its format.
fn fill_with_noise(bytes: &mut [u8], format: PixelFormat, seed: usize) {
    fastrand::Rng::with_seed(seed as u64).fill(bytes);
    if format.bytes_per_sample() == 2 {
        let mask = ((format.peak() << format.shift) as u16).to_le_bytes();
        for sample in bytes.as_chunks_mut::<2>().0 {
            *sample = [sample[0] & mask[0], sample[1] & mask[1]];
        }
    }
}
