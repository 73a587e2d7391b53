use super::*;
use crate::format::Field;

const MILLISECOND: i64 = 1_000_000;

fn at_rate(rate: i64) -> Lookahead<usize> {
    let (rounding, final_rounding) = (Rounding::Nearest, Rounding::Nearest);
    Lookahead::new(Rule::Rate(RateRule { rate: rate.into(), rounding, final_rounding }))
}

fn at(milliseconds: i64) -> Timing {
    Timing { pts: Some(milliseconds * MILLISECOND), ..Timing::default() }
}

/// Frames are numbered from `first`. `next` is the time at which the stream goes on, if it does.
fn play(
    pacer: &mut Lookahead<usize>,
    first: usize,
    times: &[Timing],
    next: Option<i64>,
) -> Vec<Due<usize>> {
    let mut runs = Vec::new();
    for (frame, &timing) in (first..).zip(times) {
        pacer.push(frame, timing);
        runs.extend(std::iter::from_fn(|| pacer.pop()));
    }
    pacer.drain(next.map(|milliseconds| milliseconds * MILLISECOND));
    runs.extend(std::iter::from_fn(|| pacer.pop()));
    assert!(pacer.due.is_empty());
    runs
}

/// Each run's frame, and its time in milliseconds.
fn shown(runs: &[Due<usize>]) -> Vec<(usize, i64)> {
    runs.iter().map(|due| (due.current, due.timing.pts.unwrap() / MILLISECOND)).collect()
}

#[test]
fn a_gap_is_filled_and_a_burst_is_thinned() {
    let runs = play(&mut at_rate(10), 0, &[1000, 1310, 1320, 1330, 1400].map(at), None);
    assert_eq!(shown(&runs), [(0, 1000), (0, 1100), (0, 1200), (3, 1300), (4, 1400)]);
}

#[test]
fn a_frame_after_an_announced_gap_is_not_shown_early() {
    let mut pacer = at_rate(10);
    let mut runs = play(&mut pacer, 0, &[0, 100].map(at), Some(200));
    runs.extend(play(&mut pacer, 2, &[900, 1000].map(at), None));
    assert_eq!(shown(&runs), [(0, 0), (1, 100), (2, 900), (3, 1000)]);
}

#[test]
fn time_never_runs_backwards() {
    let runs = play(&mut at_rate(10), 0, &[0, 100, 200, 50, 150, 300, 400].map(at), None);
    assert_eq!(shown(&runs), [(0, 0), (1, 100), (4, 200), (5, 300), (6, 400)]);
}

#[test]
fn rounded_timestamps_of_the_same_rate_lose_and_repeat_nothing() {
    let rate = Fraction::new(30_000, 1001);
    let times: Vec<_> = (0..2000)
        .map(|frame| Timing { pts: Some(frame * 1_001_000_000 / 30), ..Timing::default() })
        .collect();
    for rounding in [Rounding::Down, Rounding::Nearest, Rounding::Up] {
        let mut pacer =
            Lookahead::new(Rule::Rate(RateRule { rate, rounding, final_rounding: rounding }));
        assert!(play(&mut pacer, 0, &times, None).iter().map(|due| due.current).eq(0..2000));
    }
}

#[test]
fn frames_without_times_follow_one_another() {
    let timing = Timing { duration: Some(50 * MILLISECOND), ..Timing::default() };
    assert_eq!(shown(&play(&mut at_rate(10), 0, &[timing; 4], None)), [(0, 0), (2, 100)]);
    assert_eq!(
        shown(&play(&mut at_rate(10), 0, &[Timing::default(); 2], None)),
        [(0, 0), (1, 100)]
    );
}

#[test]
fn a_change_of_plan_at_any_frame_leaves_the_same_frames() {
    let times: Vec<_> = (0..12)
        .map(|frame| Timing { duration: Some(40 * MILLISECOND), ..at(frame * 40) })
        .collect();
    for rate in [10, 25, 60] {
        let whole = shown(&play(&mut at_rate(rate), 0, &times, None));
        for cut in 1..times.len() {
            let mut runs = play(&mut at_rate(rate), 0, &times[..cut], Some(cut as i64 * 40));
            runs.extend(play(&mut at_rate(rate), cut, &times[cut..], None));
            assert_eq!(shown(&runs), whole, "at {rate} fps, before frame {cut}");
        }
    }
}

#[test]
fn a_window_slides_to_both_ends() {
    let runs =
        play(&mut Lookahead::new(Rule::Window(Fields::Never)), 0, &[0, 40, 80].map(at), None);
    let windows: Vec<_> = runs.iter().map(|due| [due.previous, due.current, due.next]).collect();
    assert_eq!(windows, [[0, 0, 1], [0, 1, 2], [1, 2, 2]]);
}

#[test]
fn a_second_field_comes_half_way_to_the_next_frame() {
    let interlaced = |time| Timing { first_field: Some(Field::Top), ..at(time) };
    let times = [interlaced(0), at(60), interlaced(100)];
    let runs = play(&mut Lookahead::new(Rule::Window(Fields::WhenInterlaced)), 0, &times, None);
    assert_eq!(shown(&runs), [(0, 0), (0, 30), (1, 60), (2, 100), (2, 120)]);
    assert!(runs.iter().map(|due| due.second_field).eq([false, true, false, false, true]));
}
