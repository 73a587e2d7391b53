//! What `drawtext` says on each frame.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::expansion::Template;
use super::timecode::Timecode;
use super::{
    BASE_TIME, EXPANSION, Expansion, RATE, RELOAD, TEXT, TEXT_FILE, TIMECODE, VARIABLES, WRAPS,
};
use crate::assets::{MAX_SOURCE_BYTES, read_encoded};
use crate::filters::ratio::as_float;
use crate::filters::time::frame_rate;
use crate::format::{Moment, VideoInfo};
use crate::param::Args;

pub struct Caption {
    args: Args,
    /// The text as the user wrote it.
    pub source: String,
    template: Template,
    timecode: Option<Timecode>,
    /// The frames from one reading of the file to the next, or 0.
    reload: u64,
}

impl Caption {
    pub fn new(args: &Args, info: &VideoInfo) -> Result<Self> {
        let (text, has_file) = (args.given(&TEXT), !args.get(&TEXT_FILE).is_empty());
        let (timecode, reload) = (args.given(&TIMECODE), args.get(&RELOAD) as u64);
        ensure!(
            text.is_some() || has_file || timecode.is_some(),
            "give `text`, `textfile` or `timecode`"
        );
        ensure!(
            text.as_ref().is_none_or(String::is_empty) || !has_file,
            TEXT_FILE.reject("give this or `text`, not both.")
        );
        let option = if has_file { &TEXT_FILE } else { &TEXT };
        let source = if has_file { read(args) } else { Ok(text.unwrap_or_default()) };
        let source = source.map_err(|error| option.reject(error))?;
        let template = template(&source, args).map_err(|error| option.reject(error))?;
        let timecode = timecode.map(|text| {
            let rate = as_float(frame_rate(&RATE, args, info.rate)?);
            Timecode::parse(&text, rate, args.get(&WRAPS)).map_err(|error| TIMECODE.reject(error))
        });
        let (timecode, reload) = (timecode.transpose()?, if has_file { reload } else { 0 });
        Ok(Self { args: args.clone(), source, template, timecode, reload })
    }

    pub fn at(&mut self, moment: &Moment, values: &[(&str, f64)]) -> Result<String> {
        if self.reload > 0
            && moment.number.is_multiple_of(self.reload)
            && let Some(source) = read(&self.args).ok().filter(|it| *it != self.source)
        {
            self.template =
                template(&source, &self.args).unwrap_or_else(|_| Template::literal(&source));
            self.source = source;
        }
        let timecode = self.timecode.as_ref().map(|it| it.at(moment.number));
        Ok(self.template.expand(moment, values)? + &timecode.unwrap_or_default())
    }
}

fn read(args: &Args) -> Result<String> {
    let path = PathBuf::from(args.get(&TEXT_FILE));
    let (text, is_invalid) = read_encoded(&path, MAX_SOURCE_BYTES, encoding_rs::UTF_8)?;
    ensure!(
        !is_invalid && !text.contains('\0'),
        "{} is not in UTF-8; `iconv` converts it",
        path.display()
    );
    Ok(text.strip_suffix('\n').unwrap_or(&text).into())
}

fn template(source: &str, args: &Args) -> Result<Template> {
    match args.get(&EXPANSION) {
        Expansion::None => Ok(Template::literal(source)),
        Expansion::Normal => Template::parse(source, VARIABLES),
        Expansion::Strftime => {
            Ok(Template::date(source, args.given(&BASE_TIME).map(|it| it * 1000)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::PixelFormat;

    #[test]
    fn a_file_is_read_again_and_cannot_stop_the_stream() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("now.txt");
        std::fs::write(&path, "one %{n}\n").unwrap();
        let mut args = Args::new(&[&TEXT_FILE, &RELOAD]);
        args.set("textfile", path.to_str().unwrap()).unwrap();
        args.set("reload", "2").unwrap();
        let mut caption = Caption::new(&args, &VideoInfo::new(PixelFormat::GRAY8, 8, 8)).unwrap();
        let mut at =
            |number| caption.at(&Moment { number, ..Moment::default() }, &[("n", 5.0)]).unwrap();

        std::fs::write(&path, "two %{broken").unwrap();
        assert_eq!([at(1), at(2)], ["one 5", "two %{broken"]);
        std::fs::remove_file(&path).unwrap();
        assert_eq!(at(4), "two %{broken");
    }
}
