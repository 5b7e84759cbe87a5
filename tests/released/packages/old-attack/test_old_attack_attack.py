import harness
from old_attack_attack import OldAttackAttack


def test_it_keeps_its_contract():
    findings = harness.check(OldAttackAttack)
    assert "passed" in {finding.outcome for finding in findings}
