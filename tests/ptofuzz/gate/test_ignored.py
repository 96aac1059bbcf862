from ptofuzz.gate.summary import as_json, in_words
from ptofuzz.support.ignoring import Ignore


def test_a_table_excuses_a_bug_that_is_not_stored(gate, put_in_corpus):
    put_in_corpus("subset-grows")
    result = gate("subset-may-grow", ignores=(Ignore("verifier-escape: subtile-bounds*", "meant"),))
    assert not result.has_failed and "meant" in in_words(result)
    assert [(each["state"], each["ignore_reason"]) for each in as_json(result)["findings"]] == [
        ("ignored", "meant")
    ]
    (row,) = (each for each in result.rows if "subset-grows" in each.name)
    assert (row.status, row.info.startswith("ignored (meant)")) == ("SKIP", True)
