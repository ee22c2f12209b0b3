use crate::support::Folder;

#[test]
fn completions_name_the_commands() {
    assert!(
        Folder::new()
            .ok(&["completions", "bash"])
            .stdout
            .contains("completions")
    );
}
