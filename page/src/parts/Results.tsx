/** The answers for a list of formulas or for files: a table, and the one that is open. */
import { type Cell, type Schemas, type Stability, upload } from "../api";
import { amend, href, useRoute } from "../routes";
import { isComputed, place } from "../text";
import { useWork } from "../work";
import { Answer } from "./Answer";
import { FORMULA, ownColumns, STABILITY, textColumn } from "./columns";
import { Details, Searched } from "./Details";
import { Opened } from "./Opened";
import { Status, Warnings } from "./Status";
import { type Column, Table } from "./Table";

export type Answered = Stability & { file?: File };
type Failure = Schemas["Failure"];

const FIRST_ERRORS = 10;

interface Props<Row> {
  name: string;
  of: (Row | Failure)[];
  columns?: Column<Row>[];
}

export function Results<Row extends Answered>({ name, of, columns = [] }: Props<Row>) {
  const { query } = useRoute();
  const answers = of.filter((result): result is Row => !("error" in result));
  const errors = of.flatMap((result) =>
    "error" in result
      ? [{ message: [place(result.source), result.error.detail].filter(Boolean).join(": ") }]
      : [],
  );
  const source = answers.some((row) => row.source)
    ? [textColumn("From", (row: Row) => place(row.source))]
    : [];
  const [only] = of.length === 1 && !columns.length ? answers : [];
  const picked = answers[Number(query.open) - 1];
  return (
    <>
      {errors.length > 0 && (
        <div class="error" role="alert">
          {errors.length} of {of.length} could not be read.
          <Warnings of={errors.slice(0, FIRST_ERRORS)} />
          {errors.length > FIRST_ERRORS && (
            <details>
              <summary>The other {errors.length - FIRST_ERRORS}</summary>
              <Warnings of={errors.slice(FIRST_ERRORS)} />
            </details>
          )}
        </div>
      )}
      {only && <One of={only} isAlone />}
      {picked && (
        <Opened key={picked}>
          <One of={picked} />
        </Opened>
      )}
      {!only && answers.length > 0 && (
        <Table<Row>
          name={name}
          rows={answers}
          whole={of}
          columns={[FORMULA, ...STABILITY, ...columns, ...ownColumns(answers), ...source]}
          picked={picked}
          onPick={(row) => amend({ open: `${answers.indexOf(row) + 1}` })}
        />
      )}
    </>
  );
}

function One({ of, isAlone }: { of: Answered; isAlone?: boolean }) {
  if ("poscar" in of) return <Details of={of} cell={of as Cell} />;
  if (of.relaxation) return <Relaxed of={of} followsModes={!!isAlone} />;
  const { formula } = of;
  const elements = Object.keys(of.composition);
  const links = (
    <div class="tools">
      <a class="button" href={href("structures", { formula })}>
        Find its structures
      </a>
      {elements.length > 1 && (
        <a class="button" href={href("screen", { system: elements.join("-") })}>
          Screen its system
        </a>
      )}
      <a class="button" href={href("window", { formula, element: "Li" })}>
        Its window against Li
      </a>
    </div>
  );
  const isNew = of.energy_source === "predicted" && of.basis === "formula" && !isComputed(of);
  // No small cell holds a formula with decimals.
  const View = isAlone && isNew && !of.source && !/\d\.\d/.test(formula) ? Searched : Answer;
  return <View of={of}>{links}</View>;
}

function Relaxed({ of, followsModes }: { of: Answered; followsModes: boolean }) {
  const isPredicted = of.energy_source === "predicted";
  const gap = (cell: Cell) =>
    Math.abs(cell.formation_energy_per_atom - of.formation_energy_per_atom);
  const subject = `cell ${place(of.source)} ${of.formation_energy_per_atom}`;
  const work = useWork(subject, async (signal) => {
    // A cell that is too large for its soft modes is still drawn.
    for (const follow of followsModes && isPredicted ? [true, false] : [false]) {
      const route = `relax/files?follow_soft_modes=${follow}`;
      const { results } = await upload<{ results: object[] }>(route, [of.file as File], signal);
      const cells = (results as Cell[]).filter(
        (c) => c.cif && place(c.source) === place(of.source),
      );
      // Two blocks of a CIF may share a name, but hardly an energy too.
      if (cells.length) return cells.sort((a, b) => gap(a) - gap(b))[0];
    }
  });
  const cell = work.answer;
  const doing = followsModes ? "Looking for soft modes" : "Fetching the relaxed cell";
  const isFollowed = typeof cell?.relaxation.soft_mode_gain === "number";
  const answer =
    cell && isFollowed ? { ...cell, warnings: [...of.warnings, ...cell.warnings] } : of;
  return (
    <Details
      of={cell?.relaxation.soft_mode_gain ? cell : answer}
      cell={cell}
      note={<Status work={work} doing={doing} />}
    />
  );
}
