//! Affine maps of colours: a matrix or a gain, plus an offset.

use std::array::from_fn;

/// Each row gives one component of the result: three gains, then an offset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine(pub [[f64; 4]; 3]);

impl Affine {
    pub const IDENTITY: Self = Self::diagonal([1.0; 3]);

    pub const fn diagonal([a, b, c]: [f64; 3]) -> Self {
        Self([[a, 0.0, 0.0, 0.0], [0.0, b, 0.0, 0.0], [0.0, 0.0, c, 0.0]])
    }

    pub fn linear(rows: [[f64; 3]; 3]) -> Self {
        Self(rows.map(|[a, b, c]| [a, b, c, 0.0]))
    }

    pub fn apply(&self, pixel: [f64; 3]) -> [f64; 3] {
        self.0.map(|row| row[0] * pixel[0] + row[1] * pixel[1] + row[2] * pixel[2] + row[3])
    }

    /// This map, followed by `next`.
    pub fn then(&self, next: &Self) -> Self {
        Self(next.0.map(|row| {
            let mut joined: [f64; 4] = from_fn(|j| (0..3).map(|i| row[i] * self.0[i][j]).sum());
            joined[3] += row[3];
            joined
        }))
    }

    pub fn inverse(&self) -> Self {
        let at = |i: usize, j: usize| self.0[i % 3][j % 3];
        let cofactor =
            |i, j| at(i + 1, j + 1) * at(i + 2, j + 2) - at(i + 1, j + 2) * at(i + 2, j + 1);
        let determinant: f64 = (0..3).map(|j| at(0, j) * cofactor(0, j)).sum();
        let mut inverse = Self::linear(from_fn(|i| from_fn(|j| cofactor(j, i) / determinant)));
        let offsets = inverse.apply(self.0.map(|row| -row[3]));
        inverse.0.iter_mut().zip(offsets).for_each(|(row, offset)| row[3] = offset);
        inverse
    }

    /// Packs the map as the `float16` that `mapped` in colour.cl takes.
    pub fn argument(&self) -> [f32; 16] {
        from_fn(|index| self.0.get(index / 4).map_or(0.0, |row| row[index % 4] as f32))
    }
}

/// `value * gain + offset`, for one component.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GainOffset {
    pub gain: f64,
    pub offset: f64,
}

impl GainOffset {
    pub const IDENTITY: Self = Self { gain: 1.0, offset: 0.0 };

    pub fn apply(self, value: f64) -> f64 {
        value * self.gain + self.offset
    }

    /// Returns the map from `self.apply(v)` to `other.apply(v)`, such as from one range's code
    /// values to another's.
    pub fn onto(self, other: Self) -> Self {
        let gain = other.gain / self.gain;
        Self { gain, offset: other.offset - self.offset * gain }
    }

    /// Packs the gain and the offset as a kernel's `float2`.
    pub fn argument(self) -> [f32; 2] {
        [self.gain as f32, self.offset as f32]
    }
}

impl From<[GainOffset; 3]> for Affine {
    fn from(lines: [GainOffset; 3]) -> Self {
        Self(from_fn(|index| {
            let mut row = [0.0, 0.0, 0.0, lines[index].offset];
            row[index] = lines[index].gain;
            row
        }))
    }
}
