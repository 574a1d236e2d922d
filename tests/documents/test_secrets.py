import pytest


@pytest.mark.parametrize(
    "line",
    [
        "The wifi password is heron-4471.",
        "The password for the router is tadpole",
        "Password: tadpole",
        "password Tadpole99",
        "Card PIN: 4471",
        "The router login is admin / tadpole9",
        "Password:\ntadpole",
        "export DB_PASSWORD='tad pole'",
        "Connect to db://ida:tadpole@nas/home",
    ],
)
def test_password_is_named_by_location_and_can_be_omitted(read_file, read_texts, line):
    text = f"It rained.\n\n{line}\n\nIt stopped."
    document = read_file("a.txt", text)
    assert document.secrets == ("line 3",)
    assert document.warnings == (
        "Text near line 3 looks like a password or key, and the model could repeat it to anyone. "
        "Use --omit-secrets to leave such lines out.",
    )
    (remaining,) = read_texts("a.txt", text, omit_secrets=True)
    assert remaining.replace("Password:\n\n", "") == "It rained.\n\nIt stopped."


@pytest.mark.parametrize(
    "line",
    [
        "The password is kept in the safe.",
        "Change your password every year.",
        "password: $SECRET",
        "Pin the hem.",
        "The token is valid.",
        "A bus token costs £2.",
    ],
)
def test_ordinary_text_is_no_secret(read_file, line):
    assert read_file("a.txt", line).warnings == ()


def test_only_the_sentence_or_cell_is_omitted(read_texts):
    before = "The router stands in the hall, behind the coats and the boots. " * 2
    assert read_texts("a.txt", f"{before}The password is x9y8z7. It is white.", omit_secrets=True) == [
        f"{before}It is white."
    ]
    assert read_texts("a.csv", "site,user,password\nNAS,ida,tadpole", omit_secrets=True) == ["site: NAS; user: ida"]


def test_access_token_is_never_learned(read_file):
    document = read_file("a.md", f"Deploy with:\n\n```\nlogin ghp_{'a1B2' * 9}\nmake deploy\n```")
    assert document.passages[0].text == "Deploy with:\n\nmake deploy"
    assert document.warnings == ("Text near line 3 looks like a password or key, and was left out.",)
