"""Where the tests' own files are."""

from pathlib import Path

TESTS = Path(__file__).parent
ROOT = TESTS.parent
CASES = TESTS / "cases"
WORKFLOWS = CASES / "workflows"
FIXTURES = TESTS / "fixtures"
