# SPDX-License-Identifier: MIT
"""The suite `accuracy`: profilers' stacks and shares, held against the truth."""
