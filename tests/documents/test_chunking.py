FILLER = "The shed leans a little more each year. " * 16


def test_list_stays_with_its_introduction(read_texts):
    items = "\n".join(f"- Item {number} goes in the left pocket of the bag" for number in range(20))
    assert read_texts("a.md", f"{FILLER}\n\nPack these:\n\n{items}") == [FILLER.strip(), f"Pack these:\n\n{items}"]


def test_long_procedure_is_split_between_steps(read_texts):
    steps = [
        (f"{number}. Copy the photographs of album {number} to the server.", f"rsync -a album{number} nas:")
        for number in range(1, 40)
    ]
    texts = read_texts("a.md", "\n".join(f"{step}\n    ```\n    {command}\n    ```" for step, command in steps))
    assert len(texts) > 1
    assert all(any(f"{step}\n{command}" in text for text in texts) for step, command in steps)


def test_commands_are_not_unwrapped(read_texts):
    commands = "rsync -a /home/ida/photographs/holidays nas:/srv\nssh nas sync"
    assert read_texts("a.txt", commands) == [commands]


def test_code_keeps_indentation_and_punctuation(read_texts):
    code = "server {\n    listen  80;\n}"
    assert read_texts("a.md", f"```nginx\n{code}\n```") == [code]
