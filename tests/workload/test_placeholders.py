from reconverge.workload.placeholders import fill


def test_the_braces_of_a_shell_or_a_template_are_not_ours():
    text = '{namespace} ${namespace} {{namespace}} {.status} {"port": {port}}'
    filled = fill(text, {"namespace": "n", "port": "1"})
    assert filled == 'n ${namespace} {{namespace}} {.status} {"port": 1}'
