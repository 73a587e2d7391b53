//! Setting one option. Control sources are in `tests/plugin`.

use gst::prelude::*;

use super::rig::*;
use crate::chain::Chain;
use crate::filters;

fn proxy(rig: &Rig) -> &gst::ChildProxy {
    rig.filter.dynamic_cast_ref().unwrap()
}

fn set_option(rig: &Rig, instance: &str, option: &str, value: &str) -> Option<String> {
    rig.filter.emit_by_name("set-option", &[&instance, &option, &value])
}

#[test]
fn a_property_changes_one_option_from_the_next_frame_on() {
    let rig = Rig::new("null,mask@cover=0 0 1 1:color=0x101010");
    let cover = proxy(&rig).child_by_name("cover").unwrap();
    assert_eq!((proxy(&rig).children_count(), cover.property("cells")), (1, 6));
    cover.set_property("color", "0x202020");
    let rig = rig.start(GRAY);
    rig.push_gray([1]);
    cover.set_property("enable", false);
    rig.push_gray([2]);
    assert_eq!(set_option(&rig, "cover", "enable", "gte(n,3)"), None);
    rig.push_gray([3, 4]);
    assert_eq!(rig.shades(), [32, 2, 3, 32]);
    let chain: String = rig.filter.property("chain");
    assert!(chain.starts_with("null,mask@cover=regions=0 0 1 1:color=0x202020:enable="), "{chain}");
}

#[test]
fn a_refused_value_changes_nothing() {
    let rig = Rig::new("scale@fit=8:4").start(GRAY);
    proxy(&rig).set_child_property("fit::flags", "lanczoss");
    assert_eq!(rig.messages(gst::MessageType::Warning).len(), 1);
    for (instance, option, value, cause) in [
        ("fit", "w", "4", "needs a restart"),
        ("fit", "flag", "area", "Did you mean `flags`?"),
        ("fot", "w", "8", "no instance `fot`"),
        ("fit", "flags", "area,hflip", "area,hflip"),
    ] {
        let refusal = set_option(&rig, instance, option, value).unwrap();
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(rig.filter.property::<String>("chain"), "scale@fit=8:4");
}

#[test]
fn a_value_that_is_refused_before_the_start_fails_it_until_it_is_mended() {
    let rig = Rig::new("mask@cover=none");
    proxy(&rig).set_child_property("cover::roi", "face,plate");
    assert!(rig.filter.set_state(gst::State::Ready).is_err());
    assert!(rig.errors()[0].message().contains("roi=face,plate"));
    proxy(&rig).set_child_property("cover::roi", "face|plate");
    rig.filter.set_state(gst::State::Ready).unwrap();
}

#[test]
fn new_options_and_caps_keep_a_kernels_text_and_its_child() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let pragma = |name| format!("#pragma clstream param {name} default=0 min=0 max=1\n");
    let pixel = "float4 pixel(Frame f, int x, int y) { return f.params.a + f.params.b; }";
    std::fs::write(&file, pragma("a") + &pragma("b") + pixel).unwrap();
    let rig = Rig::new(&format!("kernel@k={}:a=0", file.path().display())).start(GRAY);
    let child = proxy(&rig).child_by_name("k").unwrap();
    rig.push_gray([0]);
    std::fs::write(&file, "a mistake").unwrap();
    assert!(rig.change(&rig.filter.property::<String>("chain")).is_some());
    assert_eq!(set_option(&rig, "k", "b", "0.2"), None);
    child.set_property("a", 0.2);
    rig.push_gray([1]);
    rig.set_caps(&format!("{GRAY},pixel-aspect-ratio=2/1"));
    rig.push_gray([2]);
    assert_eq!(rig.shades(), [0, 102, 102]);
}

#[test]
fn a_zoom_goes_on_while_another_filters_option_changes() {
    let last_frame = |is_changed: bool| {
        let rig = Rig::new("geq=lum=16*X,zoompan=z=pzoom+0.5:d=1:s=16x8,eq@look").start(GRAY);
        rig.push_gray(0..3);
        assert!(!is_changed || set_option(&rig, "look", "saturation", "1").is_none());
        rig.push_gray([3]);
        bytes_of(&rig.finish()[3])
    };
    assert_eq!(last_frame(true), last_frame(false));
}

#[test]
fn a_child_lasts_as_long_as_its_filter() {
    let rig = Rig::new("gblur@soft=2,eq@look");
    let [soft, look] = ["soft", "eq@look"].map(|name| proxy(&rig).child_by_name(name).unwrap());
    assert_eq!(rig.change("hflip,gblur@soft=3,hue@look"), None);
    assert_eq!(
        (proxy(&rig).child_by_name("soft"), soft.property("sigma")),
        (Some(soft.clone()), 3.0)
    );
    assert_ne!(proxy(&rig).child_by_name("look").unwrap(), look);
    look.set_property("contrast", 2.0);
    assert_eq!(rig.filter.property::<String>("chain"), "hflip,gblur@soft=3,hue@look");
    drop(rig);
    soft.set_property("sigma", 1.0);
    assert_eq!(soft.downcast::<gst::Object>().unwrap().parent(), None);
}

#[test]
fn every_option_that_can_be_is_a_property() {
    let rig = Rig::new("");
    for filter in filters::ALL.iter() {
        let mut chain = Chain::parse(filter.examples[0]).unwrap();
        let link = chain.links.iter_mut().find(|link| link.filter.name == filter.name);
        link.unwrap().instance = Some("it".into());
        rig.filter.set_property("chain", chain.to_string());
        let child = proxy(&rig).child_by_name("it").unwrap_or_else(|| panic!("{chain}"));
        let supported = filter.params.iter().filter(|it| it.is_supported()).map(|it| it.name());
        for name in supported.filter(|name| !name.starts_with(|c: char| c.is_ascii_digit())) {
            let property = child.find_property(&name.replace('_', "-")).unwrap();
            assert_eq!(property.nick(), name, "{}", filter.name);
            assert_eq!(child.property_value(property.name()).type_(), property.value_type());
        }
    }
}
