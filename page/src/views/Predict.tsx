import { useEffect, useState } from "preact/hooks";
import { ask, type Schemas, type Stability, upload } from "../api";
import { type Example, Examples, Field, Form } from "../parts/Form";
import { type Result, Results } from "../parts/Results";
import { Status } from "../parts/Status";
import { go, type Query } from "../routes";
import { useWork } from "../work";

const EXAMPLES: Example[] = [
  ["Na2CoSiO4", "Is it stable?", "predict", { q: "Na2CoSiO4" }],
  ["LiFePO4; NaFePO4; KFePO4", "Compare a few.", "predict", { q: "LiFePO4; NaFePO4; KFePO4" }],
  ["MgAl2O4", "What is its structure?", "structures", { formula: "MgAl2O4" }],
  ["Mn-Ni-O", "What is worth making?", "screen", { system: "Mn-Ni-O" }],
  ["Li3PS4 with LiCoO2", "Do they react?", "reaction", { first: "Li3PS4", second: "LiCoO2" }],
  ["Li3PO4", "At which voltages does it hold?", "window", { formula: "Li3PO4", element: "Li" }],
];
const SYSTEM = /^[A-Za-z]{1,2}(?:\s*[-–]\s*[A-Za-z]{1,2})+$/;

export function Predict({ query: { q } }: { query: Query }) {
  const [files, setFiles] = useState<File[]>();
  const isDragging = useDrop(choose);
  function choose(chosen: File[]) {
    if (!chosen.length) return;
    go("predict");
    setFiles(chosen);
  }
  const subject = q ?? files;
  const work = useWork(subject, (signal, report) =>
    q ? ofFormulas(q, signal) : ofFiles(files ?? [], signal, report),
  );
  return (
    <>
      <section class={isDragging ? "card dragging" : "card"}>
        <h1>Is it stable?</h1>
        <Form
          action="Predict"
          onSubmit={({ q = "" }) =>
            SYSTEM.test(q) ? go("screen", { system: q }) : go("predict", { q })
          }
        >
          <Field
            name="q"
            label="A formula, several between semicolons, or a chemical system"
            value={q}
            placeholder="LiFePO4, or Mn-Ni-O"
          />
        </Form>
        <label class="files">
          Or drop CIF, POSCAR, CSV, Excel or zip files here.{" "}
          <input
            type="file"
            multiple
            onChange={({ currentTarget }) => {
              choose([...(currentTarget.files ?? [])]);
              currentTarget.value = "";
            }}
          />
        </label>
        <Status work={work} doing="Predicting" />
      </section>
      {work.answer && <Results key={subject} of={work.answer} />}
      {!subject && <Examples of={EXAMPLES} />}
    </>
  );
}

async function ofFormulas(typed: string, signal: AbortSignal): Promise<Result[]> {
  // A comma before a digit may be a decimal one, and one in brackets lists elements.
  const materials = typed
    .split(/;|,(?!\d)(?![^(]*\))/)
    .filter((part) => part.trim())
    .map((part) => ({ formula: part.trim() }));
  if (materials.length === 1)
    return [await ask<Stability>("predict/ehull", { body: materials[0], signal })];
  return (
    await ask<Schemas["StabilityResults"]>("predict/ehull/batch", { body: { materials }, signal })
  ).results;
}

/** One at a time, which gives the progress, and tells files of one name apart. */
async function ofFiles(files: File[], signal: AbortSignal, report: (progress: number) => void) {
  const all: Result[] = [];
  for (const [done, file] of files.entries()) {
    if (files.length > 1) report(done / files.length);
    try {
      const { results } = await upload<Stability>("predict/ehull/files", file, signal);
      all.push(...results.map((result) => ({ ...result, file })));
    } catch (error) {
      if (signal.aborted || files.length === 1) throw error;
      const problem = { detail: (error as Error).message } as Schemas["Problem"];
      all.push({ source: { file: file.name }, error: problem });
    }
  }
  return all;
}

/** Files may be dropped anywhere, since a miss would make the browser leave the page. */
function useDrop(onFiles: (files: File[]) => void): boolean {
  const [isDragging, setDragging] = useState(false);
  useEffect(() => {
    const listening = new AbortController();
    for (const kind of ["dragover", "dragleave", "drop"] as const) {
      addEventListener(
        kind,
        (event) => {
          if (!event.dataTransfer?.types.includes("Files")) return;
          event.preventDefault();
          setDragging(kind === "dragover");
          if (kind === "drop") onFiles([...event.dataTransfer.files]);
        },
        listening,
      );
    }
    return () => listening.abort();
  });
  return isDragging;
}
