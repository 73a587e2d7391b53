//! A pasted `gst-launch-1.0` command, which has the shell's quoting on top of GStreamer's.

use super::letters::{Fault, Letter, Scanner, template};

type Word<'a> = Vec<Letter<'a>>;

/// The options of `gst-launch-1.0` whose value may be the next word.
const OPTIONS_WITH_VALUE: [&str; 4] = ["-X", "--exclude", "--gst-debug", "--gst-debug-level"];

/// The description that the command would pass to GStreamer. Other text is returned as it is.
pub fn unwrap_command(letters: Vec<Letter>) -> Result<Vec<Letter>, Fault> {
    let mut scanner = Scanner(&letters);
    if !skip_command(&mut scanner) {
        return Ok(letters);
    }
    let mut description = Vec::new();
    while let Some(first) = scanner.skip_space() {
        let word = shell_word(&mut scanner)?;
        match template(&word).as_str() {
            option if OPTIONS_WITH_VALUE.contains(&option) => {
                scanner.skip_space();
                shell_word(&mut scanner)?;
            }
            option if is_option(option) => {}
            // It continues a line on Windows.
            "^" => {}
            _ => description.extend(as_one_word(word).into_iter().chain([first.with(' ')])),
        }
    }
    Ok(description)
}

/// Moves past `gst-launch-1.0`, and past a prompt or debugging settings before it.
fn skip_command(scanner: &mut Scanner) -> bool {
    loop {
        scanner.skip_space();
        let word = template(scanner.take_until(|letter| letter.symbol.is_whitespace()));
        if word != "$" && !word.starts_with("GST_DEBUG") {
            return word.rsplit('/').next().is_some_and(|name| name.starts_with("gst-launch"));
        }
    }
}

fn is_option(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|name| name.starts_with(|it: char| !it.is_ascii_digit()))
}

fn shell_word<'a>(scanner: &mut Scanner<'_, 'a>) -> Result<Word<'a>, Fault> {
    let mut word = Word::new();
    let mut quote: Option<Letter> = None;
    while let Some(letter) = scanner.take_if(|symbol| quote.is_some() || !symbol.is_whitespace()) {
        match (quote.map(|quote| quote.symbol), letter.symbol) {
            (Some(open), symbol) if symbol == open => {
                quote = None;
                if scanner.peek().is_none_or(char::is_whitespace) && ends_with_equals(&word) {
                    word.extend([letter.with('"'); 2]);
                }
            }
            (Some('\''), _) => word.push(letter),
            (None, '\'' | '"') => quote = Some(letter),
            (None, '\\') => word.extend(scanner.take()),
            (_, '\\') => word.push(scanner.take_if(|it| "$`\"\\".contains(it)).unwrap_or(letter)),
            (_, '$')
                if scanner.peek().is_some_and(|next| next.is_alphanumeric() || next == '_') =>
            {
                let reason = "write a variable as `${NAME}`, and give it as NAME=VALUE";
                return Err(Fault::at(letter.line, reason));
            }
            (_, '$') if scanner.peek() == Some('(') => return Err(needs_shell(letter)),
            (_, '`') | (None, '|' | '&' | '<' | '>' | ';') => return Err(needs_shell(letter)),
            (None, '~') if scanner.peek() == Some('/') && ends_with_equals(&word) => {
                let home = std::env::home_dir().ok_or_else(|| needs_shell(letter))?;
                word.extend(home.to_string_lossy().chars().map(|symbol| letter.with(symbol)));
            }
            _ => word.push(letter),
        }
    }
    quote.map_or(Ok(word), |quote| Err(Fault::at(quote.line, "a quote is not closed")))
}

/// Whether the word so far is `KEY=`.
fn ends_with_equals(word: &[Letter]) -> bool {
    word.iter().position(|letter| letter.symbol == '=').is_some_and(|at| at + 1 == word.len())
}

fn needs_shell(letter: Letter) -> Fault {
    let symbol = letter.symbol;
    Fault::at(
        letter.line,
        format!("`{symbol}` needs a shell; remove it, or put it in single quotes"),
    )
}

/// Protects what would split the word, or start a comment or a quote, when it is read again.
fn as_one_word(word: Word) -> Word {
    let mut scanner = Scanner(&word);
    let (mut protected, mut is_quoted) = (Word::new(), false);
    while let Some(letter) = scanner.take() {
        is_quoted ^= letter.symbol == '"';
        if !is_quoted && (letter.symbol.is_whitespace() || "#'".contains(letter.symbol)) {
            protected.push(letter.with('\\'));
        }
        protected.push(letter);
        if letter.symbol == '\\' {
            protected.push(scanner.take().unwrap_or(letter));
        }
    }
    protected
}
