"""Every setting, declared once. docs/settings.md is generated from these classes."""
