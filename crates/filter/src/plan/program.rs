//! The text of an OpenCL program, and the ways in which one is fitted to a device.

use std::fmt::{self, Write};

use super::{KernelSource, Placeholders, UserCode};

const PRELUDE: KernelSource = KernelSource::File("prelude.cl");

/// How a pass's work is split into work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Schedule {
    /// A strip of rows for each work-item, in wide vectors.
    Cpu,
    /// A few adjacent samples for each work-item.
    Gpu,
}

/// A schedule, and the branch of the prelude that it is compiled with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Clang's vector extensions where the compiler has them.
    Cpu,
    /// The CPU schedule in standard OpenCL C 1.2.
    StandardCpu,
    /// Always standard OpenCL C 1.2.
    Gpu,
}

impl Dialect {
    pub const ALL: [Self; 3] = [Self::Cpu, Self::StandardCpu, Self::Gpu];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::StandardCpu => "standard-cpu",
            Self::Gpu => "gpu",
        }
    }

    pub fn schedule(self) -> Schedule {
        if self == Self::Gpu { Schedule::Gpu } else { Schedule::Cpu }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// How many samples a kernel's vectors hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lanes {
    /// Up to 64 lanes on a CPU, for 8 and 16-bit arithmetic. Only operators and the prelude's functions
    /// work on such vectors.
    Wide,
    /// 16 lanes on a CPU, so that OpenCL's built-in functions work too.
    Standard,
    One,
}

impl Lanes {
    pub fn on_gpu(self) -> usize {
        if self == Self::One { 1 } else { 4 }
    }

    /// The most lanes that a vector has.
    pub fn under(self, schedule: Schedule) -> usize {
        match (self, schedule) {
            (Self::Wide, Schedule::Cpu) => 64,
            (Self::Standard, Schedule::Cpu) => 16,
            _ => self.on_gpu(),
        }
    }
}

/// No kernel asks for more work-items in a group.
const MAX_GROUP_ITEMS: usize = 256;

/// Rows in a work-item's strip, under the CPU schedule.
pub(super) const STRIP_ROWS: usize = 16;

pub type Defines = Vec<(&'static str, String)>;

pub(super) fn append_defines(defines: &Defines, program: &mut String) {
    for (name, value) in defines {
        let _ = writeln!(program, "#define {name} {value}");
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    /// The bit depth of the prelude's `sample` type.
    pub depth: u32,
    pub lanes: Lanes,
    pub defines: Defines,
    /// The sources in order, after the prelude.
    pub sources: Vec<KernelSource>,
    pub author: Author,
    /// For a user's program: what to put back into the compiler's messages.
    pub placeholders: Placeholders,
    /// Set if the device allows the kernel fewer work-items in a group than it asks for.
    pub max_group_items: Option<usize>,
}

/// A user's program is its sources alone, and it is the user's mistake if it does not compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Author {
    BuiltIn,
    User,
    /// A user's kernel that was written for FFmpeg's `program_opencl`.
    UserForFfmpeg,
}

impl Program {
    pub fn built_in(source: &KernelSource, depth: u32) -> Self {
        let sources = vec![source.clone()];
        Self {
            depth,
            lanes: Lanes::Standard,
            defines: Vec::new(),
            sources,
            author: Author::BuiltIn,
            placeholders: Placeholders::default(),
            max_group_items: None,
        }
    }

    pub(super) fn users(code: &UserCode, author: Author) -> Self {
        Self { author, placeholders: code.placeholders.clone(), ..Self::built_in(&code.source, 0) }
    }

    pub fn text(&self, dialect: Dialect) -> String {
        let mut text =
            if self.author == Author::BuiltIn { self.preamble(dialect) } else { String::new() };
        self.sources.iter().for_each(|source| source.append_to(&mut text));
        text
    }

    fn preamble(&self, dialect: Dialect) -> String {
        let settings = vec![
            ("CPU_SCHEDULE", u8::from(dialect != Dialect::Gpu).to_string()),
            ("MAY_USE_EXTENSIONS", u8::from(dialect == Dialect::Cpu).to_string()),
            ("MAX_LANES", self.lanes.under(dialect.schedule()).to_string()),
            ("STRIP_ROWS", STRIP_ROWS.to_string()),
            ("MAX_GROUP_ITEMS", self.max_group_items.unwrap_or(MAX_GROUP_ITEMS).to_string()),
            ("DEPTH", self.depth.to_string()),
        ];
        let mut text = String::new();
        append_defines(&settings, &mut text);
        PRELUDE.append_to(&mut text);
        append_defines(&self.defines, &mut text);
        text
    }
}

/// A finite value as a `float` in OpenCL C, for a define.
pub fn float_literal(value: f64) -> String {
    format!("({:e}f)", (value as f32).clamp(f32::MIN, f32::MAX))
}
