//! The value of `--input-color`.

use std::str::FromStr;

use anyhow::{Context, Result, bail};
use gst_video::{
    VideoColorMatrix as Matrix, VideoColorPrimaries as Primaries, VideoColorRange as Range,
    VideoColorimetry, VideoTransferFunction as Transfer,
};

use crate::error::did_you_mean;

/// The colour tags that `--input-color` overrides.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ColourTags {
    range: Option<Range>,
    matrix: Option<Matrix>,
    primaries: Option<Primaries>,
    transfer: Option<Transfer>,
}

const RANGES: &[(&str, Range)] = &[
    ("limited", Range::Range16_235),
    ("tv", Range::Range16_235),
    ("full", Range::Range0_255),
    ("pc", Range::Range0_255),
];
const MATRICES: &[(&str, Matrix)] = &[
    ("bt601", Matrix::Bt601),
    ("smpte170m", Matrix::Bt601),
    ("bt470bg", Matrix::Bt601),
    ("bt709", Matrix::Bt709),
    ("bt2020", Matrix::Bt2020),
    ("bt2020nc", Matrix::Bt2020),
    ("smpte240m", Matrix::Smpte240m),
];
const PRIMARIES: &[(&str, Primaries)] = &[
    ("bt601", Primaries::Smpte170m),
    ("smpte170m", Primaries::Smpte170m),
    ("bt470bg", Primaries::Bt470bg),
    ("bt709", Primaries::Bt709),
    ("bt2020", Primaries::Bt2020),
    ("p3", Primaries::Smpteeg432),
    ("smpte432", Primaries::Smpteeg432),
];
const TRANSFERS: &[(&str, Transfer)] = &[
    ("bt601", Transfer::Bt601),
    ("smpte170m", Transfer::Bt601),
    ("bt709", Transfer::Bt709),
    ("bt2020", Transfer::Bt202010),
    ("srgb", Transfer::Srgb),
    ("pq", Transfer::Smpte2084),
    ("smpte2084", Transfer::Smpte2084),
    ("hlg", Transfer::AribStdB67),
    ("arib-std-b67", Transfer::AribStdB67),
];

impl ColourTags {
    pub fn applied_to(self, tagged: VideoColorimetry) -> VideoColorimetry {
        // RGB has no matrix to be wrong about.
        let matrix = self.matrix.filter(|_| tagged.matrix() != Matrix::Rgb);
        VideoColorimetry::new(
            self.range.unwrap_or(tagged.range()),
            matrix.unwrap_or(tagged.matrix()),
            self.transfer.unwrap_or(tagged.transfer()),
            self.primaries.unwrap_or(tagged.primaries()),
        )
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        match key {
            "range" => self.range = Some(one_of(RANGES, value)?),
            "matrix" => self.matrix = Some(one_of(MATRICES, value)?),
            "primaries" => self.primaries = Some(one_of(PRIMARIES, value)?),
            "transfer" => self.transfer = Some(one_of(TRANSFERS, value)?),
            _ => bail!("the keys are range, matrix, primaries and transfer, not `{key}`"),
        }
        Ok(())
    }

    /// A bare name sets every tag that it could stand for.
    fn set_by_name(&mut self, name: &str) -> Result<()> {
        let range = find(RANGES, name);
        let (matrix, primaries) = (find(MATRICES, name), find(PRIMARIES, name));
        let transfer = find(TRANSFERS, name);
        if (Self { range, matrix, primaries, transfer }) == Self::default() {
            let common = ["limited", "full", "bt601", "bt709", "bt2020", "srgb", "pq", "hlg"];
            let hint = did_you_mean(name, common);
            bail!("`{name}` is not KEY=VALUE or one of {}.{hint}", common.join(", "));
        }
        self.range = range.or(self.range);
        self.matrix = matrix.or(self.matrix);
        self.primaries = primaries.or(self.primaries);
        self.transfer = transfer.or(self.transfer);
        Ok(())
    }
}

impl FromStr for ColourTags {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut tags = Self::default();
        for item in text.to_lowercase().split([',', ':']).map(str::trim) {
            match item.split_once('=') {
                Some((key, value)) => tags.set(key, value)?,
                None => tags.set_by_name(item)?,
            }
        }
        Ok(tags)
    }
}

fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(known, _)| *known == name).map(|&(_, value)| value)
}

fn one_of<T: Copy>(table: &[(&str, T)], name: &str) -> Result<T> {
    find(table, name).with_context(|| {
        let names: Vec<_> = table.iter().map(|&(known, _)| known).collect();
        format!("`{name}` is not one of {}", names.join(", "))
    })
}
