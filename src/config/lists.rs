//! Lists of tools and rules.

/// Splits each value at commas and white space, except inside parentheses: `Bash(git log *),Edit` is two items.
pub fn split_list(values: &[impl AsRef<str>]) -> Vec<String> {
    let split = |value: &str| {
        let mut depth = 0_usize;
        let separates = |character: char| {
            match character {
                '(' => depth += 1,
                ')' => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0 && (character == ',' || character.is_whitespace())
        };
        value.split(separates).filter(|item| !item.is_empty()).map(str::to_owned).collect::<Vec<_>>()
    };
    values.iter().flat_map(|value| split(value.as_ref())).collect()
}
