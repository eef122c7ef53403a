"""The languages whose coverage is measured."""

from typing import Literal

LanguageName = Literal["Go", "Python", "Java", "Rust"]
