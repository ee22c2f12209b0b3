//! A comment of ours in the user's file.

/// `variant` with these lines before the first that differs from `original`, indented like it and ending like it.
/// `is_clear` tells from the text before a line whether a comment may start there.
/// If it may not, they go as far up as that takes.
pub fn insert(
    original: &[u8],
    variant: &[u8],
    lines: &[String],
    is_clear: impl Fn(&[u8]) -> bool,
) -> Vec<u8> {
    let same = original
        .iter()
        .zip(variant)
        .take_while(|(a, b)| a == b)
        .count();
    let starts = (1..=same).rev().filter(|&at| variant[at - 1] == b'\n');
    let line_at = |at: usize| {
        variant[at..]
            .split_inclusive(|byte| *byte == b'\n')
            .next()
            .unwrap_or_default()
    };
    let mut starts = starts.filter(|&at| is_clear(&variant[..at]));
    let byte_order_mark = if variant.starts_with(b"\xef\xbb\xbf") {
        3
    } else {
        0
    };
    let at = starts.next().unwrap_or(byte_order_mark);
    let line = line_at(at);
    let indent = &line[..line.iter().take_while(|byte| b" \t".contains(byte)).count()];
    let end: &[u8] = if line.ends_with(b"\r\n") {
        b"\r\n"
    } else {
        b"\n"
    };
    let comment = lines
        .iter()
        .flat_map(|line| [indent, line.as_bytes(), end].concat());
    [
        &variant[..at],
        &comment.collect::<Vec<u8>>(),
        &variant[at..],
    ]
    .concat()
}

/// As one block of C.
pub fn in_c(original: &[u8], variant: &[u8], lines: &[String]) -> Vec<u8> {
    // Flags and names are the user's text, and must not end the comment or splice its lines.
    let plain = |line: &String| {
        line.replace("*/", "* /")
            .replace("/*", "/ *")
            .replace("??", "? ?")
            .replace(char::is_control, " ")
    };
    let starts = ["/* "].into_iter().chain(std::iter::repeat(" * "));
    let block = starts
        .zip(lines)
        .map(|(start, line)| format!("{start}{}", plain(line)));
    let block: Vec<String> = block.chain([" */".to_owned()]).collect();
    let last = |text: &[u8], mark: &[u8; 2]| text.windows(2).rposition(|pair| pair == mark);
    insert(original, variant, &block, |before| {
        !before.trim_ascii_end().ends_with(b"\\") && last(before, b"/*") <= last(before, b"*/")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commented(original: &str, variant: &str, text: &str) -> String {
        String::from_utf8(in_c(
            original.as_bytes(),
            variant.as_bytes(),
            &[text.to_owned()],
        ))
        .unwrap()
    }

    #[test]
    fn it_stands_before_the_first_change_and_looks_like_its_line() {
        assert_eq!(
            commented("{\r\n\tfor a;\r\n}", "{\r\n\tfor b;\r\n}", "why"),
            "{\r\n\t/* why\r\n\t */\r\n\tfor b;\r\n}"
        );
    }

    #[test]
    fn it_stays_out_of_comments_and_spliced_lines_and_its_text_cannot_end_it() {
        assert_eq!(
            commented("{\n/* x\n*/ a;", "{\n/* x\n*/ b;", "*/"),
            "{\n/* * /\n */\n/* x\n*/ b;"
        );
        assert_eq!(commented("x\\\na;", "x\\\nb;", "y"), "/* y\n */\nx\\\nb;");
    }
}
