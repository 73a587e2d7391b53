use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const POINTS: &str = "0 0 0\n1 0 0\n0 1 0\n1 1 0\n0 0 1\n1 0 1\n0 1 1\n1 1 0.5\n";

fn plain() -> String {
    format!("LUT_3D_SIZE 2\n{POINTS}")
}

fn read(bytes: &[u8]) -> Result<Lut> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, bytes)?;
    read_cube(file.path())
}

#[test]
fn every_way_of_saving_gives_the_same_table() {
    let expected = parse(&plain()).unwrap();
    assert_eq!(expected.cube.as_ref().unwrap().points[7], [1.0, 1.0, 0.5]);
    let saved: [Vec<u8>; 8] = [
        format!("\u{feff}TITLE \"No. #1\"\n\n{}", plain()).replace('\n', "\r\n").into(),
        plain().replace('\n', "\r").into(),
        [b"# \xa9 J\xfcrgen\n", plain().as_bytes()].concat(),
        plain().replace(' ', " \t").replace('\n', "  # note\n  ").into(),
        plain().replace("0.5", "+5.0E-01").replace("\n1", "\n1.").trim_end().into(),
        format!("DOMAIN_MIN 0 0 0\nDOMAIN_MAX 1.0 1.0 1.0\n{}", plain()).into(),
        format!("LUT_3D_SIZE 2\nLUT_3D_INPUT_RANGE 0.0 1.0\n{POINTS}").into(),
        format!("\u{feff}{}", plain()).encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for bytes in saved {
        assert_eq!(read(&bytes).unwrap(), expected, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn each_table_gets_its_own_domain() {
    let header = "LUT_1D_SIZE 2\nLUT_3D_SIZE 2\nDOMAIN_MAX 1 2 4\nLUT_3D_INPUT_RANGE -1 3\n";
    let Lut { curves, cube } = parse(&format!("{header}0 0 0\n3 3 3\n{POINTS}")).unwrap();
    let (curves, cube) = (curves.unwrap(), cube.unwrap());
    assert_eq!((curves.domain, curves.points[1]), ([[0.0; 3], [1.0, 2.0, 4.0]], [3.0; 3]));
    assert_eq!((cube.domain, cube.points.len()), ([[-1.0; 3], [3.0; 3]], 8));
}

#[test]
fn video_range_flags_widen_the_table() {
    let cube = parse(&format!("LUT_IN_VIDEO_RANGE\nLUT_OUT_VIDEO_RANGE\n{}", plain())).unwrap();
    let Table { domain, points, .. } = cube.cube.unwrap();
    assert!((domain[0][0] + 64.0 / 876.0).abs() < 1e-9);
    assert!((points[1][0] - 959.0 / 876.0).abs() < 1e-6);
}

#[test]
fn errors_give_the_line_and_the_cause() {
    let cases = [
        (String::new(), "no LUT_3D_SIZE"),
        (POINTS.to_owned(), "line 1: LUT_3D_SIZE must come before"),
        (
            "#\r\n\r\nLUT_3D_SIZE 257".to_owned(),
            "line 3: the size 257 is not a whole number from 2 to the limit of 256",
        ),
        ("LUT_3D_SIZE 1".to_owned(), "line 1: the size 1"),
        ("LUT_3D_SIZE 256\n0 0 0".to_owned(), "1 of its 16777216 points"),
        (plain() + "0 0 0", "line 10: there are more than the 8 points"),
        (plain() + "LUT_3D_SIZE 3", "line 10: a size comes once"),
        (plain().replace("0.5", "0,5"), "line 9: `0,5` is not a finite number; use decimal points"),
        (plain().replace("0.5", "nan"), "line 9: `nan` is not a finite number"),
        (plain().replace("0.5", "1e99"), "line 9: `1e99`"),
        (plain().replace(" 0.5", ""), "line 9: expected 3 number(s), but found 2"),
        (plain() + "DOMAIN_MIN 0 1 0", "DOMAIN_MAX must be above"),
        ("LUT_3D_INPUT_RANGE 1 1".to_owned(), "line 1: the range must end above"),
        ("Mesh 4 10".to_owned(), "line 1: `Mesh` is not a keyword"),
    ];
    for (text, cause) in cases {
        let message = format!("{:#}", read(text.as_bytes()).unwrap_err());
        assert!(message.contains(cause), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn a_damaged_file_is_refused_or_gives_valid_tables(
        line in 0..9_usize,
        replaces in any::<bool>(),
        damage in "((LUT_[13]D_(SIZE|INPUT_RANGE)|DOMAIN_M(IN|AX)|TITLE|#)?\
            ( (-?[0-3](\\.5|e30|e-30)?|inf|\\PC)){0,4}\n){1,2}",
    ) {
        let text = plain();
        let mut lines: Vec<&str> = text.lines().collect();
        lines.splice(line..line + usize::from(replaces), [damage.as_str()]);
        if let Ok(Lut { curves, cube }) = parse(&lines.join("\n")) {
            prop_assert!(curves.is_some() || cube.is_some());
            for (table, axes) in [(curves, 1), (cube, 3)] {
                let Some(Table { side, domain, points }) = table else { continue };
                prop_assert!(side >= 2 && points.len() == side.pow(axes));
                prop_assert!((0..3).all(|index| domain[0][index] < domain[1][index]));
                prop_assert!(points.iter().flatten().all(|value| value.is_finite()));
            }
        }
    }
}
