//! Working out, from a plan's paces, what the sound must do to stay with the picture.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::job::time::{Nanos, SECOND};
use crate::plan::{Edit, Pace, Plan, Port, Retiming, Segment};

/// A smaller shift is none.
const ROUNDING: Nanos = SECOND / 1000;

/// `atempo` does not stretch the first half of its window, so what it slows down comes early.
const ATEMPO_LEAD: Nanos = SECOND / 40;

/// Sound that is slowed down by more than this is only noise.
const MAX_STRETCH: f64 = 100.0;

/// A recipe for a track. Its samples run back to back from `start` on.
#[derive(Clone)]
pub struct Sound {
    pub start: Nanos,
    pub recipe: Recipe,
}

#[derive(Clone)]
pub enum Recipe {
    /// The audio of the source with this index.
    Source(usize),
    /// A chain of libavfilter's.
    Filtered(Box<Recipe>, String),
    /// Each part is cut or padded to its segment.
    Join(Vec<Option<Recipe>>, Arc<[Segment]>),
    /// The second part comes in after the lead-in, and the two are added.
    Overlap { first: Option<Box<Recipe>>, second: Box<Recipe>, lead_in: Arc<[Segment]> },
}

/// What is known of one of the plan's streams.
#[derive(Clone, Default)]
pub struct Followed {
    pub sound: Option<Sound>,
    /// The time of its first frame.
    pub first: Option<Nanos>,
    /// The sources that it shows, and those of them whose times it has left as they are.
    pub shown: BTreeSet<usize>,
    pub unmoved: BTreeSet<usize>,
    /// Whether the picture may end before its sound, as the user meant it to.
    pub ends_early: bool,
    /// The filter after which the sound no longer matches.
    pub mismatch: Option<String>,
    /// Each filter that has moved the sound, with the audio filters by which a user would do the same.
    pub moves: Vec<(String, &'static [&'static str])>,
}

impl Recipe {
    /// The sources that it reads.
    pub fn sources(&self) -> BTreeSet<usize> {
        match self {
            Self::Source(source) => [*source].into(),
            Self::Filtered(inner, _) => inner.sources(),
            Self::Join(parts, _) => parts.iter().flatten().flat_map(Self::sources).collect(),
            Self::Overlap { first, second, .. } => {
                first.iter().chain([second]).flat_map(|it| it.sources()).collect()
            }
        }
    }

    fn then(self, filters: String) -> Self {
        Self::Filtered(self.into(), filters)
    }
}

pub fn seconds(time: Nanos) -> f64 {
    time as f64 / SECOND as f64
}

impl Sound {
    pub fn of(source: usize) -> Self {
        Self { start: 0, recipe: Recipe::Source(source) }
    }

    fn cut(self, from: Nanos, to: Option<Nanos>) -> Self {
        let start = from.max(self.start);
        // To `atrim`, an end of 0 is none.
        let end = to
            .map(|to| format!(":end={:.6}", seconds(to - self.start).max(1e-6)))
            .unwrap_or_default();
        let filters =
            format!("atrim=start={:.6}{end},asetpts=N/SR/TB", seconds(start - self.start));
        Self { start, recipe: self.recipe.then(filters) }
    }

    /// `atempo` sounds best if it at most halves or doubles the speed, so it is repeated.
    fn stretched(self, stretch: f64) -> Self {
        let stages = (stretch.log2().abs() - 1e-6).ceil().max(0.0);
        let tempo = format!("atempo={}", stretch.powf(-stages.recip()).clamp(0.5, 2.0));
        let recipe = (0..stages as usize).fold(self.recipe, |recipe, _| recipe.then(tempo.clone()));
        let lead = ATEMPO_LEAD as f64 * (stretch - 1.0).max(0.0);
        Self { start: (self.start as f64 * stretch + lead) as Nanos, recipe }
    }

    /// The same sound, with its first sample at 0.
    fn at_zero(self) -> Recipe {
        match self.start {
            0 => self.recipe,
            ..0 => self.cut(0, None).recipe,
            delay => self
                .recipe
                .then(format!("adelay=delays={}:all=1,asetpts=N/SR/TB", seconds(delay) * 1000.0)),
        }
    }

    /// The recipe whose timestamps are those of the output.
    pub fn placed(self) -> Recipe {
        let Self { start, recipe } = if self.start < 0 { self.cut(0, None) } else { self };
        recipe.then(format!("asetpts=(N/SR+{})/TB", seconds(start)))
    }
}

/// `input` describes each of the plan's inputs. `known` has the paces that have been followed, since
/// branches that meet again would otherwise double the work each time.
pub fn follow(
    plan: &Plan,
    port: Port,
    input: &dyn Fn(usize) -> Followed,
    known: &mut HashMap<usize, Followed>,
) -> Followed {
    match port {
        Port::Input(number) => input(number),
        Port::Outlet { section, .. } => follow(plan, plan.sections[section].source, input, known),
        Port::Pace(index) if known.contains_key(&index) => known[&index].clone(),
        Port::Pace(index) => {
            let pace = &plan.paces[index];
            let inputs = pace.sources.iter().map(|&source| follow(plan, source, input, known));
            let followed = through(pace, inputs.collect());
            known.entry(index).or_insert(followed).clone()
        }
    }
}

