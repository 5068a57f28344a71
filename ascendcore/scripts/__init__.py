"""What all verbs that run a user's script share. A plugin's verb may use it too."""

from ascendcore.scripts.reports import add_report_arguments, run_and_report
from ascendcore.scripts.running import add_script_arguments, apply_flags, run_script
from ascendcore.scripts.running import take_over as take_over

__all__ = ["add_report_arguments", "add_script_arguments", "apply_flags", "run_and_report", "run_script"]
