use anyhow::anyhow;

use super::*;

/// The first line of an error, and the text that its carets mark.
fn reason_and_mark(message: &str) -> (&str, String) {
    let [reason, _, line, carets] = Vec::from_iter(message.lines())[..] else {
        panic!("{message}")
    };
    let marked = line.chars().zip(carets.chars()).filter(|&(_, under)| under == '^');
    (reason, marked.map(|(c, _)| c).collect())
}

#[track_caller]
fn assert_refuses(cases: &[(&str, &str, &str)]) {
    for (text, place, wanted) in cases {
        let message = usage_message(parse(text));
        let (reason, marked) = reason_and_mark(&message);
        assert!(reason.contains(wanted) && marked == *place, "{text}\n{message}");
    }
}

#[test]
fn an_error_shows_the_place_the_value_and_what_is_allowed() {
    assert_eq!(
        usage_message(parse("hflip,\n\tscale@é=48:'2k' ,hflip")),
        "scale@é: `h=2k`: the value is too large. Allowed: an integer from 0 to 1000.
  at line 2, column 14 of the chain:
     scale@é=48:'2k' ,hflip
                 ^^"
    );
}

#[test]
fn a_long_line_is_shown_through_a_window() {
    let padding = "hflip,".repeat(100);
    let message = usage_message(parse(&format!("{padding}scale=h=-1,{padding}hflip")));
    assert_eq!(reason_and_mark(&message).1, "-1");
    assert!(message.contains("column 609") && message.len() < 300, "{message}");
    assert!(usage_message(parse(&format!("scale={}", "x".repeat(9000)))).len() < 400);
}

#[test]
fn bad_structure_is_refused() {
    assert_refuses(&[
        ("hflip,,hflip", ",", "a filter's name is missing"),
        ("=1", "=", "a filter's name is missing"),
        ("hflip, ", ",", "a filter is missing after the last `,`"),
        ("hflip@=1", "hflip@", "an instance name is missing"),
        ("[]hflip", "[", "a label is a name"),
        ("hflip[out", "[", "a label is a name"),
        ("kernel=a[1].cl", ".", "needs single quotes"),
        ("sws_flags=lanczos,scale", ",", "must end with `;`"),
    ]);
}

#[test]
fn bad_options_are_refused() {
    assert_refuses(&[
        ("scale=hieght=1", "hieght", "Did you mean `height`? Its options are `w`, `h`, `flags`."),
        ("scale=H=1", "H", "Did you mean `h`?"),
        ("scale=w=5:9", "9", "the value `9` follows a named option"),
        ("hflip=1", "1", "the value `1` is one too many. It has no options"),
        ("scale=48::0", ":", "`h=`: the value is empty"),
        ("scale=1:2:1", "1", "does not support this FFmpeg option. Use `yadif` first."),
        ("hflip=enable=iw", "iw", "Allowed: an expression of `t`, `n`, `w`, `h`, `pos`."),
        ("sws_flags=lanzcos;scale", "lanzcos", "Did you mean `lanczos`?"),
    ]);
}

#[test]
fn common_slips_get_a_hint() {
    assert_refuses(&[
        ("scale=min(iw,48):32", "min(iw", "A comma ends a filter even inside brackets"),
        ("kernel=a.cl:g=min(1,2)", "2)", "A comma ends a filter even inside brackets"),
        (r#"scale=w="48""#, r#""48""#, "use single quotes"),
        (r#""hflip,hflip""#, r#""hflip"#, "use single quotes"),
        ("hflip scale", "hflip scale", "separated by `,`"),
        ("scale=48:32\nhflip", "32", "separated by `,`"),
        ("hflip # mirror", "hflip # mirror", "A comment needs a line of its own"),
    ]);
}

#[test]
fn an_unknown_filter_gets_advice() {
    assert_refuses(&[
        ("hflip,scael", "scael", "there is no filter `scael`. Did you mean `scale`?"),
        ("Scale", "Scale", "Did you mean `scale`?"),
        ("qqq", "qqq", "`clstream filters` lists them all."),
        ("libplacebo=w=64", "libplacebo", "Use `scale` to resize"),
        ("scale_cuda=48:32", "scale_cuda", "Use `scale`"),
        ("atadenoise", "atadenoise", "Use `tdenoise`"),
        ("deshake_opencl", "deshake_opencl", "There is no substitute."),
    ]);
}

#[test]
fn a_graphs_mistakes_are_pointed_at() {
    let small = crate::format::VideoInfo::new(crate::format::PixelFormat::I420, 32, 16);
    let planned = |text: &str| {
        let chain = Chain::parse(text)?;
        chain.check_outputs(1, "a pad")?;
        chain.plan_graph(&[(0, small.into()), (1, small.into())].into()).map(drop)
    };
    for (text, place, wanted) in [
        (
            "split[left][b];[lefty][b]hstack",
            "lefty",
            "no filter has the output `[lefty]`. Did you mean `left`?",
        ),
        ("split[a][b];[a]hflip", "hflip", "an output of this filter is not used"),
        ("split[a][spare];[0]hflip[c];[a]nullsink", "c", "`[c]` is not used"),
        ("[0][1]hflip", "1", "`hflip` has 1 input here, and 2 labels for that"),
        ("hflip[a][b]", "b", "`hflip` has 1 output here"),
        ("[0][1]hstack=3", "hstack", "this takes input 2"),
        ("[0][2]overlay", "2", "name an image, as in `overlay=file=logo.png`"),
        ("[0][b]overlay[x];[x]split[out][a];[a]hflip[b]", "x", "this makes a cycle"),
        ("[1]scale=8:8[b];[0][b]hstack", "hstack", "Put `scale=-2:16` before it"),
        ("[1]scale=8:8[b];[0][b]concat", "concat", "the first is 32x16 and number 2 is 8x8"),
        ("[0:v][1:a]overlay", "1:a", "is audio, and the filter takes video here"),
        ("[0:a]volume=2[a];[0][a]overlay", "a", "is audio, and the filter takes video here"),
        ("loop=-1:1", "loop", "would never end"),
        ("trim=end=1:enable=1", "1", "cannot be switched on and off"),
    ] {
        let message = usage_message(planned(text));
        let (reason, marked) = reason_and_mark(&message);
        assert!(reason.contains(wanted) && marked == place, "{text}\n{message}");
    }
}

#[test]
fn a_plans_error_is_located() {
    let chain = chain("hflip=enable=0,scale@s=h=1:height=33");
    for (index, error, wanted, place) in [
        (1, HEIGHT.reject("it is odd"), "scale@s: `h=33`: it is odd", "33"),
        (1, WIDTH.reject("it is odd"), "scale@s: option `w`: it is odd", "scale@s"),
        (0, crate::param::reject("enable", "no"), "hflip: `enable=0`: no", "0"),
        (0, anyhow!("cause").context("effect"), "hflip: effect: cause", "hflip"),
    ] {
        let message = usage_message::<()>(Err(chain.locate(index, error)));
        assert_eq!(reason_and_mark(&message), (wanted, place.to_owned()));
    }
}
