//! Hints for users who type FFmpeg's flags.

use std::ffi::OsString;
use std::path::Path;

use clap::error::{ContextKind, ContextValue, ErrorKind};

const FLAGS: &[(&str, &str)] = &[
    ("-c:v -codec:v -vcodec", "--codec"),
    ("-crf -qp -q:v", "--quality"),
    ("-b:v", "--bitrate"),
    ("-preset", "--preset"),
    ("-ss", "--start"),
    ("-t", "--duration"),
    ("-to", "--end"),
    ("-loop", "--loop for a GIF, or --duration for a still picture"),
    ("-an", "--no-audio"),
    ("-sn", "--no-subtitles"),
    ("-s", "-f scale=W:H, or --size for a camera or raw frames"),
    ("-r -framerate", "-f fps=N, or --fps for a camera, pictures or raw frames"),
    ("-pix_fmt", "-f format=NAME, or --input-format for raw frames"),
    ("-c:a -codec:a -acodec", "--audio-codec"),
    ("-b:a -ab", "--audio-bitrate"),
    ("-ar", "-af aresample=RATE"),
    ("-ac", "-af aformat=channel_layouts=LAYOUT"),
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
        let (_, replacement) = FLAGS.iter().find(|(ffmpeg_flags, _)| {
            ffmpeg_flags
                .split(' ')
                .any(|it| argument == it || *argument == *format!("-{it}") && it != "-preset")
        })?;
        Some(format!("in place of FFmpeg's {}, write {replacement}", argument.display()))
    });
    let refused = error.get(ContextKind::InvalidArg)?.to_string();
    let is_path = !refused.starts_with('-') && Path::new(&refused).extension().is_some();
    flag.or_else(|| is_path.then(|| "an output needs -o before it, and an input -i".into()))
}

/// Takes back clap's suggestion of a similar flag or value, unless what was typed looks like a slip
/// for it. `--audio` and `--audio-codec` are similar, but mean different things.
pub fn drop_far_suggestions(error: &mut clap::Error) {
    use ContextKind::{InvalidArg, InvalidValue, SuggestedArg, SuggestedValue};
    for (typed, suggested) in [(InvalidArg, SuggestedArg), (InvalidValue, SuggestedValue)] {
        if let (Some(ContextValue::String(typed)), Some(ContextValue::String(near))) =
            (error.get(typed), error.get(suggested))
            && (strsim::osa_distance(typed, near) > 1 + usize::from(near.len() > 8)
                || near.len() <= 4)
        {
            error.remove(suggested);
            // The usage line would show the same flag.
            error.remove(ContextKind::Usage);
        }
    }
}
