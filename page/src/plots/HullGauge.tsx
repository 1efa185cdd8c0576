/** A hull distance with its interval, against the threshold for being stable. */
import { scaleLinear } from "d3-scale";
import { fixed } from "../text";
import { SIZE } from "./Axes";

// In eV/atom, as the service defines `probability_stable`.
const THRESHOLD = 0.025;

export function HullGauge({
  distance,
  interval,
}: {
  distance: number;
  interval?: number[] | null;
}) {
  const [low = distance, high = distance] = interval ?? [];
  const width = Math.min(420, SIZE.width);
  const x = scaleLinear(
    [Math.min(low - 0.01, -0.05), Math.max(high + 0.01, 0.15)],
    [20, width - 20],
  ).nice(5);
  return (
    <svg class="plot gauge" viewBox={`0 0 ${width} 86`} role="img">
      <title>
        {`${fixed(distance)} eV/atom${interval ? `, with a 90% interval from ${fixed(low)} to ${fixed(high)}` : ""}. Up to ${THRESHOLD} counts as stable.`}
      </title>
      <rect class="stable-zone" x={20} width={x(THRESHOLD) - 20} y={20} height={32} />
      <path class="dashed" d={`M${x(THRESHOLD)},4V52`} />
      <text x={x(THRESHOLD) + 5} y={14} text-anchor="start">
        {x(THRESHOLD) < width - 140 ? `← stable, up to ${THRESHOLD}` : "← stable"}
      </text>
      <path class="axis" d={`M20,52H${width - 20}`} />
      {x.ticks(width / 90).map((tick) => (
        <text key={tick} x={x(tick)} y={67}>
          {fixed(tick, 2)}
        </text>
      ))}
      <text x={width / 2} y={83}>
        eV/atom above the hull{interval && ", with the 90% interval"}
      </text>
      <path class="interval" d={`M${x(low)},36H${x(high)}`} />
      <circle class="mark" cx={x(distance)} cy={36} r={6} />
    </svg>
  );
}
