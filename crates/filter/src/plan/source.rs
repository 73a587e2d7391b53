//! The pieces of OpenCL C that a program is put together from.

use std::fmt::Write;
use std::sync::Arc;

use include_dir::{Dir, include_dir};

use super::program::{Defines, append_defines};

static KERNELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../kernels");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum KernelSource {
    /// A file of `kernels/`. It names each other file that it needs in a line `#include "FILE"`.
    File(&'static str),
    /// Generated code or a user's file, which reaches the compiler unchanged. So does the name.
    Text { name: String, text: Arc<str> },
}

impl KernelSource {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self::Text { name: name.into(), text: text.into().into() }
    }

    /// Joins `sources` into one, with `defines` that end where it does.
    pub fn scoped(sources: &[Self], defines: &Defines) -> Self {
        let mut text = String::new();
        append_defines(defines, &mut text);
        sources.iter().for_each(|source| source.append_to(&mut text));
        for (name, _) in defines {
            let _ = writeln!(text, "#undef {}", name.split('(').next().unwrap_or(name));
        }
        Self::new(sources[0].name(), text)
    }

    /// The file name that compiler messages give.
    pub fn name(&self) -> &str {
        match self {
            Self::File(name) => name,
            Self::Text { name, .. } => name,
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::File(name) => embedded(name),
            Self::Text { text, .. } => text,
        }
    }

    /// Appends the text, with the files that it includes put in their places. Guards keep a file
    /// that is included twice from being compiled twice.
    pub(super) fn append_to(&self, program: &mut String) {
        let name = self.name();
        let _ = writeln!(program, "#line 1 \"{name}\"");
        let Self::File(file) = self else {
            let _ = writeln!(program, "{}\n", self.text());
            return;
        };
        for (line, number) in embedded(file).lines().zip(1..) {
            let Some(included) = line.strip_prefix("#include ") else {
                let _ = writeln!(program, "{line}");
                continue;
            };
            let included = included.trim_matches('"');
            let guard = format!("INCLUDED_{}", included.replace(['.', '/'], "_"));
            let _ = writeln!(program, "#ifndef {guard}\n#define {guard}");
            Self::File(included).append_to(program);
            let _ = writeln!(program, "#endif\n#line {} \"{name}\"", number + 1);
        }
    }
}

fn embedded(name: &str) -> &'static str {
    let text = KERNELS.get_file(name).and_then(|file| file.contents_utf8());
    text.unwrap_or_else(|| panic!("kernels/{name} is not embedded"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(source: &KernelSource) -> String {
        let mut program = String::new();
        source.append_to(&mut program);
        program
    }

    #[test]
    fn an_included_file_is_put_in_place_and_lines_keep_their_numbers() {
        let source = KernelSource::File("blur/box.cl");
        let line = source.text().lines().position(|it| it == "#include \"rows.cl\"").unwrap() + 1;
        let rest = format!("#endif\n#line {} \"blur/box.cl\"\n", line + 1);
        assert!(expanded(&source).contains(&format!("{}{rest}", embedded("rows.cl"))));
    }
}
