//! A FlatBuffers table whose fields are read by their numbers. Planus checks every offset.

use planus::errors::ErrorKind;
use planus::{Result, SliceWithStartOffset, TableRead, Vector};

#[derive(Clone, Copy)]
pub struct Table<'a>(planus::table_reader::Table<'a>);

/// A vector of tables.
#[derive(Clone, Copy)]
pub struct Tables<'a> {
    /// It starts at the vector's length.
    buffer: SliceWithStartOffset<'a>,
    pub count: usize,
}

impl<'a> TableRead<'a> for Table<'a> {
    fn from_buffer(
        buffer: SliceWithStartOffset<'a>,
        offset: usize,
    ) -> std::result::Result<Self, ErrorKind> {
        planus::table_reader::Table::from_buffer(buffer, offset).map(Self)
    }
}

impl<'a> TableRead<'a> for Tables<'a> {
    fn from_buffer(
        buffer: SliceWithStartOffset<'a>,
        offset: usize,
    ) -> std::result::Result<Self, ErrorKind> {
        let buffer = buffer.advance(offset)?.advance(u32::from_buffer(buffer, offset)? as usize)?;
        Ok(Self { buffer, count: u32::from_buffer(buffer, 0)? as usize })
    }
}

fn located(error: ErrorKind) -> planus::Error {
    error.with_error_location("table", "read", 0)
}

impl<'a> Table<'a> {
    pub fn root(buffer: &'a [u8]) -> Result<Self> {
        Self::from_buffer(SliceWithStartOffset { buffer, offset_from_start: 0 }, 0).map_err(located)
    }

    pub fn required<T: TableRead<'a>>(self, field: usize) -> Result<T> {
        self.0.access_required(field, "table", "read")
    }

    pub fn optional<T: TableRead<'a>>(self, field: usize) -> Result<Option<T>> {
        self.0.access(field, "table", "read")
    }

    /// A field that is left out when it is zero or empty.
    pub fn get<T: TableRead<'a> + Default>(self, field: usize) -> Result<T> {
        Ok(self.optional(field)?.unwrap_or_default())
    }

    /// A short vector of `int`. Entries past the first 256 are left out.
    pub fn ints(self, field: usize) -> Result<Vec<i64>> {
        Ok(self
            .optional::<Vector<i32>>(field)?
            .into_iter()
            .flatten()
            .take(256)
            .map(i64::from)
            .collect())
    }
}

impl<'a> Tables<'a> {
    pub fn at(self, index: impl TryInto<usize>) -> Result<Table<'a>> {
        let index = index.try_into().ok().filter(|&index| index < self.count);
        let table = index
            .ok_or(ErrorKind::InvalidOffset)
            .and_then(|it| Table::from_buffer(self.buffer, 4 + 4 * it));
        table.map_err(located)
    }
}
