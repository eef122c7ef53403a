"""Where suites/, fixtures/ and faults/ are, in a checkout or in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent.parent
SUITES = ROOT / "suites"
FIXTURES = ROOT / "fixtures"
FAULTS = ROOT / "faults"
CATEGORIES = ROOT / "reports" / "categories.json"
