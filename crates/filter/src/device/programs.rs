//! Building programs, and keeping them in memory for other streams and later chains.

use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::binary_cache::{CacheEntry, CachedBinary, Signatures, digest};
use super::cl::{
    CompileError, CompiledKernel, CompiledProgram, Context, DeviceProperties, NVIDIA, OCLGRIND,
    POCL, RUSTICL,
};
use crate::error::usage;
use crate::plan::{Author, Dialect, Program, with_own_lines};
use crate::sync::lock;

/// Live changes can ask for any number of programs.
const MAX_KEPT: usize = 128;

/// The platforms that get no binary cache of ours, since they keep their own. PoCL's binaries would
/// also be slower, as they are not specialized for the group size. Oclgrind's reports need the source.
const SELF_CACHING: [&str; 4] = [POCL, NVIDIA, RUSTICL, OCLGRIND];

pub struct BuiltProgram {
    program: CompiledProgram,
    /// Present if the program came from the binary cache.
    signatures: Option<Signatures>,
    /// The compiler's warnings about a user's files.
    pub warnings: Vec<String>,
}

/// The programs of one device. The most recently used comes last.
#[derive(Default)]
pub struct Programs(Mutex<Vec<Recent>>);

struct Recent {
    program: Program,
    dialect: Dialect,
    /// Locked while it is built, so that streams that start together build it once.
    built: Arc<Mutex<Option<Arc<BuiltProgram>>>>,
}

impl Programs {
    pub fn get(
        &self,
        (context, device): (&Context, &DeviceProperties),
        program: &Program,
        dialect: Dialect,
    ) -> Result<Arc<BuiltProgram>> {
        let slot = self.slot(program, dialect);
        let mut built = lock(&slot);
        if let Some(built) = &*built {
            return Ok(built.clone());
        }
        let new = BuiltProgram::new(context, device, program, dialect)?;
        Ok(built.insert(Arc::new(new)).clone())
    }

    fn slot(&self, program: &Program, dialect: Dialect) -> Arc<Mutex<Option<Arc<BuiltProgram>>>> {
        let mut entries = lock(&self.0);
        let entry =
            match entries.iter().rposition(|it| it.dialect == dialect && it.program == *program) {
                Some(index) => entries.remove(index),
                None => Recent { program: program.clone(), dialect, built: Arc::default() },
            };
        if entries.len() == MAX_KEPT {
            entries.remove(0);
        }
        let slot = entry.built.clone();
        entries.push(entry);
        slot
    }
}

impl BuiltProgram {
    fn new(
        context: &Context,
        device: &DeviceProperties,
        source: &Program,
        dialect: Dialect,
    ) -> Result<Self> {
        let (text, Program { author, placeholders, .. }) = (&source.text(dialect), source);
        let options = &options(*author, text, device);
        // An `#include` that is left to the compiler could change without the key changing.
        let is_include = |line: &str| {
            let directive = line.trim_start().strip_prefix('#');
            directive.is_some_and(|it| it.trim_start().starts_with("include"))
        };
        let keeps_binary = !SELF_CACHING.contains(&device.platform.as_str());
        let is_cached =
            (keeps_binary || *author != Author::BuiltIn) && !text.lines().any(is_include);
        let entry = is_cached.then(|| CacheEntry::new(device, options, text)).flatten();
        let CachedBinary { signatures, log, binary } =
            entry.as_ref().and_then(CacheEntry::load).unwrap_or_default();
        let warnings = placeholders.warnings_in(&log);
        if !binary.is_empty()
            && let Ok(program) = CompiledProgram::from_binary(context, &binary, options)
        {
            return Ok(Self { program, signatures: Some(signatures), warnings });
        }

        let explain = |error: anyhow::Error| match error.downcast_ref::<CompileError>() {
            None => error,
            Some(_) if *author == Author::BuiltIn => error.context("a kernel does not compile"),
            Some(log) => {
                let log = placeholders.fill(&with_own_lines(&log.to_string(), text));
                usage(format!("the file does not compile:{log}"))
            }
        };
        let program = CompiledProgram::from_source(context, text, options).map_err(explain)?;
        // The log of the first build stands, since a driver that caches may give none again.
        let log = if *author == Author::BuiltIn || !warnings.is_empty() {
            log
        } else {
            with_own_lines(&program.log()?, text)
        };
        let built = Self { program, signatures: None, warnings: placeholders.warnings_in(&log) };
        if let Some(entry) = entry.filter(|_| keeps_binary || built.warnings != warnings) {
            let cached = if keeps_binary { built.to_cached() } else { Ok(CachedBinary::default()) };
            // A cache that cannot be written only costs the next start some time.
            let _ = cached.and_then(|cached| entry.store(&CachedBinary { log, ..cached }));
        }
        Ok(built)
    }

    fn to_cached(&self) -> Result<CachedBinary> {
        let signature = |name: &str| Ok((name.to_owned(), self.parameter_types(name)?));
        let signatures = self.kernel_names().map(signature).collect::<Result<_>>()?;
        Ok(CachedBinary { signatures, log: String::new(), binary: self.program.binary()? })
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.program.kernel_names()
    }

    pub fn kernel(&self, name: &str) -> Result<CompiledKernel> {
        self.program.kernel(name)
    }

    /// The type of each parameter of a kernel, such as `uint`, `float*` or `read_only image2d_t`.
    pub fn parameter_types(&self, kernel: &str) -> Result<Vec<String>> {
        match self.signatures.as_ref().and_then(|signatures| signatures.get(kernel)) {
            Some(types) => Ok(types.clone()),
            None => self.kernel(kernel)?.parameter_types(),
        }
    }
}

fn options(author: Author, text: &str, device: &DeviceProperties) -> String {
    // A driver's cache may go by the preprocessed text. Without the digest of the whole text, it
    // would give the warnings of another version of the file, at lines that have moved.
    let users = || format!("-cl-kernel-arg-info -Dclstream_digest_{}", digest(text));
    match author {
        // Without -w, drivers count warnings on standard error.
        Author::BuiltIn => {
            let features = if device.has_tensor_cores { " -DTENSOR_CORES" } else { "" };
            format!("-cl-std=CL1.2 -w -cl-kernel-arg-info{features}")
        }
        Author::User => format!("-cl-std=CL1.2 {}", users()),
        // FFmpeg names no version either, and under 1.2 PoCL 7 hides the image functions.
        Author::UserForFfmpeg => users(),
    }
}
