//! The frames that a benchmark sends.

use crate::format::PixelFormat;

/// So many frames take turns, so that no cache holds the input.
pub const ROTATION: usize = 8;

/// Fills a frame with random samples that are valid for its format.
pub fn fill_with_noise(bytes: &mut [u8], format: PixelFormat, seed: usize) {
    fastrand::Rng::with_seed(seed as u64).fill(bytes);
    if format.bytes_per_sample() == 2 {
        let mask = ((format.peak() << format.shift) as u16).to_le_bytes();
        for sample in bytes.as_chunks_mut::<2>().0 {
            *sample = [sample[0] & mask[0], sample[1] & mask[1]];
        }
    }
}
