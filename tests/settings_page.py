"""Print docs/settings.md from the classes that declare the settings: `make settings-page`."""

from pydantic_core import to_jsonable_python

from knnflow.config import study as config

INTRODUCTION = """\
# Settings

A study is one YAML file. The smallest names a table and its label:

```yaml
data:
  path: patients.xlsx
  label: outcome
```

- Relative paths start at the config's folder. An empty value means the default.
- Names stay text: `No`, `NA` and `007` need no quotes. A list of one needs no brackets.
- An unknown, repeated or impossible setting stops the run before any job. One that only the table
  can refute, such as a k above its rows, stops the first job that reads it.
- A run uses `--configfile`, or else `./config.yaml`, or else the Wisconsin study. Several files
  after `--configfile` are merged in order, and `--config 'search={k: [3, 5]}'` overrides them.
- Limits: 100,000 cells in the grid, 10,000,000 splits, 10,000 chunks. [Tables](tables.md) have
  their own.
"""
SECTIONS = {
    "": config.Config,
    "data": config.Data,
    "holdout": config.Holdout,
    "search": config.Search,
    "select": config.Select,
    "compare": config.Comparison,
    "panel": config.Panel,
    "report": config.Report,
    "checks": config.Checks,
    "plots": config.Plots,
}


def shown(field):
    if field.is_required():
        return "required"
    value = to_jsonable_python(field.default)
    if value in (None, []):
        return ""
    text = f"[{', '.join(value)}]" if isinstance(value, list) else str(value).lower()
    return f"`{text}`"


def settings_page():
    parts = [INTRODUCTION]
    for name, section in SECTIONS.items():
        lines = [f"## `{name}`" if name else "## Top level", "", section.__doc__, ""]
        lines += ["| Setting | Default | Meaning |", "|---|---|---|"]
        lines += [
            f"| `{key}` | {shown(field)} | {field.description} |"
            for key, field in section.model_fields.items()
            if field.description
        ]
        parts.append("\n".join(lines) + "\n")
    return "\n".join(parts)


if __name__ == "__main__":
    print(settings_page(), end="")
