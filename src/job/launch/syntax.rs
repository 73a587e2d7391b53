//! From letters to the elements, properties, links and caps written in them. Names are not looked
//! up here.

use std::ops::Range;

use super::letters::{Fault, Letter, Scanner, plain, template};

const MAX_BIN_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Element,
    /// `name.`, `name.pad` or `.pad`.
    Reference,
    Uri,
    /// `!`, or `:` to link every pad.
    Link,
    Caps,
    /// `(`, with the kind of bin as its text.
    Open,
    Close,
}

pub struct Item<'a> {
    pub kind: Kind,
    pub line: usize,
    pub text: Vec<Letter<'a>>,
    pub properties: Vec<Property<'a>>,
}

pub struct Property<'a> {
    pub line: usize,
    pub key: String,
    pub value: Vec<Letter<'a>>,
}

impl<'a> Item<'a> {
    pub fn property(&self, key: &str) -> Option<&Property<'a>> {
        self.properties.iter().rfind(|property| property.key == key)
    }

    pub fn letters(&self) -> impl Iterator<Item = Letter<'a>> {
        self.text.iter().chain(self.properties.iter().flat_map(|property| &property.value)).copied()
    }
}

pub fn parse<'a>(letters: &[Letter<'a>]) -> Result<Vec<Item<'a>>, Fault> {
    let mut scanner = Scanner(letters);
    let mut items: Vec<Item> = Vec::new();
    while let Some(first) = scanner.skip_space() {
        let line = first.line;
        let Some(property) = property(&mut scanner, line)? else {
            let (kind, text) = item(&mut scanner, first)?;
            items.push(Item { kind, line, text, properties: Vec::new() });
            continue;
        };
        let owner = items.last_mut().filter(|it| matches!(it.kind, Kind::Element | Kind::Open));
        let orphan = || Fault::at(line, format!("`{}=` does not follow an element", property.key));
        owner.ok_or_else(orphan)?.properties.push(property);
    }
    Ok(items)
}

/// Reads `key=value`, if that comes next.
fn property<'a>(scanner: &mut Scanner<'_, 'a>, line: usize) -> Result<Option<Property<'a>>, Fault> {
    let mut ahead = *scanner;
    let is_in_key = |symbol: char| symbol.is_ascii_alphanumeric() || "-_:%@".contains(symbol);
    let key = template(ahead.take_until(|letter| !is_in_key(letter.symbol)));
    ahead.skip_space();
    if key.is_empty() || ahead.take_if(|symbol| symbol == '=').is_none() {
        return Ok(None);
    }
    if ahead.peek().is_none_or(char::is_whitespace)
        && ahead.skip_space().is_none_or(|next| next.symbol == '!')
    {
        return Err(Fault::at(line, format!("`{key}=` has no value; an empty one is `\"\"`")));
    }
    let value = word(&mut ahead)?;
    *scanner = ahead;
    Ok(Some(Property { line, key, value }))
}

fn item<'a>(
    scanner: &mut Scanner<'_, 'a>,
    first: Letter<'a>,
) -> Result<(Kind, Vec<Letter<'a>>), Fault> {
    if let Some(mark) = scanner.take_if(|symbol| "!:()".contains(symbol)) {
        return Ok(match mark.symbol {
            '(' => (Kind::Open, Vec::new()),
            ')' => (Kind::Close, Vec::new()),
            _ => (Kind::Link, vec![mark]),
        });
    }
    let mut ahead = *scanner;
    let head = ahead.take_until(|it| it.symbol.is_whitespace() || "!()".contains(it.symbol));
    let text = match (kind_of(&template(head)), head) {
        _ if "\"'".contains(first.symbol) => word(scanner)?,
        (Kind::Uri, _) => word(scanner)?,
        (Kind::Caps, _) => caps(scanner)?,
        (_, [bin @ .., dot]) if dot.symbol == '.' && ahead.take_if(|it| it == '(').is_some() => {
            *scanner = ahead;
            return Ok((Kind::Open, bin.to_vec()));
        }
        _ => {
            *scanner = ahead;
            head.to_vec()
        }
    };
    Ok((kind_of(&plain(&text)), text))
}

fn kind_of(text: &str) -> Kind {
    let rest = text.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || "+-_".contains(it));
    match rest.chars().next() {
        _ if rest.starts_with("://") => Kind::Uri,
        Some('/') if rest != text => Kind::Caps,
        Some('.') => Kind::Reference,
        _ => Kind::Element,
    }
}

