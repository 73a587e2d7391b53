use gst::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::check::check;
use super::letters::{Fault, Variables};
use super::{letters, syntax, values};
use crate::chain::Chain;

const AWKWARD_TEXT: &str = r#"([\\'":=,;!()\[\]{}<>$@#. \n\r\t]|[a-c]|NULL|\$\{V\}|\PC){0,8}"#;

fn variables(pairs: &[(&str, &str)]) -> Variables {
    pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

fn try_pipeline(text: &str, pairs: &[(&str, &str)]) -> Result<gst::Pipeline, Fault> {
    gst::init().unwrap();
    check(text, &variables(pairs), None)?.build()
}

fn property<T: for<'a> gst::glib::value::FromValue<'a> + 'static>(
    text: &str,
    pairs: &[(&str, &str)],
    (element, key): (&str, &str),
) -> T {
    let pipeline = try_pipeline(text, pairs).unwrap_or_else(|fault| panic!("{text}: {fault:?}"));
    pipeline.by_name(element).unwrap().property(key)
}

fn location(text: &str, pairs: &[(&str, &str)]) -> String {
    property(text, pairs, ("filesrc0", "location"))
}

fn caps(text: &str, pairs: &[(&str, &str)]) -> gst::Caps {
    let pipeline = try_pipeline(text, pairs).unwrap_or_else(|fault| panic!("{text}: {fault:?}"));
    pipeline
        .iterate_all_by_element_factory_name("capsfilter")
        .next()
        .unwrap()
        .unwrap()
        .property("caps")
}

/// The chain that `chain=WRITTEN` stands for.
fn chain(written: &str, pairs: &[(&str, &str)]) -> anyhow::Result<String> {
    let (text, variables) = (format!("clfilter chain={written}"), variables(pairs));
    let items = syntax::parse(&letters::read(&text, &variables).unwrap()).unwrap();
    Ok(Chain::parse(&values::chain(&items[0].properties[0].value)?)?.to_string())
}

