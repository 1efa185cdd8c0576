/** A line through each substitution's lowest orderings. */
import type { Schemas } from "../api";
import { COLOURS } from "../parts/Crystal";
import { Axes, SIZE, scalesOf } from "./Axes";

type Row = Schemas["Substituted"];

export const labelOf = ({ substitution }: Row) =>
  Object.entries(substitution)
    .map((pair) => pair.join(" → "))
    .join(", ");

export function MixingCurves({ of }: { of: Row[] }) {
  const rows = of
    .filter((row) => row.mixing_energy_per_atom !== null)
    .sort((a, b) => a.fraction - b.fraction);
  if (!rows.length) return null;
  const energy = (row: Row) => 1000 * (row.mixing_energy_per_atom ?? 0);
  const { x, y } = scalesOf([0, 1], [0, ...rows.map(energy)]);
  const curves = [...new Set(rows.map(labelOf))].map((label, place) => ({
    label,
    colour: COLOURS[place % COLOURS.length],
    spots: rows.filter((row) => labelOf(row) === label).map((r) => [x(r.fraction), y(energy(r))]),
  }));
  return (
    <figure class="mixing">
      <svg class="plot" viewBox={`0 0 ${SIZE.width} ${SIZE.height}`} role="img">
        <title>The mixing energies in the table</title>
        <Axes x={x} y={y} across="Fraction replaced" up="Mixing energy at 0 K, meV/atom" />
        {curves.map(({ label, colour, spots }) => (
          <g key={label} style={{ "--blue": colour }}>
            <path class="line" d={`M${[[x(0), y(0)], ...spots, [x(1), y(0)]].join("L")}`} />
            {spots.map(([cx, cy]) => (
              <circle key={cx} class="mark" cx={cx} cy={cy} r={4} />
            ))}
          </g>
        ))}
      </svg>
      <ul class="legend">
        {curves.map(({ label, colour }) => (
          <li key={label}>
            <span class="swatch" style={{ background: colour }} /> {label}
          </li>
        ))}
      </ul>
    </figure>
  );
}
