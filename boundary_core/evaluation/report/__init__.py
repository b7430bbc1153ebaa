"""The ledger as one page of HTML, which needs no script and no other file."""

from boundary_core.evaluation.report.figures import Figures
from boundary_core.evaluation.report.page import ROWS, Setting, Waiting, page

__all__ = ["ROWS", "Figures", "Setting", "Waiting", "page"]
