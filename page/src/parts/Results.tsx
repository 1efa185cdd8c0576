/** The answers for a list of formulas or for files: a table, and the one that is open. */
import { useState } from "preact/hooks";
import { type Cell, type Schemas, type Stability, upload } from "../api";
import { href } from "../routes";
import { place } from "../text";
import { useWork } from "../work";
import { Answer } from "./Answer";
import { Crystal } from "./Crystal";
import { FORMULA, STABILITY, textColumn } from "./columns";
import { Opened } from "./Opened";
import { Status, Warnings } from "./Status";
import { Table } from "./Table";

export type Result = (Stability | Schemas["Failure"]) & { file?: File };
type Answered = Stability & { file?: File };

const isAnswered = (result: Result): result is Answered => !("error" in result);
const MOST_ERRORS = 50;

export function Results({ of }: { of: Result[] }) {
  const [picked, setPicked] = useState<Answered>();
  const answers = of.filter(isAnswered);
  const errors = of.flatMap((result) =>
    "error" in result
      ? [[place(result.source), result.error.detail].filter(Boolean).join(": ")]
      : [],
  );
  const source = answers.some((row) => row.source)
    ? [textColumn("From", (row: Answered) => place(row.source))]
    : [];
  const [only] = answers.length === 1 ? answers : [];
  return (
    <>
      {errors.length > 0 && (
        <div class="error" role="alert">
          {errors.length} of {of.length} could not be read.
          <Warnings of={errors.slice(0, MOST_ERRORS).map((message) => ({ message }))} />
        </div>
      )}
      {only && <Details of={only} />}
      {picked && (
        <Opened key={picked} onClose={() => setPicked(undefined)}>
          <Details of={picked} />
        </Opened>
      )}
      {answers.length > 1 && (
        <Table<Answered>
          name="hullcast-results"
          rows={answers}
          columns={[FORMULA, ...STABILITY, ...source]}
          picked={picked}
          onPick={setPicked}
        />
      )}
    </>
  );
}

function Details({ of }: { of: Answered }) {
  const { file, relaxation, formula } = of;
  const relaxing = useWork(relaxation && file && of, async (signal) => {
    const { results } = await upload<Cell>("relax/files", file as File, signal);
    // Two blocks of a CIF may share a name, but hardly an energy too.
    const gap = (cell: Cell) =>
      Math.abs(cell.formation_energy_per_atom - of.formation_energy_per_atom);
    const cells = results.filter(
      (cell): cell is Cell => "cif" in cell && place(cell.source) === place(of.source),
    );
    return cells.sort((a, b) => gap(a) - gap(b))[0];
  });
  if (!relaxation) {
    return (
      <Answer of={of}>
        <div class="tools">
          <a class="button" href={href("structures", { formula })}>
            Find its structures
          </a>
          {Object.keys(of.composition).length > 1 && (
            <a
              class="button"
              href={href("screen", { system: Object.keys(of.composition).join("-") })}
            >
              Screen its system
            </a>
          )}
          <a class="button" href={href("window", { formula, element: "Li" })}>
            Its window against Li
          </a>
        </div>
      </Answer>
    );
  }
  return (
    <div class="pair">
      <Answer of={of} />
      <div class="card">
        <Status work={relaxing} doing="Fetching the relaxed cell" />
        {relaxing.answer && <Crystal of={relaxing.answer} />}
      </div>
    </div>
  );
}
