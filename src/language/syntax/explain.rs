//! Puts syntax errors into plain words.

use bnql_base::diagnostic::{Error, closest};
use bnql_base::limits;
use bnql_base::math::sort::Order;

use super::layout::TokenFlaw;
use super::parse::Rule;
use super::token::{Token, TokenKind, is_clause, is_reserved};
use super::verbs::{VERBS, VerbForm};

pub(crate) const DECLARATIONS: [&str; 13] = [
    "data", "target", "column", "filter", "ignore", "variable", "ordered", "hidden", "bin", "let", "use", "model",
    "family",
];
/// The words that a statement of a body may start with.
pub(crate) const BODY_WORDS: [&str; 9] = ["prior", "table", "noisy", "logistic", "let", "bin", "show", "for", "if"];
const QUOTING: &str = "a column with an unusual name goes in `backticks`, and a label or path in \"quotes\"";

pub(super) fn flaw(flaw: TokenFlaw, token: &Token) -> Error {
    let text = token.text;
    match flaw {
        TokenFlaw::Unclosed => {
            let close = [("(", ")"), ("[", "]")].iter().find(|pair| pair.0 == text).map_or("}", |pair| pair.1);
            Error::new(format!("this `{text}` is never closed")).help(format!("add the matching `{close}`"))
        }
        TokenFlaw::Unopened => {
            Error::new(format!("this `{text}` closes nothing")).help("remove it, or add its opening bracket")
        }
        TokenFlaw::TooDeep => {
            Error::limit(format!("brackets and operators nest past the limit of {} levels", limits::NESTING))
                .help("name the parts with `let`, or use `sum` and a list")
        }
        TokenFlaw::Invalid => invalid(text.chars().next().unwrap_or_default()),
    }
}

fn invalid(first: char) -> Error {
    let help = match first {
        '"' => return Error::new("this string is never closed").help("end it with a straight `\"` on the same line"),
        '`' => return Error::new("this column name is never closed").help("end it with a backtick on the same line"),
        '“' | '”' | '„' | '‘' | '’' | '«' | '»' => {
            return Error::new(format!("`{first}` is a curly quote"))
                .help("use straight quotes (\"), and turn off smart quotes in the editor");
        }
        '\'' => "strings go in double quotes",
        '→' | '–' | '—' | '−' => "write an arc as `->` and a minus sign as `-`",
        '&' | '|' | '!' => "logic is written `and`, `or` and `not`, and evidence follows `given`",
        '.' | '\\' => "a path or label goes in \"quotes\", and a column with an unusual name in `backticks`",
        '%' => "write a proportion as a fraction, such as 0.95",
        _ => QUOTING,
    };
    Error::new(format!("unexpected character `{}`", first.escape_debug().to_string().replace("\\'", "'"))).help(help)
}

/// `before` and `rest` are the statement's tokens on either side of the fault; `rest` is empty at a line end.
pub(super) fn unexpected(before: &[&Token], rest: &[&Token], expected: &[Rule]) -> Error {
    if before.is_empty() && !rest.is_empty() {
        return unknown_statement(rest);
    }
    if let [.., verb, clause] = before
        && before.len() <= 3
        && let Some(form) = VERBS.iter().find(|form| form.first_word() == before[0].text)
        && form.words.ends_with(verb.text)
        && is_clause(clause.text)
    {
        return Error::new(format!("`{}` needs a model before `{}`", form.words, clause.text))
            .help(format!("name one, as in `{} naive_bayes() {} …`", form.words, clause.text));
    }
    let found = rest.first().map_or("the end of the line".into(), |token| format!("`{}`", shorten(token.text)));
    let wanted = wanted(expected);
    let error = Error::new(match &wanted[..] {
        [] => format!("did not expect {found}"),
        [only] => format!("expected {only}, found {found}"),
        [some @ .., last] => format!("expected {} or {last}, found {found}", some.join(", ")),
    });
    match hint(before, rest, &wanted) {
        Some(hint) => error.help(hint),
        None => error,
    }
}

