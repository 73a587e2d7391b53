use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::header::{KernelHeader, KernelParam};
use super::pictures::{DeclaredPicture, Kind};
use super::source::Source;
use crate::chain::{Chain, quote};
use crate::format::{PixelFormat, VideoInfo};
use crate::plan::{Action, Program, Schedule};

const IDENTITY: &str =
    "float4 pixel(Frame frame, int x, int y) { return read_pixel(frame, x, y); }";

#[test]
fn comments_and_strings_declare_nothing() {
    let text = format!(
        "// #pragma clstream space yuv\n/*\n#pragma clstream nonsense\n read_previous */\n\
         constant char opening[] = \"/*\";\n\
         \t# pragma  clstream param gain max = 4 min=-1 default=0.5f // how bright\n{IDENTITY}"
    );
    let gain = KernelParam { name: "gain".into(), default: 0.5, min: -1.0, max: 4.0, line: 6 };
    let expected = KernelHeader { params: vec![gain], ..KernelHeader::default() };
    assert_eq!(KernelHeader::parse(&text, &[]), Ok(expected));
}

#[test]
fn a_wrong_pragma_is_explained_at_its_line() {
    for (pragma, reason) in [
        ("parameter b", "takes one of `param`, `space`"),
        ("space hsv", "`rgb` or `yuv`"),
        ("param", "write `#pragma clstream param NAME"),
        ("param b 1 0 2", "write `#pragma clstream param NAME"),
        ("param b default=1", "all three numbers"),
        ("param b defualt=1 min=0 max=2", "Did you mean `default`?"),
        ("param b default=0,5 min=0 max=2", "`0,5` is not a number"),
        ("param b default=1 min=0 max=1e39", "`1e39` is not a number"),
        ("param b default=1 min=0 min=0", "`min` is given twice"),
        ("param b default=3 min=0 max=2", "not from 0 to 2"),
        ("param a default=1 min=0 max=2", "declared twice"),
        ("param b;c default=1 min=0 max=2", "not a name"),
        ("param enable default=1 min=0 max=2", "the filter's own options"),
        ("textrue b", "Did you mean `texture`?"),
        ("pass", "write `#pragma clstream pass NAME"),
        ("pass b width=w / 2", "write `#pragma clstream pass NAME"),
        ("pass b width=q", "`q`"),
        ("pass b precision=double", "not one of `float`, `half`"),
        ("pass b", "must define `float4 b_pixel(Frame frame, int x, int y)`"),
        ("pass a", "declared twice"),
        ("pass read", "is taken"),
        ("input pixel_of", "is a function too"),
        ("feedback b of=a", "there is no pass `a`"),
        ("texture b file=\"c.png", "is not closed"),
        ("input b wrap=tile", "not one of `clamp`, `repeat`, `mirror`"),
        ("transition offset", "the filter's own options"),
    ] {
        let text = format!(
            "#pragma clstream param a default=0 min=0 max=0\n#pragma clstream {pragma}\n{IDENTITY}\n\
             int pixel_of(int x, int y);"
        );
        let error = KernelHeader::parse(&text, &[]).unwrap_err();
        assert!(error.line == 2 && error.reason.contains(reason), "{pragma}: {error:?}");
    }
}

#[test]
fn a_path_may_hold_what_would_start_a_comment_and_a_pragma_may_go_on_a_second_line() {
    let text = format!(
        "#pragma clstream texture t \\\n file = \"a b//c=/*.png\" wrap=repeat // \"d\"\n{IDENTITY}"
    );
    let kind = Kind::Texture(Some("a b//c=/*.png".into()));
    let expected = DeclaredPicture { name: "t".into(), kind, wrap: "repeat", line: 1 };
    assert_eq!(KernelHeader::parse(&text, &[]).unwrap().pictures, [expected]);
}

#[test]
fn a_read_that_cannot_give_what_it_says_is_refused() {
    let parse = |read: &str| {
        let text = format!(
            "#pragma clstream pass a\n#pragma clstream pass b\n#pragma clstream pass c\n\
             float4 a_pixel(Frame f, int x, int y) {{ return 0; }}\n\
             float4 b_pixel(Frame f, int x, int y) {{ if (x) {{ }} return {read}; }}\n\
             float4 c_pixel(Frame f, int x, int y) {{ return 0; }}\n\
             float4 pixel(Frame f, int x, int y) {{ return read_pixel(c(f), x, y); }}"
        );
        KernelHeader::parse(&text, &[]).map(drop).map_err(|error| error.line)
    };
    assert_eq!(parse("read_pixel(a(f), x, y) / c(f).width"), Ok(()));
    for read in [
        "read_pixel(b(f), x, y)",
        "read_scaled(c(f), x, y)",
        "mine(c(f), x, y)",
        "read_previous(a(f), x, y)",
    ] {
        assert_eq!(parse(read), Err(5), "{read}");
    }
}

