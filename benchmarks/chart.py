"""A dot plot of ratios on a logarithmic axis, as SVG."""

import math

LEFT, TOP, WIDTH, ROW = 170, 56, 560, 20
COLOURS = ("#0072b2", "#e69f00")


def chart(title, series):
    """`series` maps the label of each kind of dot to its ratios by name. The first has every name."""
    names = list(next(iter(series.values())))
    logs = [math.log10(ratio) for ratios in series.values() for ratio in ratios.values()]
    low, high = min(-1, math.floor(min(logs))), max(1, math.ceil(max(logs)))
    bottom = TOP + ROW * len(names)

    def across(ratio):
        return round(LEFT + WIDTH * (math.log10(ratio) - low) / (high - low), 1)

    def down(name):
        return TOP + ROW * names.index(name) + ROW // 2

    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="20" font-weight="bold">{title}</text>',
    ]
    for name in names:
        parts.append(f'<path d="M{LEFT} {down(name)}h{WIDTH}" stroke="#eeeeee"/>')
        parts.append(f'<text x="{LEFT - 10}" y="{down(name) + 4}" text-anchor="end">{name}</text>')
    for tick in (10**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{across(tick)} {TOP}V{bottom}" stroke="{"black" if tick == 1 else "#cccccc"}"/>')
        parts.append(f'<text x="{across(tick)}" y="{bottom + 16}" text-anchor="middle">{tick:g}x</text>')
    for place, ((label, ratios), colour) in enumerate(zip(series.items(), COLOURS, strict=False)):
        key = LEFT + 130 * place
        parts.append(f'<circle cx="{key}" cy="40" r="5" fill="{colour}"/><text x="{key + 10}" y="44">{label}</text>')
        parts += (f'<circle cx="{across(ratios[name])}" cy="{down(name)}" r="5" fill="{colour}"/>' for name in ratios)
    size = f'width="{LEFT + WIDTH + 30}" height="{bottom + 28}"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">', *parts, "</svg>\n"]
    )
