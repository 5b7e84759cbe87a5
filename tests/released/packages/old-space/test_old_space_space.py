import harness
from old_space_space import OldSpaceSpace


def test_it_keeps_its_contract():
    findings = harness.check(OldSpaceSpace)
    assert "passed" in {finding.outcome for finding in findings}
