use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Expr;
use super::functions::FUNCTIONS;

fn value(text: &str) -> f64 {
    Expr::parse(text, &[]).unwrap_or_else(|error| panic!("{text}: {error}")).eval(&[])
}

fn error(text: &str) -> String {
    Expr::parse(text, &["iw"]).unwrap_err()
}

/// Evaluates expressions with FFmpeg, by having its audio source compute one for each sample.
fn ffmpeg_values(texts: &[String]) -> Vec<f64> {
    let terms = texts.iter().enumerate().map(|(index, text)| format!("if(eq(n,{index}),{text})"));
    let source = format!("aevalsrc='{}':s={}:d=1", Vec::from_iter(terms).join("+"), texts.len());
    let output = Command::new("ffmpeg")
        .args(["-v", "error", "-nostdin", "-f", "lavfi", "-i", &source, "-f", "f64le", "-"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect()
}

#[test]
fn values_equal_ffmpegs() {
    let operators = "1+2*3 (1+2)*3 8/4/2 8-4-2 2^3^2 -2^2 2^-1^2 3*-2^2 1--2^2 --2 +-2 1-+2 -(1+2) \
        1/0 -1/0 0/0 PI E PHI 2*PI^2";
    let literals = ".5 5. 1e3 1E-2 1.5e+2k 2E 0x7f 0XfF 0x10k 0.05k 2K 1M 1G 3m 5u 2h 7c 7d 1Ki 2Mi \
        1KiB 2B 6dB -6dB 1-6dB -6dB^2";
    let registers = "1;2 st(0,3);ld(0)*ld(0) st(1,2)+st(1,ld(1)*5)+ld(1) max(st(2,4);1,ld(2)) \
        st(0,1);if(0,st(0,2));ld(0) st(0,1);if(1,st(0,2));ld(0) st(0,1);if(0,st(0,2),ld(0)) \
        ifnot(1,st(9,2),st(9,3));ld(9)";
    let mut texts: Vec<_> =
        [operators, literals, registers].join(" ").split(' ').map(String::from).collect();
    let samples = [
        ["2.5", "-2", "7"],
        ["-0.5", "3", "1"],
        ["0", "0", "4"],
        ["6", "3", "6"],
        ["0/0", "1", "2"],
        ["1/0", "0/0", "2"],
    ];
    for (name, takes, _) in FUNCTIONS {
        for count in takes.clone() {
            texts.extend(samples.map(|sample| format!("{name}({})", sample[..count].join(","))));
        }
    }
    // FFmpeg refuses a sum of more than about 100 terms.
    let theirs: Vec<_> = texts.chunks(60).flat_map(ffmpeg_values).collect();
    assert_eq!(theirs.len(), texts.len());
    for (text, theirs) in texts.iter().zip(theirs) {
        let ours = value(text);
        let near = ours == theirs || (ours / theirs - 1.0).abs() < 1e-12;
        assert!(near || (ours.is_nan() && theirs.is_nan()), "{text}: {ours}, not {theirs}");
    }
}

#[test]
fn variables_are_supplied_by_name() {
    let expr = Expr::parse(" min( iw ,\n48 ) + t", &["iw", "ih", "t"]).unwrap();
    assert_eq!(expr.eval(&[("t", 0.5), ("iw", 96.0)]), 48.5);
    assert!(expr.eval(&[("iw", 96.0)]).is_nan());
    assert!(expr.uses("t") && !expr.uses("ih"));
}

#[test]
fn errors_say_what_is_wrong() {
    for (text, reason) in [
        (" ", "the value is empty"),
        ("iww/2", "`iww` is not a number or a variable here. Did you mean `iw`?"),
        ("betwen(1,2,3)", "there is no function `betwen` here. Did you mean `between`?"),
        ("if(1)", "`if` takes 2 or 3 arguments, not 1"),
        ("abs(1,2)", "`abs` takes 1 argument, not 2"),
        ("min(iw", "`)` is missing at the end"),
        ("(1,2)", "expected `)` at `,2)`"),
        ("1+", "a number is missing at the end"),
        ("1 2", "expected an operator at `2`"),
        ("st(iw,1)", "the first argument of `st` and `ld` must be a digit"),
        (
            "if(iw,st(3,1));ld(3)",
            "`ld(3)` needs an `st(3,...)` that always comes before it, since nothing is kept from \
             one evaluation to the next",
        ),
        ("iw>2", "there is no `>` operator: compare with lt, lte, gt, gte or eq"),
    ] {
        assert_eq!(error(text), reason);
    }
}

#[test]
fn nesting_is_limited_to_64_levels() {
    let nested = |opening: &str, levels| opening.repeat(levels) + "1" + &")".repeat(levels);
    for opening in ["(", "abs("] {
        assert_eq!(value(&nested(opening, 64)), 1.0);
        assert!(error(&nested(opening, 65)).contains("limit of 64"));
        assert!(error(&opening.repeat(100_000)).contains("limit of 64"));
    }
}

#[test]
fn a_long_flat_expression_needs_no_stack() {
    assert_eq!(value(&format!("1{}", "+(1)".repeat(30_000))), 30_001.0);
    assert_eq!(value(&format!("2{}", "^1*1".repeat(30_000))), 2.0);
    assert!(Expr::parse(&"-".repeat(100_000), &[]).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn no_text_panics(text in r"([-+*/^(),.; ]|[0-9]{1,3}|0x|[eEkiB]|dB|iw|PI|(if|st|ld|clip|min|bitor)\(|\PC){0,12}") {
        if let Ok(expr) = Expr::parse(&text, &["iw"]) {
            expr.eval(&[]);
            prop_assert_eq!(expr.to_string(), text);
        }
    }

    #[test]
    fn a_printed_number_reads_back(number in prop::num::f64::NORMAL) {
        prop_assert_eq!(value(&number.to_string()), number);
        prop_assert_eq!(value(&format!("{number:e}")), number);
    }
}
