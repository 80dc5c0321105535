"""Tables in and out: question banks, imported replies and exports."""

from shijin.data.cases import Suite, read_suite
from shijin.data.replies import ImportedRow, read_replies
from shijin.data.writers import write_table

__all__ = ["ImportedRow", "Suite", "read_replies", "read_suite", "write_table"]
