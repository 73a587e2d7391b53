//! A user's code, and the compiler's messages about it.

use std::path::Path;

use super::KernelSource;

const FILE_PREFIX: &str = "your-file-";

/// What Oclgrind, NVIDIA, Intel and AMD call a program's whole text, where they ignore its `#line`s.
const WHOLE_TEXT_NAMES: [&str; 4] = ["input.cl", "<kernel>", "1", "/input/CompileSource"];

pub struct UserCode {
    pub source: KernelSource,
    pub placeholders: Placeholders,
}

/// Harmless names that stand for paths and messages in a program's text, each with its meaning. They
/// keep a path from becoming code, and a program's text from depending on its folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Placeholders(Vec<(String, String)>);

impl Placeholders {
    /// A name for a `#line` directive.
    pub fn for_file(&mut self, path: &Path) -> String {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name =
            name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.', "_");
        self.add(format!("{FILE_PREFIX}{}/{name}", self.0.len()), path.display().to_string())
    }

    /// A word for an `#error` directive.
    pub fn for_text(&mut self, text: String) -> String {
        match self.0.iter().find(|(_, meaning)| *meaning == text) {
            Some((known, _)) => known.clone(),
            None => self.add(format!("clstream_message_{}_", self.0.len()), text),
        }
    }

    fn add(&mut self, placeholder: String, meaning: String) -> String {
        self.0.push((placeholder.clone(), meaning));
        placeholder
    }

    /// Puts each meaning in its placeholder's place.
    pub fn fill(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, (placeholder, it)| text.replace(placeholder, it))
    }

    /// The warnings of a compiler's log that are about the user's files, each as
    /// `FILE:LINE:COLUMN: warning: TEXT`. PoCL puts the word first, and other drivers the place.
    pub fn warnings_in(&self, log: &str) -> Vec<String> {
        let warning = |line: &str| {
            let (before, after) = line.split_once("warning: ")?;
            let (place, text) = match before.strip_suffix(": ") {
                Some(place) => (place, after),
                None => after.split_once(": ").filter(|_| before.is_empty())?,
            };
            // For a macro, PoCL adds where its text is.
            let place = place.split(' ').next().filter(|it| it.starts_with(FILE_PREFIX))?;
            Some(self.fill(&format!("{place}: warning: {text}")))
        };
        log.lines().filter_map(warning).collect()
    }
}

/// Rewrites each message that counts the lines of the whole `program`, to name the file and the line
/// that the program's `#line` directives give.
pub fn with_own_lines(log: &str, program: &str) -> String {
    let rewritten = |message: &str| {
        let (name, rest) = message.split_once(':')?;
        let (number, rest) = rest.split_once(':')?;
        let is_meant = |it: &&str| name == *it || (it.starts_with('/') && name.ends_with(it));
        WHOLE_TEXT_NAMES.into_iter().find(is_meant)?;
        let (mut file, mut line) = (name, 1);
        for text in program.lines().take(number.parse::<usize>().ok()?.checked_sub(1)?) {
            let mut words = text.strip_prefix("#line ").unwrap_or_default().split('"');
            line = words.next()?.trim().parse().unwrap_or(line + 1u64);
            file = words.next().unwrap_or(file);
        }
        Some(format!("{file}:{line}:{rest}"))
    };
    Vec::from_iter(log.lines().map(|it| rewritten(it).unwrap_or(it.into()))).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_of_the_whole_text_become_lines_of_its_files() {
        let program = "#line 1 \"a.cl\"\none\n#line 1 \"b.cl\"\none\ntwo\n#line 9\nnine";
        let log = "<kernel>:2:1: x\ninput.cl:5:3: y\n<kernel>:7:1: z\nb.cl:2:1: kept\n  1 : 2";
        let expected = "a.cl:1:1: x\nb.cl:2:3: y\nb.cl:9:1: z\nb.cl:2:1: kept\n  1 : 2";
        assert_eq!(with_own_lines(log, program), expected);
    }

    #[test]
    fn only_warnings_in_the_users_files_are_kept_with_their_paths() {
        let mut placeholders = Placeholders::default();
        let file = placeholders.for_file(Path::new("my \"looks\"/é\n.cl"));
        assert_eq!(file, "your-file-0/__.cl");
        let log = format!(
            "warning: {file}:3:1: no return\nwarning: user.cl:9:2 <Spelling={file}:1:1>: ours\n\
             {file}:7:5: warning: unused: x\n    x == 1;\n    ^\nuser.cl:1:1: warning: ours\n\
             warning: {file}:8:2 <Spelling=user.cl:1:1>: in a macro\n2 warnings generated."
        );
        let expected =
            ["3:1: warning: no return", "7:5: warning: unused: x", "8:2: warning: in a macro"];
        assert_eq!(
            placeholders.warnings_in(&log),
            expected.map(|it| format!("my \"looks\"/é\n.cl:{it}"))
        );
    }
}
