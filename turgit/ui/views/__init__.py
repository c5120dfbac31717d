"""The queries behind the page, a module for each view."""
