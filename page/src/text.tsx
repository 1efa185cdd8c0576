/** Numbers, formulas and verdicts in words. */
import type { Schemas, Stability } from "./api";

// The warnings beside which the chance is no verdict.
const WITHHELD =
  /strained_cell|close_contact|sparse_cell|not_converged|collapsed|fell_apart|shallow_minimum|trapped_molecules|energy_scale|differs_from_dft/;

export function fixed(value: number, decimals = 3): string {
  return (Number(value.toFixed(decimals)) + 0).toFixed(decimals).replace("-", "−");
}

/** A prediction is never shown as certain. */
export function percent(chance: number): string {
  if (chance > 0 && chance < 0.01) return "under 1%";
  return chance > 0.99 && chance < 1 ? "over 99%" : `${Math.round(100 * chance)}%`;
}

export function withInterval(value: number, interval?: number[] | null): string {
  const [low, high] = interval ?? [];
  return (
    fixed(value) + (low === undefined || high === undefined ? "" : ` ± ${fixed((high - low) / 2)}`)
  );
}

export function pieces(formula: string): [text: string, isSubscript: boolean][] {
  const parts = formula.split(/(?<=[A-Za-z)\]}])(\d[\d./]*(?:[eE][-+]\d+)?)/);
  return parts.map((part, place) => [part, place % 2 === 1]);
}

export function Formula({ of }: { of: string }) {
  return (
    <span>{pieces(of).map(([text, isSub]) => (isSub ? <sub key={text}>{text}</sub> : text))}</span>
  );
}

export function subscripted(formula: string): string {
  const lowered = (text: string) => text.replace(/\d/g, (digit) => "₀₁₂₃₄₅₆₇₈₉".charAt(+digit));
  return pieces(formula)
    .map(([text, isSub]) => (isSub ? lowered(text) : text))
    .join("");
}

export function Equation({ of }: { of: string }) {
  // A coefficient is shortened, and stays on the line of its formula.
  const tidy = of.replace(
    /(?<=^| )([\d.]+) /g,
    (_, amount) => `${+Number(amount).toFixed(3)}\u00a0`,
  );
  return <Formula of={tidy.replace("->", "→")} />;
}

export function verdict(answer: Stability): { words: string; tone: "yes" | "maybe" | "no" } {
  const chance = answer.probability_stable;
  const isDisordered = answer.warnings.some(({ code }) =>
    /partial_occupancy|missing_hydrogen/.test(code),
  );
  const isWithheld =
    answer.warnings.some(({ code }) => WITHHELD.test(code)) ||
    (isDisordered && answer.basis === "formula");
  const computed = answer.basis === "formula" ? answer.computed?.[0]?.energy_above_hull : null;
  if (answer.energy_source === "predicted" && computed === 0 && !isDisordered) {
    return { words: "Stable, by DFT", tone: "yes" };
  }
  if (isWithheld) return { words: "No verdict", tone: "maybe" };
  if (answer.energy_source !== "predicted" && answer.hull_method === "convex-hull") {
    if (answer.hull_distance < 1e-6 && chance > 0.5) return { words: "Stable", tone: "yes" };
    return chance > 0.5
      ? { words: "Nearly stable", tone: "yes" }
      : { words: "Not stable", tone: "no" };
  }
  if (chance >= 0.8) return { words: "Likely stable", tone: "yes" };
  if (chance >= 0.35) return { words: "May be stable", tone: "maybe" };
  return { words: "Unlikely to be stable", tone: "no" };
}

export function isComputed(answer: Stability): boolean | undefined {
  return answer.reference || answer.computed?.length ? true : answer.computed ? false : undefined;
}

export function place(source?: Schemas["Source"] | null): string {
  if (!source) return "";
  const { file, block, frame, row } = source;
  return [file, block, frame && `frame ${frame}`, row && `row ${row}`].filter(Boolean).join(", ");
}
