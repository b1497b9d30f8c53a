//! Recognises programs in the small languages of `sed`, `jq` and `printf` that do nothing but print.

use super::variable::is_name_char;

/// Accepts addresses with `p`, `d`, `q`, `=` or `s`. Other commands can read, write or run things.
pub fn sed_only_prints(script: &str) -> bool {
    let mut rest = script;
    loop {
        rest = rest.trim_start_matches([' ', ';', '\n', '}']);
        if rest.is_empty() {
            return true;
        }
        match after_sed_command(rest) {
            Some(after) => rest = after,
            None => return false,
        }
    }
}

fn after_sed_command(text: &str) -> Option<&str> {
    let mut rest = after_address(text)?;
    if let Some(second) = rest.strip_prefix(',') {
        rest = after_address(second)?;
    }
    let mut chars = rest.trim_start_matches([' ', '!']).chars();
    let rest = match chars.next()? {
        '{' => return Some(chars.as_str()),
        'p' | 'd' | 'q' | '=' => chars.as_str(),
        's' => {
            let delimiter = chars.next().filter(|c| "/|#,@".contains(*c))?;
            let replacement = after_delimiter(chars.as_str(), delimiter)?;
            after_delimiter(replacement, delimiter)?
                .trim_start_matches(|c: char| c.is_ascii_digit() || "gpiI".contains(c))
        }
        _ => return None,
    };
    let rest = rest.trim_start_matches(' ');
    (rest.is_empty() || rest.starts_with([';', '\n', '}'])).then_some(rest)
}

fn after_address(text: &str) -> Option<&str> {
    match text.strip_prefix('/') {
        Some(pattern) => after_delimiter(pattern, '/'),
        None => Some(text.trim_start_matches(|c: char| c.is_ascii_digit() || "$+~".contains(c))),
    }
}

/// Versions of sed disagree on whether a delimiter within brackets counts, so that is refused.
fn after_delimiter(text: &str, delimiter: char) -> Option<&str> {
    let mut chars = text.chars();
    loop {
        match chars.next()? {
            c if c == delimiter => return Some(chars.as_str()),
            '\n' => return None,
            '\\' => drop(chars.next()?),
            '[' => chars = after_brackets(chars.as_str(), delimiter)?.chars(),
            _ => {}
        }
    }
}

fn after_brackets(text: &str, delimiter: char) -> Option<&str> {
    let text = text.strip_prefix('^').unwrap_or(text);
    let mut rest = text.strip_prefix(']').unwrap_or(text);
    loop {
        rest = rest.trim_start_matches(|c| c != delimiter && !"[]\\\n".contains(c));
        match rest.strip_prefix("[:") {
            Some(class) => rest = class.trim_start_matches(|c: char| c.is_ascii_lowercase()).strip_prefix(":]")?,
            None => return rest.strip_prefix(']'),
        }
    }
}

/// Refuses the words that reach the environment or other files, unless they name a field as in `.env`.
pub fn jq_only_prints(filter: &str) -> bool {
    ["env", "ENV", "import", "include", "modulemeta"].into_iter().all(|word| {
        filter.match_indices(word).all(|(start, _)| {
            if filter[start + word.len()..].starts_with(is_name_char) {
                return true;
            }
            let before = filter[..start].trim_end_matches(is_name_char);
            before.strip_suffix('.').is_some_and(|text| !text.ends_with(|c: char| c.is_numeric() || c == '.'))
        })
    })
}

/// `%n` assigns to the variable that its argument names.
pub fn printf_only_prints(format: &str) -> bool {
    let is_modifier = |c: char| !c.is_ascii_alphabetic() || "hjlLtz".contains(c);
    !format.split('%').skip(1).any(|conversion| conversion.trim_start_matches(is_modifier).starts_with('n'))
}
