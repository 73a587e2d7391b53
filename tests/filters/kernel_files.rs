//! The files of a user's kernel: what it includes, and the compiler's messages about them.

use super::own_kernels::{File, flat};
use crate::files::folder::assert_says;
use crate::support::{Run, clstream};

const HALVED: &str = "float4 pixel(Frame f, int x, int y) { return read_pixel(f, x, y) * GAIN; }\n";

/// The messages of a run in the kernel's folder.
fn messages(file: &File, chain: &str) -> String {
    let mut run = clstream();
    run.current_dir(&file.0).args(["run", "-o", "null", "-f", chain, "-i"]);
    run.arg(flat(&[0, 0, 0]).save(file.0.path())).message(0)
}

#[test]
fn includes_are_found_beside_the_file_that_names_them() {
    let text = "#include \"my lib/a.cl\" /* twice,\n over two lines */\n # include <my lib/a.cl>\n\
        #ifdef NEVER\n#include \"absent.cl\"\n#endif\n// #include \"absent.cl\"\n";
    // Each file includes the other, which their guards allow.
    let file = File::new(text)
        .with("my lib/a.cl", format!("\u{feff}#pragma once\r\n#include \"b.cl\"\r\n{HALVED}"))
        .with("my lib/b.cl", "#ifndef GAIN\n#define GAIN 0.5f\n#include \"../my lib/a.cl\"\n#endif")
        .with("b.cl", "#error this is not beside a.cl");
    assert_eq!(flat(&[136, 108, 168]).ours(&file.chain("kernel=mine.cl")), flat(&[76, 118, 148]));
}

#[test]
fn an_include_is_also_found_in_the_working_folder_where_its_pragmas_get_a_notice() {
    let file = File::new("")
        .with("looks/a.cl", format!("#include \"lib.cl\"\n{HALVED}"))
        .with("lib.cl", "#define GAIN 0.5f\n#pragma clstream space yuv");
    assert_says(&messages(&file, "kernel=looks/a.cl"), "lib.cl:2: `#pragma clstream` counts only");
}

#[test]
fn a_missing_file_and_a_cycle_are_explained_at_their_lines() {
    let file = File::new(&format!("#include \"a/x.cl\"\n#include \"a/no.cl\"\n{HALVED}"))
        .with("a/x.cl", "#include \"y.cl\"")
        .with("a/y.cl", "#include \"x.cl\"");
    let message = file.refusal("kernel=mine.cl");
    assert_says(&message, "a/x.cl includes a/y.cl includes a/x.cl");
    assert_says(&message, "mine.cl:2:2: cannot include: there is no file a/no.cl");
}

#[test]
fn warnings_name_their_file_and_line_on_every_run() {
    let text = "#if 0\n#include \"lib.cl\"\n#endif\n#include \"lib.cl\"\n\
        float4 pixel(Frame frame, int x, int y) {\n if (x < 99) return 1;\n}";
    // As code, this folder's name would end the program's `#line` and start an error.
    let folder = "\"é\n#error ";
    let file = File::new("")
        .with(&format!("{folder}/a.cl"), text)
        .with(&format!("{folder}/lib.cl"), "\n\nint unused(void) {}");
    for _ in 0..2 {
        let message = messages(&file, &format!("kernel='{folder}/a.cl'"));
        assert_says(&message, &format!("{folder}/lib.cl:3:19: warning: non-void function"));
        assert_says(&message, &format!("{folder}/a.cl:7:1: warning: non-void function"));
        assert_eq!(message.matches("warning: ").count(), 2, "{message}");
    }
}

#[test]
fn a_clean_kernel_gets_no_warning() {
    let file = File::new(&format!("#pragma clstream feedback last\n#define GAIN 1\n{HALVED}"));
    let message = messages(&file, "kernel=mine.cl");
    assert!(!message.contains("warning"), "{message}");
}

#[test]
fn an_output_does_not_replace_a_texture() {
    let file = File::new(&format!("#pragma clstream texture t file=out.y4m\n{HALVED}"));
    assert_says(&file.refusal("kernel=mine.cl"), "both input and output");
}
