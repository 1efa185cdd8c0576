import { useState } from "preact/hooks";
import { ask, type Schemas } from "../api";
import { Candidates, Filters, filtersOf } from "../parts/Candidates";
import { type Example, Examples, Field, Form } from "../parts/Form";
import { PeriodicTable } from "../parts/PeriodicTable";
import { Status, Warnings } from "../parts/Status";
import { go, type Route } from "../routes";
import { useWork } from "../work";

const EXAMPLES: Example[] = [
  ["Mn-Ni-O", "A ternary.", "screen", { system: "Mn-Ni-O" }],
  ["Ti-S", "A binary.", "screen", { system: "Ti-S" }],
  [
    "Na-V-P-O",
    "New, neutral cathodes.",
    "screen",
    { system: "Na-V-P-O", new: "on", neutral: "on" },
  ],
];

export function Screen({ query }: Route) {
  const [system, setSystem] = useState(query.system ?? "");
  const body = { system: query.system, limit: 100, ...filtersOf(query) };
  const work = useWork(query.system && JSON.stringify(body), async (signal) => {
    const screen = await ask<Schemas["Screen"]>("screen", { body, signal });
    const canBeDrawn = screen.system.split("-").length <= 3;
    const path = `phase-diagram/${screen.system}?format=json`;
    return {
      screen,
      diagram: canBeDrawn ? await ask<Schemas["Diagram"]>(path, { signal }) : undefined,
    };
  });
  const { screen, diagram } = work.answer ?? {};
  return (
    <>
      <section class="card">
        <h1>Which compounds are worth a closer look?</h1>
        <Form action="Screen" onSubmit={(fields) => go("screen", fields)}>
          <Field
            name="system"
            label="Chemical system, of 2 to 6 elements"
            value={system}
            onInput={setSystem}
            placeholder="Mn-Ni-O"
          />
          <Filters query={query} />
        </Form>
        <details open={!query.system}>
          <summary>Pick from the periodic table</summary>
          <PeriodicTable system={system} onChange={setSystem} />
        </details>
        <Status work={work} doing="Screening, and searching the best for structures" />
        {screen && (
          <p role="status">
            These are the best {screen.candidates.length} of {screen.evaluated.toLocaleString("en")}{" "}
            compositions, after {screen.searched} structure searches. Trust those with a structure
            most.
          </p>
        )}
        <Warnings of={diagram?.warnings ?? []} />
      </section>
      {screen && (
        <Candidates name={screen.system} candidates={screen.candidates} diagram={diagram} />
      )}
      {!query.system && <Examples of={EXAMPLES} />}
    </>
  );
}
