//! Still images: overlays, masks and maps.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader};

use crate::format::MAX_SIDE;

/// Reads a PNG, JPEG, PGM or PPM file, whatever its extension, and applies its Exif orientation.
/// The result keeps the file's depth and channels.
pub fn read_image(path: &Path) -> Result<DynamicImage> {
    decode(path).with_context(|| format!("cannot read the image {}", path.display()))
}

fn decode(path: &Path) -> Result<DynamicImage> {
    let mut reader = ImageReader::open(path)?.with_guessed_format()?;
    reader.no_limits();
    let mut decoder = match reader.into_decoder() {
        Err(ImageError::Unsupported(_)) => bail!("it must be a PNG, JPEG, PGM or PPM file"),
        other => other?,
    };
    let (width, height) = decoder.dimensions();
    ensure!(
        [width, height].iter().all(|&side| (1..=MAX_SIDE).contains(&(side as usize))),
        "{width}x{height} is outside the limit of 1 to {MAX_SIDE} pixels a side"
    );
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder).context("it is damaged or cut short")?;
    image.apply_orientation(orientation);
    Ok(image)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, contents: &[u8]) -> Result<DynamicImage> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join(name), contents)?;
        read_image(&folder.path().join(name))
    }

    #[test]
    fn sixteen_bits_survive_under_any_name() {
        let image = read("map.png", b"P5 2 1 65535 \x01\x02\xff\xfe").unwrap();
        assert_eq!(image.as_luma16().unwrap().as_raw(), &[0x0102, 0xfffe]);
    }

    #[test]
    fn errors_name_the_file_and_the_cause() {
        let cases: [(&str, &[u8], &str); 4] = [
            ("notes.txt", b"hello", "must be a PNG, JPEG, PGM or PPM"),
            ("logo.gif", b"GIF89a", "must be a PNG, JPEG, PGM or PPM"),
            ("short.pgm", b"P5 2 2 255 abc", "cut short"),
            ("huge.pgm", b"P5 16385 9 255 ", "16385x9 is outside the limit"),
        ];
        for (name, contents, cause) in cases {
            let message = format!("{:#}", read(name, contents).unwrap_err());
            assert!(message.contains(name) && message.contains(cause), "{message}");
        }
    }
}
