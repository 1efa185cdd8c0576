import { ask, type Schemas } from "../api";
import { STABILITY, textColumn } from "../parts/columns";
import { Details } from "../parts/Details";
import { type Example, Examples, Field, Form } from "../parts/Form";
import { Status, Warnings } from "../parts/Status";
import { type Column, Table } from "../parts/Table";
import { amend, go, href, type Route } from "../routes";
import { percent, Verdict } from "../text";
import { useWork } from "../work";

type Found = Schemas["PredictedStructure"];

const EXAMPLES: Example[] = [
  ["MgAl2O4", "A spinel?", "structures", { formula: "MgAl2O4" }],
  ["Li6PS5Cl", "A solid electrolyte.", "structures", { formula: "Li6PS5Cl" }],
  ["TiO2", "In rutile's space group.", "structures", { formula: "TiO2", group: "P42/mnm" }],
];
const COLUMNS: Column<Found>[] = [
  textColumn("Type", (row) => row.structure_type),
  textColumn("Space group", (row) => row.relaxation.space_group_symbol ?? undefined),
  ...STABILITY,
];

export function Structures({ query }: Route) {
  const { formula, group } = query;
  const work = useWork(formula && href("", { formula, group }), (signal) =>
    ask<Schemas["Structures"]>("predict/structures", {
      body: { formula, space_group: group },
      signal,
    }),
  );
  const found = work.answer?.structures ?? [];
  const picked = found[Number(query.rank) - 1] ?? found[0];
  return (
    <>
      <section class="card">
        <h1>What is its structure?</h1>
        <Form action="Search" onSubmit={(fields) => go("structures", fields)}>
          <Field name="formula" label="Formula" value={formula} placeholder="LiFePO4" />
          <Field name="group" label="Space group, if you know it" value={group} isOptional />
        </Form>
        <Status work={work} doing="Building and relaxing structures" />
        {work.answer && !group && (
          <p>
            For the formula, whatever its structure: <Verdict of={work.answer} />{" "}
            {work.answer.verdict.match(/likely|uncertain/) &&
              percent(work.answer.probability_stable ?? 0)}
          </p>
        )}
        <Warnings of={work.answer?.warnings ?? []} />
      </section>
      {picked && (
        <>
          <Details of={picked} cell={picked} />
          <Table
            name={picked.formula}
            rows={found}
            columns={COLUMNS}
            picked={picked}
            onPick={(row) => amend({ rank: `${found.indexOf(row) + 1}` })}
          />
        </>
      )}
      {!formula && <Examples of={EXAMPLES} />}
    </>
  );
}
