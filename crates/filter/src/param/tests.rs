use std::path::PathBuf;
use std::process::Command;

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Turn {
    Left,
    Right,
}

const TURNS: &[(&str, Turn)] = &[("left", Turn::Left), ("right", Turn::Right)];
const SIGMA: Param<f64> = Param::float("sigma", "Width", 1.5, 0.1..=32.0).aliases(&["s"]);
const COUNT: Param<i64> = Param::int("count", "Passes", 1, 0..=255);
const FAST: Param<bool> = Param::flag("fast", "Hurry", false);
const TURN: Param<Turn> = Param::choice("turn", "Direction", "right", TURNS);
const WIDTH: Param<Expr> = Param::expr("w", "Width", "iw/2", &["iw"]);
const MATRIX: Param<Vec<f64>> = Param::numbers("m", "Matrix", "1");
const COLOUR: Param<[u8; 4]> = Param::colour("color", "Fill", "black");
const MASK: Param<Option<PathBuf>> = Param::file("mask", "Mask image");
const LOG: Param<Option<PathBuf>> = Param::output_file("log", "Scores");
const STEPS: Param<()> = Param::unsupported("steps", "leave it out").accepting(&["1"]);
static ALL: &[&dyn AnyParam] =
    &[&SIGMA, &COUNT, &FAST, &TURN, &WIDTH, &MATRIX, &COLOUR, &MASK, &LOG, &STEPS];

fn read<T: Clone + Send + Sync>(param: &'static Param<T>, text: &str) -> Result<T, String> {
    let mut args = Args::new(&[param]);
    args.set(param.name(), text).map(|()| args.get(param))
}

#[test]
fn options_left_out_have_their_defaults() {
    let args = Args::new(ALL);
    assert_eq!((args.get(&SIGMA), args.get(&COUNT), args.get(&FAST)), (1.5, 1, false));
    assert_eq!((args.get(&TURN), args.get(&COLOUR)), (Turn::Right, [0, 0, 0, 255]));
    assert_eq!(args.get(&WIDTH).eval(&[("iw", 96.0)]), 48.0);
    assert_eq!((args.get(&MASK), args.given(&SIGMA)), (None, None));
}

#[test]
fn a_twin_is_read_with_its_own_default_and_range() {
    const TWIN: Param<i64> = Param::int("sigma", "Width", 7, 0..=99);
    let mut args = Args::new(&[&TWIN]);
    assert_eq!((args.get(&SIGMA), args.get(&TURN)), (7.0, Turn::Right));
    args.set("sigma", "64").unwrap();
    assert_eq!(args.given(&SIGMA), Some(64.0));
}

#[test]
fn an_option_that_a_twin_does_not_support_has_its_default() {
    const TWIN: Param<()> = Param::unsupported("count", "Leave it out").accepting(&["1"]);
    let mut args = Args::new(&[&TWIN]);
    args.set("count", "1").unwrap();
    assert_eq!(args.get(&COUNT), 1);
}

#[test]
fn numbers_are_expressions_and_integers_round_half_to_even() {
    assert_eq!(read(&SIGMA, "1/4"), Ok(0.25));
    for (text, value) in [("0x7f", 127), ("0.05k", 50), ("2.5", 2), ("3.5", 4)] {
        assert_eq!(read(&COUNT, text), Ok(value), "{text}");
    }
}

#[test]
fn a_bad_number_is_told_the_range() {
    let error = read(&SIGMA, "33").unwrap_err();
    assert_eq!(error, "the value is too large. Allowed: a number from 0.1 to 32.");
    for text in ["0", "", "0/0", "1/0", "iw", "1 2"] {
        assert!(read(&SIGMA, text).unwrap_err().contains("from 0.1 to 32"), "{text}");
    }
}

#[test]
fn a_choice_takes_a_name_or_its_number() {
    const SPARSE: Param<Turn> = TURN.numbered(&[-1, 4]);
    assert_eq!((read(&TURN, "left"), read(&TURN, "1")), (Ok(Turn::Left), Ok(Turn::Right)));
    assert_eq!((read(&SPARSE, "-1"), read(&SPARSE, "4")), (Ok(Turn::Left), Ok(Turn::Right)));
    assert!(read(&SPARSE, "1").is_err());
    assert_eq!(
        read(&TURN, "rigth").unwrap_err(),
        "there is no such choice. Did you mean `right`? Allowed: `left` (0), `right` (1)."
    );
}

#[test]
fn a_flag_takes_ffmpegs_words() {
    assert_eq!((read(&FAST, "True"), read(&FAST, "off")), (Ok(true), Ok(false)));
    assert!(read(&FAST, "2").is_err());
}

#[test]
fn a_list_holds_only_finite_numbers() {
    assert_eq!(read(&MATRIX, "0 -1|1/2\r\n\t+5."), Ok(vec![0.0, -1.0, 0.5, 5.0]));
    for text in ["1 x", "1 nan", "1 1e999", "1 2,3"] {
        assert!(read(&MATRIX, text).unwrap_err().starts_with("item 2 "), "{text}");
    }
}

#[test]
fn colours_take_hexadecimal_and_alpha() {
    for (text, rgba) in [
        ("0x102030", [16, 32, 48, 255]),
        ("#10203040", [16, 32, 48, 64]),
        ("1020Ff@0x80", [16, 32, 255, 128]),
        ("Red@0.5", [255, 0, 0, 127]),
    ] {
        assert_eq!(read(&COLOUR, text), Ok(rgba), "{text}");
    }
    for text in ["", "#fff", "+12345", "red@2", "red@", "red@nan", "0x1020é"] {
        assert!(read(&COLOUR, text).is_err(), "{text}");
    }
    assert!(read(&COLOUR, "purpel").unwrap_err().contains("Did you mean `purple`?"));
}

#[test]
fn every_colour_name_of_ffmpeg_has_its_value() {
    let listing = Command::new("ffmpeg").args(["-v", "error", "-colors"]).output().unwrap().stdout;
    let listing = String::from_utf8(listing).unwrap();
    assert!(listing.lines().count() > 100);
    for (name, value) in listing.lines().skip(1).map(|line| line.split_once(' ').unwrap()) {
        assert_eq!(read(&COLOUR, name), Ok(read(&COLOUR, value.trim()).unwrap()), "{name}");
    }
}

#[test]
fn an_unsupported_option_passes_only_with_a_tolerated_value() {
    let mut args = Args::new(ALL);
    assert_eq!((args.set("steps", "1.0"), args.set("steps", "true")), (Ok(()), Ok(())));
    assert_eq!(
        args.set("steps", "2").unwrap_err(),
        "clstream does not support this FFmpeg option. Leave it out. Allowed: only `1`."
    );
}

#[test]
fn files_read_are_apart_from_files_written() {
    let mut args = Args::new(ALL);
    args.set("mask", "in.png").unwrap();
    args.set("log", "out.json").unwrap();
    assert!(args.files(FileUse::Read).eq([PathBuf::from("in.png")]));
    assert!(args.files(FileUse::Written).eq([PathBuf::from("out.json")]));
}
