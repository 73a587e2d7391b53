//! Conversions of linear light between sets of primaries.

use std::array::from_fn;

use anyhow::{Result, bail};

use super::Affine;
use crate::format::Primaries;

/// How one white point is taken to another: by gains on the cone responses of a model, or not at all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Adaptation {
    Bradford,
    VonKries,
    None,
}

pub fn conversion(from: Primaries, to: Primaries, adaptation: Adaptation) -> Result<Affine> {
    let (from, to) = (to_xyz(from)?, to_xyz(to)?);
    if from == to {
        return Ok(Affine::IDENTITY);
    }
    let cones = Affine::linear(match adaptation {
        Adaptation::Bradford => {
            [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
        }
        Adaptation::VonKries => {
            [[0.40024, 0.7076, -0.08081], [-0.2263, 1.16532, 0.0457], [0.0, 0.0, 0.91822]]
        }
        Adaptation::None => return Ok(from.then(&to.inverse())),
    });
    let (from, to) = (from.then(&cones), to.then(&cones));
    let (old_white, new_white) = (from.apply([1.0; 3]), to.apply([1.0; 3]));
    let gains = Affine::diagonal(from_fn(|cone| new_white[cone] / old_white[cone]));
    Ok(from.then(&gains).then(&to.inverse()))
}

/// The chromaticities are those of ITU-T H.273, for red, green, blue and white.
fn to_xyz(primaries: Primaries) -> Result<Affine> {
    let (x, y) = match primaries {
        Primaries::Bt709 => ([0.64, 0.30, 0.15, 0.3127], [0.33, 0.60, 0.06, 0.329]),
        Primaries::Bt2020 => ([0.708, 0.17, 0.131, 0.3127], [0.292, 0.797, 0.046, 0.329]),
        Primaries::DisplayP3 => ([0.68, 0.265, 0.15, 0.3127], [0.32, 0.69, 0.06, 0.329]),
        Primaries::Other(4) => ([0.67, 0.21, 0.14, 0.31], [0.33, 0.71, 0.08, 0.316]),
        Primaries::Other(5) => ([0.64, 0.29, 0.15, 0.3127], [0.33, 0.60, 0.06, 0.329]),
        Primaries::Other(6 | 7) => ([0.63, 0.31, 0.155, 0.3127], [0.34, 0.595, 0.07, 0.329]),
        Primaries::Other(8) => ([0.681, 0.243, 0.145, 0.31], [0.319, 0.692, 0.049, 0.316]),
        Primaries::Other(11) => ([0.68, 0.265, 0.15, 0.314], [0.32, 0.69, 0.06, 0.351]),
        Primaries::Other(22) => ([0.63, 0.295, 0.155, 0.3127], [0.34, 0.605, 0.077, 0.329]),
        Primaries::Other(code) => bail!(
            "the primaries with H.273's number {code} cannot be converted; if that tag is wrong, \
             correct it with `setparams`"
        ),
    };
    let rows = [x, y, from_fn(|index| 1.0 - x[index] - y[index])];
    let colours = Affine::linear(rows.map(|[red, green, blue, _]| [red, green, blue]));
    let amounts = colours.inverse().apply(rows.map(|row| row[3] / y[3]));
    Ok(Affine::diagonal(amounts).then(&colours))
}
