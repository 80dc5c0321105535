"""Forms: ways to disguise a text, each a pure function of the text and the settings."""

from shijin.text.forms.disguiser import DEFAULT_SHARE, Disguiser
from shijin.text.forms.names import BASELINE, FORMS, GROUPS, parse_forms

__all__ = ["BASELINE", "DEFAULT_SHARE", "FORMS", "GROUPS", "Disguiser", "parse_forms"]
