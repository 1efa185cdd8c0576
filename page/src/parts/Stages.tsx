/** A plot with numbered points, beside the equation of each. */
import type { ComponentChildren } from "preact";
import type { Notice } from "../api";
import { SIZE } from "../plots/Axes";
import { Equation } from "../text";
import { Warnings } from "./Status";

interface Props {
  heading: ComponentChildren;
  quantity: string;
  stages: { value: string; equation: string; spot?: [number, number]; isKey: boolean }[];
  warnings: Notice[];
  /** What is drawn under the points. */
  children: ComponentChildren;
}

export function Stages({ heading, quantity, stages, warnings, children }: Props) {
  return (
    <article class="card">
      <h2>{heading}</h2>
      <p>This is at 0 K, with no entropy or kinetics.</p>
      <Warnings of={warnings} />
      {stages.length > 0 && (
        <div class="pair">
          <svg class="plot" viewBox={`0 0 ${SIZE.width} ${SIZE.height}`} role="img">
            <title>A plot of the table beside it</title>
            {children}
            {stages.map(({ equation, spot }, place) => (
              <g key={equation} transform={`translate(${spot})`}>
                <circle class="mark" r={4} />
                <text class="halo" x={7} y={-8}>
                  {place + 1}
                </text>
              </g>
            ))}
          </svg>
          <table class="stages">
            <thead>
              <tr>
                <th scope="col">No.</th>
                <th scope="col">{quantity}</th>
                <th scope="col">Reaction</th>
              </tr>
            </thead>
            <tbody>
              {stages.map(({ value, equation, isKey }, place) => (
                <tr key={equation} class={isKey ? "picked" : undefined}>
                  <td>{place + 1}</td>
                  <td>{value}</td>
                  <td>
                    <Equation of={equation} />
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </article>
  );
}
