//! A file or a pipe, decoded for a live job.

use anyhow::Result;

use super::media::Media;
use super::timeline::Timeline;
use super::{INPUT_PATIENCE, decode, prepare};
use crate::job::encode::TrackKind;
use crate::job::time::Nanos;
use crate::job::{Job, Observer, Session, parts, session};

/// A paused pipeline, to which sinks are still to be added.
pub struct Playback {
    pub pipeline: gst::Pipeline,
    /// Gives upright frames, timed from `--start`.
    pub video: gst::Element,
    /// Gives the first audio track's samples, and the running time that they have at `--start`.
    pub sound: Option<(gst::Element, Nanos)>,
    media: Media,
}

impl Playback {
    /// `None` means that the user stopped the job first.
    pub fn open(job: &Job, session: &Session, wants_sound: bool) -> Result<Option<Self>> {
        let pipeline = gst::Pipeline::new();
        let opened = Media::open(job, &pipeline, session, INPUT_PATIENCE).and_then(|media| {
            let decode =
                |media| Self::decode(job, &pipeline, media, wants_sound, &*session.observer);
            media.map(decode).transpose()
        });
        if !matches!(opened, Ok(Some(_))) {
            session::shut_down(&pipeline);
        }
        opened
    }

    fn decode(
        job: &Job,
        pipeline: &gst::Pipeline,
        media: Media,
        wants_sound: bool,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let mut row = Vec::new();
        if media.reader.is_none()
            && let Some(decoder) = decode::decoder_for(&media.video, false)?
        {
            row = decode::video_row(&media.video, decoder)?;
        }
        let decoded = parts::queue(1)?;
        let timeline = Timeline::new(media.zero, job.start.is_some(), None);
        timeline.time_video(&parts::pad(&decoded, "sink")?, media.pacing);
        row.extend([decoded, prepare::element(&media, job.input_colour)?]);
        let video = parts::add_row_after(pipeline, &media.video.queue, &row)?;

        let mut tracks = media.others.iter().map(|(_, track)| track).filter(|_| wants_sound);
        let track = tracks.find(|it| it.kind() == Some(TrackKind::Audio) && it.packets > 0);
        let mut sound = None;
        if let Some(track) = track {
            match decode::decoder_for(track, false) {
                Ok(decoder) => {
                    sound = Some(parts::add_row_after(pipeline, &track.queue, decoder.as_slice())?)
                }
                Err(error) => observer.warning(&format!("the sound is left out: {error:#}")),
            }
        }
        let sound = sound.map(|sound| (sound, media.zero));
        Ok(Self { pipeline: pipeline.clone(), video, sound, media })
    }

    /// Lets the packets flow, once the sinks are there.
    pub fn release(&self) {
        self.media.release();
    }

    pub fn warn_of_losses(&self, observer: &dyn Observer) {
        self.media.warn_of_losses(observer);
    }
}
