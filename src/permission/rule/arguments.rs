//! Patterns on a tool's arguments: `product=ros, action=CreateStack`. Each named argument must have exactly that
//! value. Others are free.

use serde_json::Value;

#[derive(Debug, Clone)]
pub(super) struct ArgumentPattern(Vec<(String, String)>);

impl ArgumentPattern {
    /// A value with a comma goes in double quotes. `a.b` names a field inside `a`.
    pub fn parse(content: &str) -> Result<Self, String> {
        let (mut pairs, mut rest) = (Vec::new(), content);
        while !rest.trim().is_empty() {
            let (key, after) = rest.split_once('=').ok_or("each argument must be name=value")?;
            let (key, after) = (key.trim(), after.trim_start());
            let (value, after) = if after.starts_with('"') { quoted(after)? } else { plain(after)? };
            if key.is_empty() || key.contains([',', ' ']) || pairs.iter().any(|(known, _)| known == key) {
                return Err("each argument must be name=value, with a name of its own".into());
            }
            pairs.push((key.to_owned(), value));
            rest = after;
        }
        Ok(Self(pairs))
    }

    /// `generous` also takes another case, padding, or the value in a list, which a server may treat as the same.
    pub fn matches(&self, input: &Value, generous: bool) -> bool {
        self.0.iter().all(|(key, wanted)| {
            let found = key
                .split('.')
                .fold(vec![input], |values, name| values.into_iter().flat_map(|value| fields(value, name)).collect());
            if generous {
                let items = found
                    .into_iter()
                    .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
                return items.into_iter().any(|value| as_text(value).trim().eq_ignore_ascii_case(wanted));
            }
            // A second field in another case could be the one that the server reads.
            let exact = key.split('.').try_fold(input, |value, name| value.get(name));
            found.len() == 1 && exact.is_some_and(|value| as_text(value) == *wanted)
        })
    }
}

fn fields<'a>(value: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    value.as_object().into_iter().flatten().filter(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, field)| field)
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// The value, and what follows its comma.
fn plain(text: &str) -> Result<(String, &str), String> {
    let (value, rest) = text.split_once(',').unwrap_or((text, ""));
    if value.trim().is_empty() || value.contains(['*', '=']) {
        return Err("a value is matched exactly; one that is empty or holds * or = goes in double quotes".into());
    }
    Ok((value.trim().into(), rest))
}

fn quoted(text: &str) -> Result<(String, &str), String> {
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    let value = strings.next().and_then(Result::ok).ok_or("a quote is not closed")?;
    let rest = text[strings.byte_offset()..].trim_start();
    Ok((value, if rest.is_empty() { rest } else { rest.strip_prefix(',').ok_or("a comma must follow a value")? }))
}
