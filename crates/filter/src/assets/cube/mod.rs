//! Colour look-up tables in the .cube format, as Adobe and DaVinci Resolve define it.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::read_text;

const MAX_CUBE_SIDE: usize = 256;
const MAX_CURVE_POINTS: usize = 65536;
/// The file size limit, which allows the largest cube at 64 bytes a line.
const MAX_BYTES: u64 = 1 << 30;

/// Black and white in video range.
const VIDEO_RANGE: (f64, f64) = (64.0 / 1023.0, 940.0 / 1023.0);

/// The tables of a .cube file. There is at least one, and the curves apply before the cube.
#[derive(Clone, Debug, PartialEq)]
pub struct Lut {
    /// The 1D table, which holds a curve for each component.
    pub curves: Option<Table>,
    /// The 3D table. In its points red varies fastest, then green, then blue.
    pub cube: Option<Table>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// The number of points along each axis, at least 2.
    pub side: usize,
    /// The RGB input values at the first point and at the last. The last is always the greater.
    pub domain: [[f64; 3]; 2],
    pub points: Vec<[f32; 3]>,
}

pub fn read_cube(path: &Path) -> Result<Lut> {
    parse(&read_text(path, MAX_BYTES)?)
        .with_context(|| format!("cannot read {} as a .cube file", path.display()))
}

/// Parses text from [`read_text`], which has already turned CR and CRLF line ends into `\n`.
fn parse(text: &str) -> Result<Lut> {
    let mut parser = CubeParser::default();
    for (index, line) in text.lines().enumerate() {
        let content = line.split('#').next().unwrap_or_default().trim();
        if !content.is_empty() {
            parser.line(content).with_context(|| format!("line {}", index + 1))?;
        }
    }
    parser.finish()
}

/// The keywords and points that have been read so far.
#[derive(Default)]
struct CubeParser {
    curves: TableHeader,
    cube: TableHeader,
    domain_min: Option<[f64; 3]>,
    domain_max: Option<[f64; 3]>,
    in_video_range: bool,
    out_video_range: bool,
    points: Vec<[f32; 3]>,
}

/// What the `LUT_1D_*` or the `LUT_3D_*` keywords declare.
#[derive(Clone, Copy, Default)]
struct TableHeader {
    /// The number of points along each axis, or 0 if the file has not declared this table.
    side: usize,
    input_range: Option<[f64; 2]>,
}

impl CubeParser {
    fn line(&mut self, line: &str) -> Result<()> {
        if !line.starts_with(char::is_alphabetic) {
            return self.point(line);
        }
        let (keyword, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match keyword.to_ascii_uppercase().as_str() {
            "TITLE" => {}
            "LUT_1D_SIZE" => self.curves.side = self.size(self.curves, rest, MAX_CURVE_POINTS)?,
            "LUT_3D_SIZE" => self.cube.side = self.size(self.cube, rest, MAX_CUBE_SIDE)?,
            "LUT_1D_INPUT_RANGE" => self.curves.input_range = Some(input_range(rest)?),
            "LUT_3D_INPUT_RANGE" => self.cube.input_range = Some(input_range(rest)?),
            "DOMAIN_MIN" => self.domain_min = Some(numbers(rest)?),
            "DOMAIN_MAX" => self.domain_max = Some(numbers(rest)?),
            "LUT_IN_VIDEO_RANGE" => self.in_video_range = true,
            "LUT_OUT_VIDEO_RANGE" => self.out_video_range = true,
            _ => bail!(
                "{} is not a keyword or a finite number; a comment starts with `#`",
                quoted(keyword)
            ),
        }
        Ok(())
    }

    fn size(&self, header: TableHeader, text: &str, limit: usize) -> Result<usize> {
        ensure!(header.side == 0 && self.points.is_empty(), "a size comes once, before the points");
        let [side] = numbers(text)?;
        ensure!(
            side.fract() == 0.0 && (2.0..=limit as f64).contains(&side),
            "the size {side} is not a whole number from 2 to the limit of {limit} points a side"
        );
        Ok(side as usize)
    }

    fn point(&mut self, line: &str) -> Result<()> {
        let (point, expected) = (numbers(line)?, self.expected());
        ensure!(expected > 0, "LUT_3D_SIZE must come before the points");
        ensure!(
            self.points.len() < expected,
            "there are more than the {expected} points that the size asks for"
        );
        self.points.push(point.map(|value| value as f32));
        Ok(())
    }

    fn expected(&self) -> usize {
        self.curves.side + self.cube.side.pow(3)
    }

    fn finish(mut self) -> Result<Lut> {
        let (found, expected) = (self.points.len(), self.expected());
        ensure!(expected > 0, "it has no LUT_3D_SIZE line");
        ensure!(found == expected, "it is cut short: it has {found} of its {expected} points");
        let domain = [self.domain_min.unwrap_or([0.0; 3]), self.domain_max.unwrap_or([1.0; 3])];
        ensure!(
            (0..3).all(|index| is_valid_range(domain[0][index], domain[1][index])),
            "DOMAIN_MAX must be above DOMAIN_MIN"
        );

        let curve_points = self.points.drain(..self.curves.side).collect();
        let mut domain = Some(domain);
        let tables = [(self.curves, curve_points), (self.cube, self.points)];
        let mut tables = tables.map(|(header, points)| {
            let side = Some(header.side).filter(|&side| side > 0)?;
            let fallback = domain.take().unwrap_or([[0.0; 3], [1.0; 3]]);
            let domain = header.input_range.map_or(fallback, |ends| ends.map(|end| [end; 3]));
            Some(Table { side, domain, points })
        });
        let to_full = |value: f64| (value - VIDEO_RANGE.0) / (VIDEO_RANGE.1 - VIDEO_RANGE.0);
        if let Some(first) = tables.iter_mut().flatten().next().filter(|_| self.in_video_range) {
            first.domain = first.domain.map(|end| end.map(to_full));
        }
        if let Some(last) = tables.iter_mut().flatten().last().filter(|_| self.out_video_range) {
            last.points.iter_mut().flatten().for_each(|it| *it = to_full((*it).into()) as f32);
        }
        let [curves, cube] = tables;
        Ok(Lut { curves, cube })
    }
}

/// Whether a range is wide enough that a kernel can divide by its width in single precision.
fn is_valid_range(min: f64, max: f64) -> bool {
    max - min > 1e-6
}

fn input_range(text: &str) -> Result<[f64; 2]> {
    let [min, max] = numbers(text)?;
    ensure!(is_valid_range(min, max), "the range must end above its start");
    Ok([min, max])
}

fn numbers<const COUNT: usize>(text: &str) -> Result<[f64; COUNT]> {
    const MAX_MAGNITUDE: f64 = 1e20;
    let (mut values, mut count) = ([0.0; COUNT], 0);
    for word in text.split_whitespace() {
        let Some(value) = word.parse().ok().filter(|value: &f64| value.abs() < MAX_MAGNITUDE)
        else {
            let hint = if word.contains(',') {
                "; use decimal points, and spaces between numbers"
            } else {
                ""
            };
            bail!("{} is not a finite number{hint}", quoted(word));
        };
        values[count.min(COUNT - 1)] = value;
        count += 1;
    }
    ensure!(count == COUNT, "expected {COUNT} number(s), but found {count}");
    Ok(values)
}

/// Quotes the start of a word for an error message, escaped in case the file is binary.
fn quoted(word: &str) -> String {
    format!("`{}`", word.chars().take(24).flat_map(char::escape_debug).collect::<String>())
}

#[cfg(test)]
mod tests;
