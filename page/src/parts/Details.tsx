/** One answer beside its crystal. */
import type { ComponentChildren } from "preact";
import { ask, type Cell, type Schemas, type Stability } from "../api";
import { fixed } from "../text";
import { useWork } from "../work";
import { Answer } from "./Answer";
import { Crystal } from "./Crystal";
import { Status, Warnings } from "./Status";

interface Props {
  of: Stability;
  cell?: Cell | null;
  /** Goes above the crystal. */
  note?: ComponentChildren;
  children?: ComponentChildren;
}

export function Details({ of, cell, note, children }: Props) {
  return (
    <div class="pair">
      <Answer of={of}>{children}</Answer>
      <div class="card">
        {note}
        {cell && <Crystal of={cell} />}
      </div>
    </div>
  );
}

/** A formula's answer, which its structure search then replaces, unless it is DFT's. */
export function Searched({ of, children }: Props) {
  const { formula } = of;
  const search = useWork(`search ${formula}`, (signal) =>
    ask<Schemas["Structures"]>("predict/structures", { body: { formula, limit: 3 }, signal }),
  );
  const { structures = [], warnings = [], verdict, probability_stable } = search.answer ?? {};
  const isExact = of.energy_source !== "predicted";
  const deciding = structures.find((one) => one.probability_stable === probability_stable);
  const cell = deciding ?? structures[0];
  const updated = verdict && { ...of, verdict, probability_stable, warnings: [] };
  // A cell that gets no verdict says nothing against the formula's.
  const answer =
    isExact || verdict === "withheld" ? of : (deciding ?? (updated as Stability | undefined) ?? of);
  const note = (
    <>
      <Status work={search} doing="Searching for its structure" />
      {cell && (
        <p>
          {answer === cell
            ? "The verdict is now for this structure, which a search has just found."
            : `${isExact ? "DFT's own cell is not at hand. " : ""}This is the best cell that a search found, at a predicted ${fixed(cell.hull_distance)} eV/atom from the hull. The verdict is not for it.`}
        </p>
      )}
      <Warnings of={[...warnings, ...(cell && answer !== cell ? cell.warnings : [])]} />
    </>
  );
  return (
    <Details of={answer} cell={cell} note={note}>
      {children}
    </Details>
  );
}