#[test]
fn a_guarded_file_is_left_out_only_where_it_must_have_come_before() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    for number in 0..24 {
        let earlier = String::from_iter((0..number).rev().map(|it| format!("#include \"{it}\"\n")));
        let body = format!("{earlier}#if 1\nint found_{number}_;\n#endif\n");
        let guarded = format!("// A header.\n#ifndef H{number}\n#define H{number}\n{body}#endif\n");
        write(
            &number.to_string(),
            &if number % 2 == 0 { guarded } else { format!("#pragma once\n{body}") },
        );
    }
    write("g", "#ifndef G\n#define G\n#include \"0\"\n#endif");
    write("nul", "\0");
    write("large", &"1,".repeat(1 << 20));
    let expanded = |text: &str| {
        write("a.cl", &text.replace('@', "#include "));
        Source::read(&folder.path().join("a.cl")).unwrap().code().source.text().to_owned()
    };
    for (text, copies) in [
        ("@\"23\"\n@\"2\"", 1),
        ("#if A\n@\"23\"\n#else\n@\"23\"\n#endif\n@\"2\"", 3),
        ("@\"2\"\n#undef H2\n@\"2\"", 2),
        ("@\"g\"\n#if A\n#undef G\n@\"2\"\n#endif\n@\"2\"", 2),
    ] {
        assert_eq!(expanded(text).matches("found_2_").count(), copies, "{text}");
    }
    assert!(expanded("@\"nul\"").contains("#error") && !expanded("@\"large\"").contains("#error"));
}

#[test]
fn a_new_value_needs_no_new_program() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("#pragma clstream param a default=0 min=0 max=9\n{IDENTITY}"))
        .unwrap();
    let program = |value: u8| -> Program {
        let chain =
            Chain::parse(&format!("kernel={}:a={value}", quote(file.path().to_str().unwrap())));
        let plan = chain.unwrap().plan(&VideoInfo::new(PixelFormat::I420, 8, 8)).unwrap();
        let [step] = &plan.lowered(Schedule::Cpu).sections[0].steps[..] else { panic!("{plan}") };
        let Action::Pass(pass) = &step.action else { panic!("{plan}") };
        pass.program.clone()
    };
    assert_eq!(program(1), program(7));
}

fn fragments() -> impl Strategy<Value = String> {
    let known = [
        "#pragma clstream ",
        "param ",
        "space ",
        "pass ",
        "texture ",
        "file",
        "'",
        "yuv",
        "a ",
        "default",
        "min",
        "max",
        "=",
        "1 ",
        "nan",
        "\n",
        "/*",
        "*/",
        "//",
        "\"",
        "\\",
        "é",
        IDENTITY,
    ];
    let fragment = prop_oneof![9 => prop::sample::select(known.to_vec()).prop_map(String::from), 1 => ".{0,3}"];
    prop::collection::vec(fragment, 0..30).prop_map(|fragments| fragments.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::with_cases(500)
    })]

    #[test]
    fn any_text_gives_a_header_or_one_of_its_lines(text in fragments()) {
        match KernelHeader::parse(&text, &[]) {
            Ok(_) => prop_assert!(text.contains(IDENTITY)),
            Err(error) => prop_assert!((1..=text.lines().count().max(1)).contains(&error.line)),
        }
    }

    #[test]
    fn declarations_are_read_back_past_any_comment(
        comment in fragments(),
        mut numbers in [-1e30..1e30, -1.0..1.0, -1e3..1e3f64],
    ) {
        numbers.sort_by(f64::total_cmp);
        let [min, default, max] = numbers;
        let comment = format!("/* {} */\n", comment.replace('/', "|"));
        let text = format!("{comment}#pragma clstream param p default={default} min={min:e} max={max}\n{IDENTITY}");
        let expected = KernelParam { name: "p".into(), default, min, max, line: comment.lines().count() + 1 };
        prop_assert_eq!(KernelHeader::parse(&text, &[]).unwrap().params, [expected]);
    }
}