#[test]
fn values_are_read_as_written() {
    for (written, meant) in [
        (r"a.mp4 # it's ${not a variable", "a.mp4"),
        (r"take#2.mp4", "take#2.mp4"),
        (r#""a # b ! c""#, "a # b ! c"),
        (r#"'say "hi"'"#, r#"say "hi""#),
        (r"it's\ here", "it's here"),
        (r#""a \"b\" \\""#, r#"a "b" \"#),
        (r"\${V}$V", "${V}$V"),
        ("${V:-a b}.${W:-}x", "a b.x"),
        ("a\\  \nb", "ab"),
        ("a # a comment does not go on \\", "a"),
        (r#""""#, ""),
    ] {
        assert_eq!(location(&format!("filesrc location = {written}\n! fakesink"), &[]), meant);
    }
    assert_eq!(location("filesrc location=${V:-a} ! fakesink", &[("V", "")]), "a");
}

#[test]
fn a_pasted_command_means_what_it_does_in_a_shell() {
    for (command, meant) in [
        ("$ gst-launch-1.0 -e -v filesrc \\\n  location='a b' \\\n  ! fakesink", "a b"),
        (
            "# Note\nGST_DEBUG=2 /usr/bin/gst-launch-1.0 filesrc 'location=it'\\''s' '!' fakesink",
            "it's",
        ),
        (r#"gst-launch-1.0 --gst-debug 2 filesrc location=\"a\ b\" \! fakesink -e"#, "a b"),
        (r##"gst-launch-1.0 filesrc location="#1 \$a" ! fakesink # done"##, "#1 $a"),
        (r#"gst-launch-1.0 filesrc location="" blocksize=1 ! fakesink"#, ""),
        ("gst-launch-1.0.exe filesrc ^\n location=a ! fakesink", "a"),
    ] {
        assert_eq!(location(command, &[]), meant);
    }
    let home = std::env::home_dir().unwrap().join("a");
    assert_eq!(location("gst-launch-1.0 filesrc location=~/a ! fakesink", &[]), home);
}

#[test]
fn caps_may_be_spread_quoted_or_escaped() {
    gst::init().unwrap();
    let meant: gst::Caps = "video/x-raw(memory:X),format={I420,NV12},width=8".parse().unwrap();
    for written in [
        "video/x-raw(memory:X), # comment!\n format={ I420, NV12 },\n width=(int)8",
        "'video/x-raw(memory:X), format={I420,NV12}, width=8'",
        r"video/x-raw\(memory:X\)\,\ format=\{I420,NV12\},width=${W:-8}",
        r#"capsfilter caps="video/x-raw(memory:X), format={I420,NV12}, width=${W:-8}""#,
    ] {
        assert_eq!(caps(&format!("fakesrc ! {written} ! fakesink"), &[]), meant);
    }
    let whole = [("C", "video/x-raw(memory:X),format={I420,NV12},width=8")];
    assert_eq!(caps("fakesrc!${C}!fakesink", &whole), meant);
    let pasted =
        r#"gst-launch-1.0 udpsrc caps="application/x-rtp, s=(string)\"Z\\=\\,a\"" ! fakesink"#;
    let caps: gst::Caps = property(pasted, &[], ("udpsrc0", "caps"));
    assert_eq!(caps.structure(0).unwrap().get::<&str>("s"), Ok("Z=,a"));
}

#[test]
fn branches_bins_uris_and_children_are_gstreamers_own() {
    let text = "file:///a%20b ! tee name=t
        t. ! bin.( name=b queue ! identity ) ! mix.sink_3
        t.src_5 ! ( queue ) ! fakesink
        compositor name=mix sink_3::xpos=-7 ! fakesink";
    let pipeline = try_pipeline(text, &[]).unwrap();
    let pad = |element, pad| pipeline.by_name(element).unwrap().static_pad(pad).unwrap();
    assert_eq!(pad("mix", "sink_3").property::<i32>("xpos"), -7);
    assert_eq!(pad("mix", "sink_3").peer().unwrap().parent().unwrap().name(), "b");
    assert!(pad("t", "src_5").is_linked());
    let source = pad("t", "sink").peer().unwrap().parent().unwrap();
    assert_eq!(source.property::<String>("location"), "/a b");
}

#[test]
fn a_variable_in_a_chain_is_one_value_or_whole_filters() {
    let read = |written, value| chain(written, &[("V", value)]).map_err(|e| e.to_string());
    assert_eq!(read("${V}", "null@a,null@b").unwrap(), "null@a,null@b");
    assert_eq!(
        read("null@a,${V},null@d", "null@b, null@c").unwrap(),
        "null@a,null@b,null@c,null@d"
    );
    assert_eq!(read("null@a,${V}", "").unwrap(), "null@a");
    assert!(read("null@a,${V},null@d", "null,").is_err());
    assert_eq!(read("null@${V}", "a,null").unwrap(), "'null@a,null'");
    assert_eq!(
        read(r#""null=enable='gt(t,${V})'""#, "min(1,2)").unwrap(),
        "null=enable='gt(t,min(1,2))'"
    );
    for value in ["1,null", "1:enable=0", "1',null=enable='1"] {
        assert!(read("null=enable=${V}", value).unwrap_err().contains(&format!("enable={value}`")));
    }
}

#[test]
fn faults_give_their_line_and_a_way_out() {
    let deep = format!("\n{}", "( ".repeat(65));
    for (text, part) in [
        ("fakesrc\n! videoscal ! fakesink", "Did you mean `videoscale`?"),
        ("fakesrc\n! nvh264enc-absent ! fakesink", "gstreamer1.0-plugins-bad is installed, but"),
        ("fakesrc\n num-bufers=1 ! fakesink", "Did you mean `num-buffers`?"),
        ("fakesrc \\\n num-buffers=-5 ! fakesink", "`-5` is not a value"),
        ("fakesrc\n! video/x-raw,widht=8 ! fakesink", "Did you mean `width`?"),
        ("fakesrc\n! video/x-raw,width ! fakesink", "is not caps"),
        ("fakesrc\n video/x-raw ! fakesink", "on both sides"),
        ("audiotestsrc\n! videoscale ! fakesink", "could not link audiotestsrc0 to videoscale0"),
        ("fakesrc ! tee name=split\n splt. ! fakesink", "Did you mean `split`?"),
        ("fakesrc name=a\n! fakesink name=a", "line 1 has the name `a` too"),
        ("fakesrc\n! queue\n fakesink", "`queue` goes nowhere"),
        ("fakesrc\n! ! fakesink", "no element comes before"),
        ("fakesrc\n!", "no element comes after"),
        ("fakesrc !\n sync=1", "does not follow an element"),
        ("filesrc\n location= ! fakesink", "has no value"),
        ("filesrc\n location=\"a\n ! fakesink", "quote is not closed"),
        ("filesrc\n location=my film.mp4 fakesink", "needs quotes"),
        ("filesrc\n location=${IN} ! fakesink", "add IN=VALUE"),
        ("filesrc\n location=${IN ! fakesink", "`${NAME:-default}`"),
        ("\n( fakesrc ! fakesink", "is not closed"),
        ("\nnosuch://a ! fakesink", "cannot read nosuch://a"),
        ("gst-launch-1.0 filesrc \\\n location=$IN ! fakesink", "`${NAME}`"),
        ("gst-launch-1.0 fakesrc ! fdsink \\\n | ffplay -", "needs a shell"),
        ("fakesrc\n\0", "NUL"),
        ("compositor\n sink_1::xpso=1 ! fakesink", "Did you mean `xpos`?"),
        ("compositor\n sink_1::xpos=left ! fakesink", "`left` is not a value"),
        ("fakesrc\n! queue.( queue ) ! fakesink", "not a kind of bin"),
        (&deep, "limit of 64"),
    ] {
        let Fault { line, reason } = try_pipeline(text, &[]).unwrap_err();
        assert!(line == Some(2) && reason.contains(part), "{text}: {line:?}: {reason}");
    }
    let unused = try_pipeline("filesrc location=${INPUT} ! fakesink", &[("INPT", "a")]);
    assert!(unused.unwrap_err().reason.contains("Did you mean `INPUT`?"));
    assert!(try_pipeline("# only\n", &[]).unwrap_err().reason.contains("no elements"));
}

fn nearly_a_pipeline() -> impl Strategy<Value = String> {
    let word = "fakesrc|fakesink|queue|!|!|!|tee name=t|t\\.|\\(|\\)|a/b,c=|name=|#|\n|\\$\\{V:-|";
    let part = (word, prop::option::weighted(0.2, AWKWARD_TEXT));
    let parts = prop::collection::vec(part.prop_map(|(a, b)| a + &b.unwrap_or_default()), 0..8);
    ("|gst-launch-1\\.0 ", parts).prop_map(|(command, parts)| command + &parts.join(" "))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn any_text_is_built_or_refused_at_one_of_its_lines(text in nearly_a_pipeline()) {
        if let Err(Fault { line: Some(line), .. }) = try_pipeline(&text, &[]) {
            prop_assert!((1..=text.split('\n').count()).contains(&line));
        }
    }

    #[test]
    fn a_variable_is_one_value_of_a_property(
        value in AWKWARD_TEXT, quote in "|\"|'", command in "|gst-launch-1\\.0 "
    ) {
        let text = format!("{command}filesrc location={quote}${{V}}{quote} name=filesrc0 ! fakesink");
        prop_assert_eq!(location(&text, &[("V", &value)]), value);
    }

    #[test]
    fn a_variable_is_one_value_of_an_element_in_a_property(value in AWKWARD_TEXT) {
        let text = r#"playsink video-sink="filesink location=${V} append=true" name=p"#;
        let sink: gst::Element = property(text, &[("V", &value)], ("p", "video-sink"));
        prop_assert_eq!(sink.property::<String>("location"), value);
    }

    #[test]
    fn a_variable_is_one_value_of_caps(value in AWKWARD_TEXT) {
        let text = r#"fakesrc ! a/b,bare=(string)${V},quoted=(string)"x${V}" ! fakesink"#;
        let caps = caps(text, &[("V", &value)]);
        let meant = gst::Caps::builder("a/b").field("bare", &value).field("quoted", format!("x{value}"));
        prop_assert_eq!(caps, meant.build());
    }

    #[test]
    fn a_variable_adds_no_element(value in AWKWARD_TEXT, tail in "| ! queue| queue") {
        let value = format!("queue{value}{tail}");
        if let Ok(pipeline) = try_pipeline("fakesrc ! ${V} ! fakesink", &[("V", &value)]) {
            prop_assert_eq!((value.as_str(), pipeline.children().len()), ("queue", 3));
        }
    }
}
