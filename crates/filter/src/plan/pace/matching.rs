//! Matching the frames of several streams by their times, as FFmpeg's `framesync` does.

use super::{
    Edit, FrameSet, Length, MAX_TIME, Pace, Pacer, Pull, Queue, SECOND, TIMESTAMP_SLACK,
    frames_time,
};
use crate::plan::{Image, Planner, Port};

/// Matroska rounds times to this, so streams of one rate may differ by as much.
const CONTAINER_ROUNDING: i64 = SECOND / 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenEnded {
    /// The stream's last frame stays.
    Repeat,
    /// The output ends.
    Stop,
    /// The output goes on without the stream.
    Leave,
}

#[derive(Clone, Copy, Debug)]
pub struct Matching {
    /// Whether the output has the first input's frames, and starts without the others. If not, it
    /// has a frame whenever any input does, once all have begun.
    pub has_main: bool,
    pub when_ended: WhenEnded,
}

#[derive(Clone, Debug)]
struct Matcher {
    streams: Vec<Stream>,
    rule: Matching,
    slack: i64,
    /// How long a frame of a live graph may wait for the other streams.
    max_wait: Option<i64>,
    /// Frames before this time wait no longer.
    deadline: Option<i64>,
    latest: Option<i64>,
}

#[derive(Clone, Debug)]
struct Stream {
    /// Of the streams that have not ended, those of the highest rank give the output its frames.
    /// Rank 0 never does.
    rank: u8,
    /// Whether the output lasts until the stream has ended.
    is_awaited: bool,
    /// Whether it may be a still picture, because it has no rate and has had at most one frame.
    is_still: bool,
    shown: Option<FrameSet>,
    /// The time of its next frame, or `None` once it has ended.
    next: Option<i64>,
}

impl Planner {
    /// Whether the current filter has brought several streams together, some of which may be absent.
    pub fn has_matched(&self) -> bool {
        let section = &self.plan.sections[self.current];
        let is_own = |pace: usize| self.plan.paces[pace].filter == self.plan.filters.len();
        section.slots.len() > 1 && matches!(section.source, Port::Pace(pace) if is_own(pace))
    }

    /// Brings pictures from any sections into one, and gives them the rate that they leave with. A
    /// picture other than the main one may be [absent](crate::format::Moment::has).
    pub fn matched(&mut self, inputs: &[Image], rule: Matching) -> Vec<Image> {
        if inputs.iter().all(|image| self.section_of(image) == self.section_of(&inputs[0])) {
            self.work_on(&inputs[0]);
            return inputs.to_vec();
        }
        let lengths: Vec<_> = inputs.iter().map(|image| self.length(image)).collect();
        let stream = |(index, image): (usize, &Image)| Stream {
            rank: match (rule.has_main, index, rule.when_ended) {
                (true, 0, _) => 2,
                (true, _, WhenEnded::Leave) if lengths[0] != Length::Still => 0,
                _ => 1,
            },
            is_awaited: !matches!(lengths[index], Length::Still | Length::Endless),
            is_still: image.info.rate.is_none() || lengths[index] == Length::Still,
            shown: None,
            next: None,
        };
        let moving = inputs.iter().zip(&lengths).filter(|(_, length)| **length != Length::Still);
        let rates: Vec<_> = moving.map(|(image, _)| image.info.rate).collect();
        let has_one_rate = rates.iter().all(|rate| rate.is_some() && *rate == rates[0]);
        let slack = match rates.first().copied().flatten().filter(|_| has_one_rate) {
            // Streams that are a little out of step would otherwise double the rate.
            Some(rate) if !rule.has_main => {
                frames_time(1, rate) / 2 + CONTAINER_ROUNDING.min(frames_time(1, rate) / 4)
            }
            Some(_) => CONTAINER_ROUNDING,
            None => TIMESTAMP_SLACK,
        };
        let delays = inputs.iter().map(|image| self.drafts[self.section_of(image)].delay);
        let live_rate =
            self.plan.inputs.values().find_map(|it| it.info.rate.filter(|_| it.is_live));
        let max_wait =
            live_rate.map(|rate| frames_time(delays.max().unwrap_or(0) as i64 + 1, rate));
        let streams = inputs.iter().enumerate().map(stream).collect();
        let matcher = Matcher { streams, rule, slack, max_wait, deadline: None, latest: None };
        let edit = Edit::Mix { ends_early: rule.when_ended != WhenEnded::Repeat };

        let mut images =
            self.pace(inputs, Pace::new(matcher, edit).lasting(length(&lengths, rule)));
        let rate = if rule.has_main { rates.first() } else { rates.iter().max() };
        for image in &mut images {
            image.info.rate = rate.copied().unwrap_or(inputs[0].info.rate);
        }
        images
    }
}

