//! The manual: its `sh` blocks run, and its links lead somewhere.
//!
//! `DOCS_PAGE=docs/chains.md cargo test --test suite docs` checks one page.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use rayon::prelude::*;
use tempfile::TempDir;

use crate::support::{Run, clstream, ffmpeg, link_plugins};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Only a page that hangs takes this long.
const PAGE_SECONDS: &str = "600";

/// These shell commands report the line that fails, and end the page's background jobs on exit.
const PREAMBLE: &str = "set -Eeuo pipefail; trap 'echo \"failed at line $LINENO\"' ERR; \
    trap 'kill $(jobs -p) 2> /dev/null || true' EXIT;";

#[derive(Default)]
struct Page {
    /// The `sh` blocks, with each command on the line that it has in the page.
    script: String,
    links: Vec<String>,
    anchors: Vec<String>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap();
        let mut page = Self::default();
        let mut events = Parser::new_ext(&text, Options::ENABLE_TABLES).into_offset_iter();
        while let Some((event, place)) = events.next() {
            let mut text_up_to = |end: TagEnd| -> String {
                let inner = events.by_ref().map(|(event, _)| event);
                let texts = inner.take_while(|event| *event != Event::End(end));
                texts.filter_map(text_of).collect()
            };
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(kind))) if &*kind == "sh" => {
                    let lines_before = text[..place.start].matches('\n').count() + 1;
                    page.script += &"\n".repeat(lines_before - page.script.matches('\n').count());
                    page.script += &text_up_to(TagEnd::CodeBlock);
                }
                Event::Start(Tag::Heading { level, .. }) => {
                    page.anchors.push(anchor(&text_up_to(TagEnd::Heading(level))));
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                _ => {}
            }
        }
        page
    }
}

fn text_of(event: Event) -> Option<String> {
    match event {
        Event::Text(text) | Event::Code(text) => Some(text.into_string()),
        _ => None,
    }
}

/// A heading's anchor, as GitHub makes it.
fn anchor(heading: &str) -> String {
    let is_dropped = |letter: char| !letter.is_alphanumeric() && !" -_".contains(letter);
    heading.to_lowercase().replace(is_dropped, "").replace(' ', "-")
}

fn pages() -> Vec<PathBuf> {
    let root = Path::new(ROOT);
    if let Some(page) = std::env::var_os("DOCS_PAGE") {
        return vec![root.join(page)];
    }
    let files = [root, &root.join("docs")].map(|folder| fs::read_dir(folder).unwrap());
    let paths = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// A folder that holds the command, the plugins, and a second of video with audio.
fn installation() -> TempDir {
    let folder = TempDir::new().unwrap();
    link_plugins(folder.path());
    symlink(env!("CARGO_BIN_EXE_clstream"), folder.path().join("clstream")).unwrap();
    ffmpeg()
        .args(["-f", "lavfi", "-i", "testsrc2=size=320x180:rate=10:duration=1"])
        .args(["-f", "lavfi", "-i", "sine=duration=1", "-pix_fmt", "yuv420p"])
        .arg(folder.path().join("in.mp4"))
        .succeeds();
    folder
}

/// Runs a page's blocks as one script in a folder of its own, and gives the output if it fails.
fn failure_of(page: &Path, script: &str, installation: &Path) -> Option<String> {
    let folder = TempDir::new().unwrap();
    fs::copy(installation.join("in.mp4"), folder.path().join("in.mp4")).unwrap();
    for name in ["pipelines", "kernels"] {
        symlink(Path::new(ROOT).join(name), folder.path().join(name)).unwrap();
    }
    let log_path = folder.path().join(".output");
    let log = File::create(&log_path).unwrap();
    let status = Command::new("timeout")
        .args(["--verbose", "--kill-after=5", PAGE_SECONDS, "bash", "-c"])
        .arg(format!("{PREAMBLE}{script}"))
        .current_dir(&folder)
        .env("PATH", format!("{}:{}", installation.display(), std::env::var("PATH").unwrap()))
        .env("GST_PLUGIN_PATH", installation)
        .stdin(Stdio::null())
        .stdout(log.try_clone().unwrap())
        .stderr(log)
        .status()
        .unwrap();
    let output = String::from_utf8_lossy(&fs::read(log_path).unwrap()).into_owned();
    let last_lines = &output.lines().collect::<Vec<_>>()[output.lines().count().max(20) - 20..];
    (!status.success()).then(|| format!("{}: {status}\n{}", page.display(), last_lines.join("\n")))
}

#[test]
fn every_sh_block_runs() {
    let installation = installation();
    let scripts = pages().into_par_iter().map(|page| (Page::read(&page).script, page));
    let failures: Vec<_> = scripts
        .filter_map(|(script, page)| failure_of(&page, &script, installation.path()))
        .collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}

#[test]
fn a_failing_block_is_found_and_its_line_named() {
    let folder = installation();
    let page = folder.path().join("page.md");
    let text =
        "```console\nfalse\n```\n\n```sh\nclstream --version\n```\n\n```sh\nfalse | cat\n```\n";
    fs::write(&page, text).unwrap();
    let failure = failure_of(&page, &Page::read(&page).script, folder.path()).unwrap();
    assert!(failure.contains("\nclstream 0.") && failure.ends_with("at line 10"), "{failure}");
}

#[test]
fn every_relative_link_resolves() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in Page::read(&page).links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || Page::read(&target).anchors.iter().any(|known| known == anchor);
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "\n{}", broken.join("\n"));
}

#[test]
fn every_command_and_flag_is_in_the_manual_and_the_completions() {
    let folder = TempDir::new().unwrap();
    clstream().arg("package-files").arg(folder.path()).succeeds();
    let read = |path: PathBuf| fs::read_to_string(path).unwrap();
    let help = |command: Option<&str>| {
        String::from_utf8(clstream().args(command).arg("-h").succeeds().stdout).unwrap()
    };
    let (page, overview) = (read(Path::new(ROOT).join("docs/commands.md")), help(None));
    let completions = read(folder.path().join("clstream.bash"));
    let rows = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands =
        rows.filter_map(|row| row.get(2..)?.split(' ').next()).filter(|it| !it.is_empty());
    let commands: Vec<_> = commands.take_while(|&command| command != "help").collect();
    assert!(commands.contains(&"launch") && !completions.contains("package-files"));
    for command in commands {
        assert!(page.contains(&format!("`clstream {command}")), "{command}");
        let man_page = read(folder.path().join(format!("clstream-{command}.1"))).replace('\\', "");
        let help = help(Some(command));
        let words = help.split(|letter: char| !letter.is_alphanumeric() && letter != '-');
        for flag in words.filter(|word| word.starts_with("--") && *word != "--vf") {
            let is_in = [&page, &man_page, &completions].map(|text| text.contains(flag));
            assert_eq!(is_in, [true; 3], "{command} {flag}");
        }
    }
}