fn through(pace: &Pace, inputs: Vec<Followed>) -> Followed {
    let own = inputs.first().cloned().unwrap_or(Followed { first: Some(0), ..Followed::default() });
    let counterparts: &[&str] = match pace.edit {
        Edit::Cut(cut) if cut.span(0).0 > 0 => &["atrim", "aselect"],
        Edit::Retime(it) if (it.stretch - 1.0).abs() > 1e-9 => {
            &["atempo", "asetrate", "rubberband", "asetpts"]
        }
        Edit::Join(_) | Edit::Transition { .. } => &["concat", "acrossfade", "adelay"],
        _ => &[],
    };
    let own_move = (!counterparts.is_empty()).then(|| (pace.owner.clone(), counterparts));
    let moved = Followed {
        moves: own.moves.iter().cloned().chain(own_move).collect(),
        shown: inputs.iter().flat_map(|it| &it.shown).copied().collect(),
        unmoved: BTreeSet::new(),
        mismatch: inputs.iter().find_map(|it| it.mismatch.clone()),
        ..own.clone()
    };
    let mismatch = own.sound.as_ref().map(|_| pace.owner.clone());
    let lost = Followed { first: None, ends_early: true, mismatch, ..moved.clone() };
    match (&pace.edit, own.first) {
        (Edit::None, _) => own,
        (Edit::Thin, _) => Followed { first: None, ..own },
        (&Edit::Mix { ends_early }, _) => {
            let audible =
                inputs.iter().filter_map(|it| Some((it.sound.as_ref()?.recipe.sources(), it)));
            let lead = audible
                .min_by_key(|(sources, _)| sources.first().copied())
                .map_or(&own, |(_, it)| it);
            let unmoved = inputs.iter().flat_map(|it| &it.unmoved).copied().collect();
            Followed {
                unmoved,
                shown: moved.shown,
                first: own.first,
                ends_early: ends_early || lead.ends_early,
                ..lead.clone()
            }
        }
        (Edit::Cut(cut), first)
            if first.is_some() || (cut.start_frame, cut.end_frame) == (None, None) =>
        {
            let (from, to) = cut.span(first.unwrap_or(0));
            Followed {
                sound: own.sound.map(|it| it.cut(from, to)),
                first: first.map(|_| from),
                ends_early: true,
                ..moved
            }
        }
        (&Edit::Retime(Retiming { stretch, of_first, offset }), first)
            if stretch <= MAX_STRETCH && (first.is_some() || of_first.abs() < 1e-9) =>
        {
            let shift = (of_first * first.unwrap_or(0) as f64) as Nanos + offset;
            if (stretch - 1.0).abs() < 1e-9 && shift.abs() < ROUNDING {
                return own;
            }
            let sound = own
                .sound
                .map(|it| it.stretched(stretch))
                .map(|it| Sound { start: it.start + shift, ..it });
            Followed {
                sound,
                first: first.map(|it| (it as f64 * stretch) as Nanos + shift),
                ..moved
            }
        }
        (Edit::Join(segments), _) => {
            let parts = Vec::from_iter(inputs.into_iter().map(|it| it.sound.map(Sound::at_zero)));
            let is_audible = parts.iter().any(Option::is_some);
            Followed {
                sound: is_audible
                    .then(|| Sound { start: 0, recipe: Recipe::Join(parts, segments.clone()) }),
                ..moved
            }
        }
        (&Edit::Transition { offset, duration, ref lead_in }, first) => {
            let (start, length) = (seconds(first.unwrap_or(0) + offset), seconds(duration));
            let fade =
                format!("afade=t=out:st={start:.6}:d={length:.6},atrim=end={:.6}", start + length);
            let outgoing = own.sound.map(|it| it.at_zero().then(fade));
            let incoming = inputs[1]
                .sound
                .clone()
                .map(|it| Sound { start: it.start - inputs[1].first.unwrap_or(0), ..it });
            let recipe =
                match incoming.map(|it| it.at_zero().then(format!("afade=t=in:d={length:.6}"))) {
                    Some(second) => Some(Recipe::Overlap {
                        first: outgoing.map(Box::new),
                        second: second.into(),
                        lead_in: lead_in.clone(),
                    }),
                    None => outgoing.map(|it| it.then("apad".into())),
                };
            Followed {
                sound: recipe.map(|recipe| Sound { start: 0, recipe }),
                ends_early: inputs[1].ends_early || inputs[1].sound.is_none(),
                ..moved
            }
        }
        _ => lost,
    }
}
