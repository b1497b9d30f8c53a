//! Brace expansion: `a{b,c}` and `{1..3}`.

const MAX_WORDS: usize = 128;
const MAX_LETTERS: usize = 512;

/// A character of a word. `None` stands for an empty pair of quotes, which still affects what is around it.
#[derive(Clone, Copy, PartialEq)]
pub enum Letter {
    Bare(char),
    Quoted(Option<char>),
}

/// `None` if there would be too many words, or the form is one in which bash has quirks.
pub fn expand(word: Vec<Letter>) -> Option<Vec<Vec<Letter>>> {
    let mut finished = Vec::new();
    let mut waiting = vec![word];
    while let Some(word) = waiting.pop() {
        let may_expand =
            word.contains(&Letter::Bare(',')) || word.windows(2).any(|pair| pair == [Letter::Bare('.'); 2]);
        let Some(open) = word.iter().position(|letter| *letter == Letter::Bare('{')).filter(|_| may_expand) else {
            finished.push(word);
            continue;
        };
        if word.len() > MAX_LETTERS {
            return None;
        }
        let (choices, after) = choices(&word[open + 1..])?;
        waiting.extend(choices.iter().rev().map(|choice| [&word[..open], choice, after].concat()));
        if finished.len() + waiting.len() > MAX_WORDS {
            return None;
        }
    }
    finished.retain(|word| !word.is_empty());
    Some(finished)
}

/// Splits what follows a `{` into its choices and the text after its `}`.
fn choices(letters: &[Letter]) -> Option<(Vec<Vec<Letter>>, &[Letter])> {
    let mut choices = Vec::new();
    let (mut start, mut depth) = (0, 0_usize);
    for (index, letter) in letters.iter().enumerate() {
        match letter {
            Letter::Bare('{') => depth += 1,
            Letter::Bare('}') if depth > 0 => depth -= 1,
            Letter::Bare('}') if choices.is_empty() => return Some((range(&letters[..index])?, &letters[index + 1..])),
            Letter::Bare(separator @ (',' | '}')) if depth == 0 => {
                choices.push(letters[start..index].to_vec());
                start = index + 1;
                if *separator == '}' {
                    return Some((choices, &letters[start..]));
                }
            }
            _ => {}
        }
    }
    None
}

fn range(letters: &[Letter]) -> Option<Vec<Vec<Letter>>> {
    let bare = |letter: &Letter| if let Letter::Bare(c) = letter { Some(*c) } else { None };
    let text: String = letters.iter().map(bare).collect::<Option<_>>()?;
    // A leading zero asks for padding.
    let number = |text: &str| text.parse::<u16>().ok().filter(|number| number.to_string() == text);
    let (first, last) = text.split_once("..")?;
    let numbers = number(first)?..=number(last)?;
    (1..=MAX_WORDS)
        .contains(&numbers.len())
        .then(|| numbers.map(|number| number.to_string().chars().map(Letter::Bare).collect()).collect())
}
