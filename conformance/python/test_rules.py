"""Rules and checks through the package, and as PyIceberg meets them."""

from decimal import Decimal

import pytest
from pyiceberg.exceptions import ForbiddenError

import icefork
from icefork import ColumnContract, Contract, MergeDefault, Rules
from rig import numbers

ORDERS, REFUNDS = "sales.orders", "sales.refunds"


def test_rules_come_back_as_they_were_set(lake):
    columns = (
        ColumnContract("id", type="long", not_null=True, min=0, max=2**63 - 1),
        ColumnContract("total", type="decimal(38, 2)", min=0.25, max=Decimal("123456789012345678901234.56")),
    )
    rules = Rules(
        merge_only=True,
        merge_only_except=("streams.*", 'sales."*"', 'sales."a.""b"'),
        required_checks=("audit",),
        contracts=(Contract(ORDERS, columns=columns, exact_columns=True, min_rows=1, append_only=True),),
        allow_breaking_changes=True,
        merge_defaults=(MergeDefault("marts.*", granularity="row"), MergeDefault("*", on_conflict="fail")),
    )
    assert lake.get_rules("main") is None

    lake.set_rules("main", rules)
    assert lake.get_rules("main") == rules

    lake.delete_rules("main")
    assert lake.get_rules("main") is None


def test_one_string_is_not_taken_for_a_list_of_letters(lake):
    with pytest.raises(TypeError, match="list"):
        lake.set_rules("main", Rules(required_checks="audit"))


def test_merge_only_takes_runs_and_the_excepted_table(server, lake, ids):
    lake.set_rules("main", Rules(merge_only=True, merge_only_except=[REFUNDS]))

    with pytest.raises(ForbiddenError, match="merge-only"):
        numbers.append(server, "main", ORDERS, 2)
    numbers.append(server, "main", REFUNDS, 11)
    with lake.run("main") as run:
        run.catalog.load_table(ORDERS).append(numbers.rows(3))
    with pytest.raises(icefork.RuleViolationError) as refusal:
        lake.reset("main", to="main^1")

    assert [(v.rule, v.identifier) for v in refusal.value.violations] == [("merge-only", ORDERS)]
    assert ids() == ([1, 3], [10, 11])


def test_a_later_write_voids_a_required_check(server, lake, ids):
    lake.set_rules("main", Rules(required_checks=["audit"]))
    lake.create_branch("etl")
    numbers.append(server, "etl", ORDERS, 2)
    audited = lake.pin("etl")
    lake.report_check(audited, "audit", passed=True, details="2 rows")
    numbers.append(server, "etl", ORDERS, -1)

    with pytest.raises(icefork.RuleViolationError, match="audit") as refusal:
        lake.merge("etl", into="main")

    assert [(v.rule, v.identifier) for v in refusal.value.violations] == [("required-checks", None)]
    assert [(check.name, check.status, check.details) for check in lake.checks(audited)] == [
        ("audit", "passed", "2 rows")
    ]
    lake.merge(audited, into="main")
    assert ids() == ([1, 2], [10])


def test_a_branch_with_rules_cannot_be_deleted(lake):
    lake.create_branch("release")
    lake.set_rules("release", Rules())
    with pytest.raises(icefork.RuleViolationError):
        lake.delete_branch("release")
    assert lake.get_branch("release").protected


def test_a_failed_check_holds_until_it_is_allowed(server, lake):
    lake.create_branch("etl")
    numbers.append(server, "etl", ORDERS, 2)
    lake.report_check("etl", "totals", passed=False)
    numbers.append(server, "etl", REFUNDS, 11)

    with pytest.raises(icefork.RuleViolationError) as refusal:
        lake.merge("etl", into="main")
    assert [violation.rule for violation in refusal.value.violations] == ["check-failed"]
    outcome = lake.merge("etl", into="main", allow_failed_checks=True)
    assert [warning.code for warning in outcome.warnings] == ["check-failed"]


def test_an_override_of_the_rules_is_recorded(server, lake):
    numbers.append(server, "main", ORDERS, 2)
    lake.set_rules("main", Rules(merge_only=True))

    lake.revert("main", "main", override_rules=True, reason="a bad load")
    assert lake.get_commit("main").properties == {"override-rules": "true", "override-reason": "a bad load"}
