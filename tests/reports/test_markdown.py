from reconverge.reports import markdown


def test_outside_text_stays_text_in_markdown():
    assert not set(markdown.text("a|b <img> [x](y) `c` @all\n# h")) & set("|<>[]`@\n")
    assert markdown.block("```\n<b>").startswith("````text\n")
