"""`python -m tussock.layers.manual` prints the table of indices for docs/layers.md."""

from tussock.layers.indices import INDICES


def index_table() -> str:
    rows = [
        "| Name | Formula | Sensor | Needs | Uncertain, or differs elsewhere |",
        "|---" * 5 + "|",
    ]
    for name, index in INDICES.items():
        needs = "reflectance" if index.needs_reflectance else "fitting" if index.fitting else ""
        rows.append(f"| `{name}` | `{index.formula}` | {index.family} | {needs} | {index.doubt} |")
    return "\n".join(rows)


if __name__ == "__main__":
    print(index_table())
