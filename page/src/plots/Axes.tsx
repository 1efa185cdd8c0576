/** The frame that plots with two axes share. */
import { type ScaleLinear, scaleLinear } from "d3-scale";

// On a phone a plot is laid out narrower, since shrinking it would shrink its text.
export const SIZE = {
  get width() {
    return Math.max(Math.min(560, innerWidth - 70), 250);
  },
  height: 400,
};
export type Scales = Record<"x" | "y", ScaleLinear<number, number>>;

export function scalesOf(xs: number[], ys: number[]): Scales {
  const [low, high] = [Math.min(...ys), Math.max(...ys)];
  const margin = 0.06 * (high - low) || 0.05;
  return {
    x: scaleLinear([Math.min(...xs), Math.max(...xs)], [64, SIZE.width - 24]),
    y: scaleLinear([low - margin, high + margin], [SIZE.height - 48, 14]),
  };
}

export function Axes({ x, y, across, up }: Scales & { across: string; up: string }) {
  const [[left = 0, right = 0], [bottom = 0, top = 0]] = [x.range(), y.range()];
  return (
    <g>
      {y.ticks(6).map((tick) => (
        <g key={tick}>
          <path class="grid" d={`M${left},${y(tick)}H${right}`} />
          <text x={left - 8} y={y(tick) + 4} text-anchor="end">
            {y.tickFormat(6)(tick)}
          </text>
        </g>
      ))}
      {x.ticks(SIZE.width / 90).map((tick) => (
        <text key={tick} x={x(tick)} y={bottom + 18}>
          {x.tickFormat(6)(tick)}
        </text>
      ))}
      <path class="axis" d={`M${left},${top}V${bottom}H${right}`} />
      <text x={(left + right) / 2} y={bottom + 40}>
        {across}
      </text>
      <text transform={`translate(14,${(top + bottom) / 2}) rotate(-90)`}>{up}</text>
    </g>
  );
}