/// The words that a statement outside braces may start with.
fn statement_words<'a>() -> impl Iterator<Item = &'a str> {
    let verbs = VERBS.iter().map(VerbForm::first_word);
    DECLARATIONS.into_iter().chain(verbs).map(|word| -> &'a str { word })
}

fn shorten(text: &str) -> String {
    let text = text.trim_matches('`');
    text.char_indices().nth(40).map_or(text.into(), |(cut, _)| format!("{}…", &text[..cut]))
}

fn unknown_statement(tokens: &[&Token]) -> Error {
    let first = tokens[0].text;
    let error = Error::new(format!("a statement cannot start with `{}`", shorten(first)));
    if let Some(word) = closest(first, statement_words()).filter(|_| !is_reserved(first)) {
        error.help(format!("did you mean `{word}`?"))
    } else if matches!(first, "prior" | "table" | "noisy" | "logistic" | "for" | "if")
        || tokens.iter().any(|token| token.kind == TokenKind::Arrow)
    {
        error.help("arcs, priors, tables and loops go inside a model: `model m { … }`")
    } else if tokens.get(1).is_some_and(|token| token.kind == TokenKind::Equals) {
        error.help(format!("write `let {first} = …` or `model {first} = …`"))
    } else if first == "/" {
        error.help("a comment starts with `#`")
    } else {
        error.help(
            "start with a declaration such as `data`, `target` or `model`, or a query such as `posterior` or `score`",
        )
    }
}

fn hint(before: &[&Token], rest: &[&Token], wanted: &[String]) -> Option<String> {
    let wants = |what: &str| wanted.iter().any(|wanted| wanted == what);
    let last = before.last()?;
    if wants("`->`") && last.kind == TokenKind::Word && rest.first().is_some_and(|next| next.kind == TokenKind::Equals)
    {
        return Some("a name never changes: give a new one with `let`, or accumulate with `fold`".into());
    }
    let line = before
        .rsplit(|token| matches!(token.kind, TokenKind::LineEnd | TokenKind::Semicolon) || token.text == "{")
        .next()?;
    let Some(found) = rest.first() else { return form(line.first()?.text) };
    let keywords = wanted.iter().filter_map(|word| word.strip_prefix('`')?.strip_suffix('`'));
    let hint = if let Some(word) = closest(found.text, keywords).filter(|_| found.kind == TokenKind::Word) {
        format!("did you mean `{word}`?")
    } else if is_reserved(found.text) && (wants("a name") || wants("a value")) {
        format!("`{}` is a reserved word; a column of that name goes in backticks", found.text)
    } else if wants("a path in quotes") {
        "write it in double quotes, as in \"table.csv\"".into()
    } else if wants("a state") && found.text.starts_with('`') {
        "backticks mean a column; a state goes in \"quotes\"".into()
    } else if found.text == "!=" && line.iter().rev().nth(1).is_some_and(|token| token.text == "do") {
        "an intervention sets one state, so write `do x = s`".into()
    } else if found.text == "=>" {
        "an arc is written `parent -> child`".into()
    } else if found.kind == TokenKind::Arrow && (wants("`]`") || wants("`)`")) {
        "inside an expression, an arc is the pair `(parent, child)`".into()
    } else if found.kind == TokenKind::Equals && line.iter().any(|token| token.text == "if") {
        "compare with `==`".into()
    } else if found.kind == TokenKind::Number && rest.get(1).is_some_and(|next| next.range.start == found.range.end)
        || last.range.end == found.range.start && last.ends_value() && found.kind == TokenKind::Operator
    {
        QUOTING.into()
    } else if before.len() > line.len() && line.len() == 1 && statement_words().any(|word| word == last.text) {
        format!("`{}` belongs outside the braces", last.text)
    } else if let Some(word) =
        line.first().and_then(|first| closest(first.text, BODY_WORDS.into_iter().filter(|word| !is_reserved(word))))
        && line.len() == 1
        && word != last.text
    {
        format!("did you mean `{word}` for `{}`?", last.text)
    } else if last.ends_value() && found.ends_value() && found.kind != TokenKind::Close && wants("`,`") {
        format!("separate items with commas; {QUOTING}")
    } else if last.kind == TokenKind::Word && found.kind == TokenKind::Word && wants("the end of the line") {
        QUOTING.into()
    } else {
        form(line.first()?.text)?
    };
    Some(hint)
}

/// An example of the statement that starts with `keyword`.
fn form(keyword: &str) -> Option<String> {
    if let Some(verb) = VERBS.iter().find(|form| form.first_word() == keyword) {
        return Some(format!("this query reads `{}`", verb.usage()));
    }
    let example = match keyword {
        "data" => "write `data \"table.csv\"`, with any options after `with`",
        "target" => "write `target outcome`, with one column",
        "variable" => "write `variable smoke: yes, no`",
        "ordered" => "write `ordered stage: I, II, III`, from low to high",
        "logistic" => "write `logistic died given age, linear(dose), sex * stage`",
        "hidden" => "write `hidden subtype: s1, s2`",
        "bin" => "write `bin age at 30, 60`, `bin age into 4` or `bin age by mdl`",
        "column" => "write `column bmi = weight / height ^ 2`",
        "filter" => "write `filter age >= 18 and ward != \"maternity\"`",
        "let" => "write `let name = value`",
        "model" => "write `model name = naive_bayes()` or `model name { a -> b }`",
        "family" => "write `family name(parameters) { … }`",
        "prior" => "write `prior dirichlet(1)` or `prior a, b: bdeu(10)`",
        "table" => "write `table lung given smoke { yes: 0.1, 0.9; no: 0.01, 0.99 }`",
        "for" => "write `for x in list { … }` or `for (a, b) in pairs { … }`",
        "noisy" => "write `noisy fever given flu with absent = no { flu = yes: 0.8, 0.2; _: 0.01, 0.99 }`",
        _ => return None,
    };
    Some(example.into())
}

/// What the grammar would have taken, leaving out the operators that could extend any value.
fn wanted(expected: &[Rule]) -> Vec<String> {
    let after_value = expected.contains(&Rule::additive);
    let mut wanted = Vec::new();
    for rule in expected.iter().filter(|&&rule| !(after_value && matches!(rule, Rule::kw_if | Rule::open_square))) {
        let name = format!("{rule:?}");
        let words = match name.strip_prefix("kw_") {
            Some(keyword) => Some(format!("`{keyword}`")),
            None => describe(*rule).map(Into::into),
        };
        wanted.extend(words.filter(|words| !wanted.contains(words)));
    }
    if wanted.iter().any(|words| words == "a value") {
        let in_block = wanted.iter().any(|words| words == "`for`");
        wanted.retain(|words| matches!(&**words, "`)`" | "`]`" | "`}`"));
        wanted.insert(0, if in_block { "a statement" } else { "a value" }.into());
    }
    wanted.order_by_key(|words| words == "the end of the line");
    wanted
}

fn describe(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::EOI | Rule::end => "the end of the line",
        Rule::name | Rule::quoted_name | Rule::columns | Rule::pattern | Rule::parameter | Rule::finding => "a name",
        Rule::expression | Rule::expressions | Rule::operation | Rule::argument | Rule::number => "a value",
        Rule::arcs | Rule::cell | Rule::row | Rule::cause => "a value",
        Rule::state | Rule::states => "a state",
        Rule::string => "a path in quotes",
        Rule::option => "an option",
        Rule::call | Rule::call_head => "a prior",
        Rule::comma => "`,`",
        Rule::colon => "`:`",
        Rule::equals => "`=`",
        Rule::differs => "`!=`",
        Rule::arrow => "`->`",
        Rule::open_round => "`(`",
        Rule::close_round => "`)`",
        Rule::close_square => "`]`",
        Rule::open_curly => "`{`",
        Rule::close_curly => "`}`",
        _ => return None,
    })
}
