//! Hints for users who type FFmpeg's flags.

use std::ffi::OsString;
use std::path::Path;

use clap::error::{ContextKind, ErrorKind};

const FLAGS: &[(&str, &str)] = &[
    ("-c:v -codec:v -vcodec", "--codec"),
    ("-crf -qp -q:v", "--quality"),
    ("-b:v", "--bitrate"),
    ("-preset", "--preset"),
    ("-ss", "--start"),
    ("-t -to", "--duration"),
    ("-an", "--no-audio"),
    ("-sn", "--no-subtitles"),
    ("-s", "-f scale=W:H, or --size for a camera or raw frames"),
    ("-r -framerate", "-f fps=N, or --fps for a camera, pictures or raw frames"),
    ("-pix_fmt", "-f format=NAME, or --input-format for raw frames"),
    ("-c:a -codec:a -acodec", "nothing: audio is copied where it fits"),
];

/// Returns a line of advice if clap has rejected an argument of `run` that looks like FFmpeg usage:
/// one of FFmpeg's flags, or a path with no `-o` or `-i` before it.
pub fn hint(arguments: &[OsString], error: &clap::Error) -> Option<String> {
    if error.kind() != ErrorKind::UnknownArgument || arguments.get(1)? != "run" {
        return None;
    }
    // clap reads `-crf` as short flags and reports only `-c`, so the arguments are searched
    // instead.
    let flag = arguments.iter().find_map(|argument| {
        let (_, replacement) = FLAGS
            .iter()
            .find(|(ffmpeg_flags, _)| ffmpeg_flags.split(' ').any(|it| argument == it))?;
        Some(format!("in place of FFmpeg's {}, write {replacement}", argument.display()))
    });
    let refused = error.get(ContextKind::InvalidArg)?.to_string();
    let is_path = !refused.starts_with('-') && Path::new(&refused).extension().is_some();
    flag.or_else(|| is_path.then(|| "an output needs -o before it, and an input -i".into()))
}
