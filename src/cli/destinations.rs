//! `-o` and `--map`, whose order matters.

use std::ffi::OsString;

use clap::{ArgMatches, Args, Command, FromArgMatches, error::ErrorKind};

#[derive(Args)]
struct Flags {
    /// A path (.mp4 .mov .mkv .webm .ts .y4m .raw .png .jpg .gif .m3u8), a URI to send to,
    /// rtsp://:PORT/PATH or http://:PORT to serve, `-` (Y4M on standard output), `display`,
    /// /dev/videoN or `null`; may be repeated
    #[arg(short, long, required = true)]
    output: Vec<OsString>,
    /// Which of the graph's outputs the next -o takes, and encoding flags for that one alone, as in
    /// `low:bitrate=800k:codec=hevc`
    #[arg(long, value_name = "LABEL[:KEY=VALUE...]")]
    map: Vec<String>,
}

pub struct Map {
    pub label: String,
    /// The `KEY=VALUE`s.
    pub settings: Vec<String>,
}

/// Each `-o`, with the `--map`s before it.
pub struct Destinations(pub Vec<(OsString, Vec<Map>)>);

impl Map {
    /// A label may have colons, as `1:a` has.
    fn parse(text: &str) -> Self {
        let parts = Vec::from_iter(text.split(':'));
        let (label, settings) =
            parts.split_at(parts.iter().take_while(|part| !part.contains('=')).count());
        let label = label.join(":").trim_matches(['[', ']']).to_owned();
        Self { label, settings: settings.iter().map(|&setting| setting.into()).collect() }
    }
}

impl FromArgMatches for Destinations {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (Flags { output, map }, places) =
            (Flags::from_arg_matches(matches)?, |id| matches.indices_of(id).into_iter().flatten());
        let mut maps = places("map").zip(map).peekable();
        let with_maps = |(place, output)| {
            let own = std::iter::from_fn(|| maps.next_if(|&(own, _)| own < place));
            (output, own.map(|(_, text)| Map::parse(&text)).collect())
        };
        let destinations = Self(places("output").zip(output).map(with_maps).collect());
        match maps.next() {
            Some((_, text)) => Err(clap::Error::raw(
                ErrorKind::MissingRequiredArgument,
                format!("`--map {text}` needs an -o after it\n"),
            )),
            None => Ok(destinations),
        }
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl Args for Destinations {
    fn augment_args(command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Flags::augment_args_for_update(command)
    }
}
