# SPDX-License-Identifier: MIT
"""Real projects, and what feedback gains on them."""
