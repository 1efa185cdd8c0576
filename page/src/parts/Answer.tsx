/** One material's stability: the verdict first, then what it rests on. */
import type { ComponentChildren } from "preact";
import type { Stability } from "../api";
import { HullGauge } from "../plots/HullGauge";
import { Formula, fixed, isComputed, percent, place, verdict, withInterval } from "../text";
import { Warnings } from "./Status";

const BASES = {
  formula: "the formula alone",
  symmetry: "the formula and its symmetry",
  structure: "a relaxed structure",
  disordered: "random orderings of the structure",
};

export function Answer({ of, children }: { of: Stability; children?: ComponentChildren }) {
  const { words, tone } = verdict(of);
  const isPredicted = of.energy_source === "predicted";
  return (
    <article class="card answer">
      <h2>
        <Formula of={of.formula} /> <span class={`verdict ${tone}`}>{words}</span>
      </h2>
      <p>
        {isPredicted
          ? `The chance that DFT finds it stable is ${percent(of.probability_stable)}, going by ${BASES[of.basis]}.`
          : `This is ${of.energy_source === "given" ? "from your own energy" : "DFT's own result, from the references"}.`}{" "}
        {place(of.source)}
      </p>
      <HullGauge distance={of.hull_distance} interval={of.hull_distance_interval} />
      <dl>
        <dt>Hull distance</dt>
        <dd>
          {withInterval(of.hull_distance, of.hull_distance_interval)} eV/atom
          {of.hull_method === "learned" && ", from an estimated hull"}
        </dd>
        <Decomposition of={of} />
        <dt>Computed before?</dt>
        <dd>{computedWords(of)}</dd>
        <dt>Formation energy</dt>
        <dd>
          {withInterval(of.formation_energy_per_atom, of.formation_energy_interval)} eV/atom
          {isPredicted &&
            typeof of.dft_formation_energy_per_atom === "number" &&
            `, and DFT gives ${fixed(of.dft_formation_energy_per_atom)}`}
        </dd>
      </dl>
      <Warnings of={of.warnings} />
      {children}
    </article>
  );
}

function Decomposition({ of }: { of: Stability }) {
  if (!of.decomposition || (of.energy_source === "reference" && of.reference?.is_stable))
    return null;
  if (of.reference?.is_stable) {
    return (
      <>
        <dt>Measured against</dt>
        <dd>
          The best known form of <Formula of={of.reference.formula} />
        </dd>
      </>
    );
  }
  return (
    <>
      <dt>{of.hull_distance > 0 ? "Would fall apart into" : "Competes with"}</dt>
      <dd>
        {of.decomposition.map(({ formula, fraction }, row) => (
          <span key={formula}>
            {row > 0 && " + "}
            <Formula of={formula} /> <small>({percent(fraction)})</small>
          </span>
        ))}
      </dd>
    </>
  );
}

function computedWords(answer: Stability): string {
  const [lowest] = answer.computed ?? [];
  if (typeof lowest?.energy_above_hull === "number") {
    const count = answer.computed?.length ?? 0;
    const phases = count > 1 ? `${count} phases. The lowest` : "one phase. It";
    return `Yes: the Materials Project has ${phases} lies ${fixed(lowest.energy_above_hull)} eV/atom above the hull, in space group ${lowest.space_group}.`;
  }
  const known = isComputed(answer);
  if (known === undefined) return "Not known, without the list of computed phases.";
  return known ? "Yes." : "Not by the Materials Project, as of November 2023.";
}
