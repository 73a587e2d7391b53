use std::fs;
use std::process::Command;

use super::*;
use crate::chain::{quote, read_filter_file};

#[track_caller]
fn assert_reads_as(cases: &[(&str, &str)]) {
    for (text, printed) in cases {
        assert_eq!(chain(text).to_string(), *printed, "{text}");
    }
}

#[test]
fn empty_text_is_the_identity() {
    assert!(chain("").links.is_empty() && chain(" \r\n\t").links.is_empty());
}

#[test]
fn values_fill_options_by_position_then_by_name() {
    assert_reads_as(&[
        ("scale=48:32:0:lanczos", "scale=w=48:h=32:interl=0:flags=lanczos"),
        ("scale=48:height=32", "scale=w=48:h=32"),
        ("scale=48:h=1:width=2:h=3", "scale=w=2:h=3"),
        ("scale=,scale=48:", "scale,scale=w=48"),
        (" scale =\n w = 48 :\th = 32 ,\r\n hflip \n", "scale=w=48:h=32,hflip"),
        ("hflip,\\\nhflip", "hflip,hflip"),
    ]);
}

#[test]
fn only_quotes_and_backslashes_protect() {
    assert_reads_as(&[
        ("scale='min(iw,48)':32", "scale=w='min(iw,48)':h=32"),
        (r"scale=min(iw\,48):32", "scale=w='min(iw,48)':h=32"),
        ("scale='w=48:h=32'", "scale=w=48:h=32"),
        ("scale='48:32", "scale=w=48:h=32"),
    ]);
}

