# SPDX-License-Identifier: MIT
"""Stacks of Python, Java, JavaScript and Go: against known truth, beside peers, and their cost."""