/// Reads up to the next white space, or the whole of a quotation, and removes one layer of quoting.
fn word<'a>(scanner: &mut Scanner<'_, 'a>) -> Result<Vec<Letter<'a>>, Fault> {
    let mut word = Vec::new();
    if let Some(quote) = scanner.take_if(|symbol| "\"'".contains(symbol)) {
        quotation(scanner, quote, |_, letter| word.push(letter))?;
        if scanner.peek().is_some_and(|next| "!)".contains(next)) {
            return Ok(word);
        }
    }
    while let Some(letter) = scanner.take_if(|symbol| !symbol.is_whitespace()) {
        unquoted_letter(scanner, letter, &mut word)?;
    }
    Ok(word)
}

/// Reads up to the next link. Caps may hold spaces, line breaks and comments.
fn caps<'a>(scanner: &mut Scanner<'_, 'a>) -> Result<Vec<Letter<'a>>, Fault> {
    let mut caps = Vec::new();
    while let Some(letter) = scanner.take_if(|symbol| symbol != '!') {
        if !letter.symbol.is_whitespace() {
            unquoted_letter(scanner, letter, &mut caps)?;
        } else if scanner.skip_space().is_none_or(|next| "!:".contains(next.symbol)) {
            break;
        } else {
            caps.push(letter.with(' '));
        }
    }
    Ok(caps)
}

/// A quotation inside a word keeps its quotes and backslashes, for the parser of caps.
fn unquoted_letter<'a>(
    scanner: &mut Scanner<'_, 'a>,
    letter: Letter<'a>,
    text: &mut Vec<Letter<'a>>,
) -> Result<(), Fault> {
    match letter.symbol {
        '\\' => text.extend(scanner.take()),
        '"' => {
            text.push(letter);
            quotation(scanner, letter, |escape, it| text.extend(escape.into_iter().chain([it])))?;
            text.push(letter);
        }
        _ => text.push(letter),
    }
    Ok(())
}

/// Passes on each letter up to the closing quote, with the backslash before it if there is one.
fn quotation<'a>(
    scanner: &mut Scanner<'_, 'a>,
    quote: Letter,
    mut keep: impl FnMut(Option<Letter<'a>>, Letter<'a>),
) -> Result<(), Fault> {
    loop {
        let escape = scanner.take_if(|symbol| symbol == '\\');
        let letter =
            scanner.take().ok_or_else(|| Fault::at(quote.line, "a quote is not closed"))?;
        if escape.is_none() && letter.symbol == quote.symbol {
            return Ok(());
        }
        keep(escape, letter);
    }
}

/// Each run of items that links hold together.
pub fn branches(items: &[Item]) -> impl Iterator<Item = Range<usize>> {
    let runs = items.chunk_by(|a, b| a.kind == Kind::Link || b.kind == Kind::Link);
    runs.scan(0, |start, run| Some(std::mem::replace(start, *start + run.len())..*start))
}

/// Finds the faults that GStreamer's parser reports without their place.
pub fn check_order(items: &[Item]) -> Result<(), Fault> {
    use Kind::{Caps, Close, Link, Open, Reference, Uri};
    if items.is_empty() {
        return Err(Fault { line: None, reason: "the pipeline has no elements".into() });
    }
    let kind_at = |index: usize| items.get(index).map(|item| item.kind);
    let mut open_lines = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let (before, after) = (index.checked_sub(1).and_then(kind_at), kind_at(index + 1));
        let links = [before, after].iter().filter(|&&kind| kind == Some(Link)).count();
        open_lines.extend((item.kind == Open).then_some(item.line));
        let reason = match item.kind {
            Link if matches!(before, None | Some(Link | Open)) => {
                "no element comes before this `!`"
            }
            Link if matches!(after, None | Some(Close)) => "no element comes after this `!`",
            Caps if links < 2 => "caps need a `!` on both sides",
            Uri if links != 1 => "a URI starts or ends a branch, so it has a `!` on one side",
            Reference if links == 0 && !plain(&item.text).starts_with('.') => {
                "a name with a dot refers to an element, and needs a `!` before or after it. \
                 A value that contains spaces needs quotes."
            }
            Open if open_lines.len() > MAX_BIN_DEPTH => "bins nest past the limit of 64 levels",
            Close if open_lines.pop().is_none() => "this `)` closes nothing",
            _ => continue,
        };
        return Err(Fault::at(item.line, reason));
    }
    open_lines.pop().map_or(Ok(()), |line| Err(Fault::at(line, "this `(` is not closed")))
}