#[test]
fn double_quotes_go_only_when_they_surround_the_arguments() {
    assert_reads_as(&[(r#"scale="48:32",hflip"#, "scale=w=48:h=32,hflip")]);
    assert_eq!(chain(r#"metadata="a":"b""#).links[0].args.get(&KEY), r#""b""#);
}

#[test]
fn values_are_unquoted_as_ffmpeg_does() {
    let mut values: Vec<String> = [
        " a  b ",
        "' a '",
        r"'\ a\ '",
        r"a\ ",
        r"\' a \'",
        r"a\\:b",
        r"'a\:b'",
        r"a\,b\;c\[d\]",
        "'a,b;[c]'",
        r"a\\\\b",
        r"'a\\b'",
        r"a\b",
        r"it\\\'s",
        r"'it\'\''s'",
        "a''b",
        r#""a""#,
        "x y=z",
        "a@b#c",
        r"a\\",
        "é→",
    ]
    .map(String::from)
    .into();
    values.extend([r" C:\it's [a],b;c=d ", "k=v", "'"].map(quote));
    let filters = values.iter().enumerate().map(|(n, value)| format!("metadata=add:k{n}:{value}"));
    let text = Vec::from_iter(filters).join(",");
    let ours = chain(&text).links.into_iter().map(|link| link.args);
    let ours = Vec::from_iter(ours.map(|args| format!("{}={}", args.get(&KEY), args.get(&VALUE))));

    let output = Command::new("ffmpeg")
        .args(["-v", "error", "-nostdin", "-f", "lavfi", "-i", "color=s=2x2:d=0.04", "-vf"])
        .args([&format!("{text},metadata=print:file=-"), "-f", "null", "-"])
        .output()
        .unwrap();
    let theirs = String::from_utf8(output.stdout).unwrap();
    assert_eq!(ours, Vec::from_iter(theirs.lines().skip(1)));
}

#[test]
fn labels_that_keep_the_chain_linear_change_nothing() {
    for text in [
        "[v]hflip[v];[v]scale[v]",
        "[in]hflip[in];[in]scale[out]",
        "[in]hflip,scale[out]",
        "[0:v] hflip [a] ; [a] scale [v]",
        "hflip[a],[a]scale",
        "[0:v]hflip,scale[v];\n",
        "sws_flags=lanczos;[in]hflip,scale=flags=bicubic",
    ] {
        let names = Vec::from_iter(chain(text).links.iter().map(|link| link.filter.name));
        assert_eq!(names, ["hflip", "scale"], "{text}");
    }
}

#[test]
fn sws_flags_are_the_default_of_each_scale() {
    assert_reads_as(&[(
        "sws_flags=lanczos; scale,hflip,scale=flags=bicubic",
        "scale=flags=lanczos,hflip,scale=flags=bicubic",
    )]);
}

#[test]
fn every_filter_takes_enable() {
    let links = chain("hflip=enable='between(t,1,2)*lt(n,w+h)',hflip").links;
    let at =
        |t| links[0].enable.as_ref().unwrap().eval(&[("t", t), ("n", 0.), ("w", 1.), ("h", 1.)]);
    assert_eq!([at(0.5), at(1.0), at(2.0), at(2.5)], [0.0, 1.0, 1.0, 0.0]);
    assert!(links[1].enable.is_none());
}

#[test]
fn an_open_filter_keeps_undeclared_options() {
    let chain = chain("kernel=a.cl:gain=1:enable=1:size=3:gain=2,kernel='b c.cl'");
    let pair = |key: &str, value: &str| (key.to_owned(), value.to_owned());
    assert_eq!(chain.links[0].args.extra(), [pair("size", "3"), pair("gain", "2")]);
    assert_eq!(chain.files(), ["a.cl", "b c.cl"].map(PathBuf::from));
}

#[test]
fn options_change_in_every_filter_with_the_instance_name() {
    let chain = chain("scale@a=48,scale@b=48,scale@a,kernel@k");
    assert_eq!(
        chain.with_options("a", &["width=min(iw,2)", "enable=0"]).unwrap(),
        "scale@a=w='min(iw,2)':enable=0,scale@b=w=48,scale@a=w='min(iw,2)':enable=0,kernel@k"
    );
    assert!(chain.with_options("kernel@k", &["g=1,hflip"]).unwrap().ends_with("@k=g='1,hflip'"));
}

#[test]
fn a_bad_change_of_options_is_refused() {
    let named = chain("scale@small,kernel@k");
    for (instance, change, reason) in [
        ("smal", "h=1", "no instance `smal`. Did you mean `small`? It has `small`, `k`."),
        ("small", "h", "`h` is not KEY=VALUE"),
        ("small", "x=1", "scale@small: there is no option `x`."),
        ("small", "h=-1", "scale@small: `h=-1`: the value is too small."),
        ("k", "a,hflip=1", "there is no option `a,hflip`."),
        ("k", &format!("a={}", "1".repeat(70_000)), "limit of 64 KiB"),
    ] {
        let message = usage_message(named.with_options(instance, &[change]));
        assert!(message.contains(reason), "{message}");
    }
    assert!(usage_message(chain("scale").with_options("scale", &["h=1"])).contains("@INSTANCE"));
}

#[test]
fn a_filter_file_is_read_as_editors_save_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |bytes: &[u8]| {
        fs::write(&file, bytes).unwrap();
        read_filter_file(file.path())
    };
    let saved = "\u{feff}# Café's chain, [old]\r\nscale=48: \r\n\t# h\r\n\t32,\r\n\r\nhflip ";
    assert_eq!(chain(&read(saved.as_bytes()).unwrap()).to_string(), "scale=w=48:h=32,hflip");
    assert!(usage_message(parse(&read(b"# \xe9\n\nhflop").unwrap())).contains("line 3, column 1"));
    assert_eq!(chain(&read(b"# Mirror\rhflip\r").unwrap()).to_string(), "hflip");
    assert!(usage_message(read(b"h\0f\0")).contains("NUL"));
    assert!(usage_message(read(&[b' '; 65_537])).contains("limit of 64"));
    assert!(usage_message(read_filter_file("no/such.vf".as_ref())).contains("no/such.vf"));
}

#[test]
fn a_chain_is_limited_to_256_filters_and_64_kib() {
    assert_eq!(chain(&["hflip"; 256].join(",")).links.len(), 256);
    assert!(usage_message(parse(&["hflip"; 257].join(","))).contains("limit of 256 filters"));
    let longest = format!("scale=11{}", "+1".repeat(32_764));
    assert_eq!((longest.len(), chain(&longest).links.len()), (65_536, 1));
    assert!(usage_message(parse(&(longest + " "))).contains("limit of 64 KiB"));
}

#[test]
fn pads_without_labels_are_bound_as_in_ffmpeg() {
    use crate::chain::Source::{Input, Node};
    let input = |number| Input { number, track: 0 };
    for (text, sources) in [
        ("overlay", [input(0), input(1)]),
        ("[1]hflip[b];[b]overlay", [Node { node: 0, pad: 0 }, input(0)]),
        ("hflip,[1:v]overlay", [input(1), Node { node: 0, pad: 0 }]),
        ("split,hstack", [Node { node: 0, pad: 0 }, Node { node: 0, pad: 1 }]),
        ("[ 0:v ] hflip [a] , [0:v] [a] hstack", [input(0), Node { node: 0, pad: 0 }]),
        ("movie=a.png[mark];[in][mark]overlay[out]", [input(0), Node { node: 0, pad: 0 }]),
    ] {
        let chain = Chain::parse(text).unwrap();
        for chain in [Chain::parse(&chain.to_string()).unwrap(), chain] {
            let last = chain.wiring.nodes.last().unwrap();
            assert_eq!(Vec::from_iter(last.inputs.iter().map(|pad| pad.source)), sources, "{text}");
        }
    }
}
