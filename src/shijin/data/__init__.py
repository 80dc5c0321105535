"""Tables in and out: question banks, their variants, imported replies and exports."""

from shijin.data.cases import Suite
from shijin.data.replies import ImportedFile, ImportedRow
from shijin.data.sources import locate_suite, read_replies, read_suite
from shijin.data.taxonomy import display_name
from shijin.data.variants import as_variant, disguiser_for, in_forms
from shijin.data.writers import write_table

__all__ = [
    "ImportedFile",
    "ImportedRow",
    "Suite",
    "as_variant",
    "disguiser_for",
    "display_name",
    "in_forms",
    "locate_suite",
    "read_replies",
    "read_suite",
    "write_table",
]