fn length(lengths: &[Length], rule: Matching) -> Length {
    let finite = lengths.iter().filter(|it| !matches!(it, Length::Still | Length::Endless));
    let known: Option<Vec<i64>> = finite.map(|length| length.known()).collect();
    match (known.as_deref(), rule.when_ended) {
        (None, _) => Length::Unknown,
        (Some([]), _) if lengths.contains(&Length::Endless) => Length::Endless,
        (Some([]), _) => Length::Still,
        (Some([main, ..]), WhenEnded::Leave) => Length::About(*main),
        (Some(all), WhenEnded::Stop) => Length::About(all.iter().copied().fold(i64::MAX, i64::min)),
        (Some(all), WhenEnded::Repeat) => Length::About(all.iter().copied().fold(0, i64::max)),
    }
}

impl Matcher {
    /// Whether a stream's last frame came before `time`. As in FFmpeg, its duration does not count.
    fn has_left(&self, stream: &Stream, time: i64) -> bool {
        let is_past = |last: &FrameSet| !stream.is_still && time > last.time() + self.slack;
        stream.next.is_none() && stream.shown.as_ref().is_none_or(is_past)
    }

    fn is_over(&self, time: i64) -> bool {
        let mut awaited = self.streams.iter().filter(|stream| stream.is_awaited).peekable();
        let has_played = |stream: &Stream| {
            stream.next.is_none() && stream.shown.iter().all(|last| time + self.slack >= last.end())
        };
        let stops = self.rule.when_ended == WhenEnded::Stop;
        (awaited.peek().is_some() && awaited.all(has_played))
            || (stops && self.streams.iter().any(|stream| self.has_left(stream, time)))
    }

    /// The frames that are shown when `leader` begins. They last until one of this rank ends.
    fn set_of(&self, leader: FrameSet, rank: u8) -> FrameSet {
        let time = leader.time();
        let frame = |(index, stream): (usize, &Stream)| {
            let leaves = index > 0 && self.rule.when_ended == WhenEnded::Leave;
            let shown = stream.shown.as_ref().filter(|_| !(leaves && self.has_left(stream, time)));
            shown?.frames[0].clone()
        };
        let leading = self.streams.iter().filter(|it| it.rank == rank && !it.is_still);
        let ends = leading.filter_map(|stream| Some(stream.shown.as_ref()?.end()));
        let end = ends.filter(|&end| end > time + self.slack).min();
        let set =
            FrameSet { frames: self.streams.iter().enumerate().map(frame).collect(), ..leader };
        if let Some(end) = end { set.lasting(end - time) } else { set }
    }
}

impl Pacer for Matcher {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        loop {
            let mut waiting = inputs.iter().filter_map(|queue| queue.peek().ok().flatten());
            let is_overdue = waiting.any(|set| Some(set.time() + self.slack) < self.deadline);
            for (stream, queue) in self.streams.iter_mut().zip(&*inputs) {
                stream.next = if is_overdue && queue.is_starved() {
                    Some(MAX_TIME)
                } else {
                    queue.peek()?.map(FrameSet::time)
                };
            }
            let running = self.streams.iter().filter(|stream| stream.next.is_some());
            let rank = running.clone().map(|stream| stream.rank).max().unwrap_or(0);
            let time = running.filter_map(|stream| stream.next).min();
            let Some(time) = time.filter(|&time| rank > 0 && !self.is_over(time)) else {
                return Ok(None);
            };
            let mut leader = None;
            for (stream, queue) in self.streams.iter_mut().zip(&mut *inputs) {
                if stream.next.is_some_and(|next| next <= time + self.slack) {
                    stream.is_still &= stream.shown.is_none();
                    stream.shown = queue.take()?;
                    leader =
                        leader.or_else(|| stream.shown.clone().filter(|_| stream.rank == rank));
                }
            }
            let needed = if self.rule.has_main { &self.streams[..1] } else { &self.streams };
            // A stream that has fallen behind, or has started again, must not take the output back in time.
            let is_in_order = rank == 2 || Some(time) > self.latest;
            let is_shown = is_in_order && needed.iter().all(|it| it.shown.is_some());
            if let Some(leader) = leader.filter(|_| is_shown) {
                self.latest = Some(time);
                return Ok(Some(self.set_of(leader, rank)));
            }
        }
    }

    fn tick(&mut self, time: i64) {
        self.deadline = self.deadline.max(self.max_wait.map(|wait| time - wait));
    }

    fn pause(&mut self, next_pts: Option<i64>) {
        self.deadline = self.deadline.max(next_pts);
    }
}
