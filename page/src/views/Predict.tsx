import { ask, type Schemas, type Stability, upload } from "../api";
import { FileDrop } from "../parts/FileDrop";
import { type Example, Examples, Field, Form } from "../parts/Form";
import { symbolOf } from "../parts/PeriodicTable";
import { type Answered, Results } from "../parts/Results";
import { passedOver, Status, Warnings } from "../parts/Status";
import { go, type Route } from "../routes";
import { useWork } from "../work";

const EXAMPLES: Example[] = [
  ["Na2CoSiO4", "Is it stable?", "predict", { q: "Na2CoSiO4" }],
  ["LiFePO4; NaFePO4; KFePO4", "Compare a few.", "predict", { q: "LiFePO4; NaFePO4; KFePO4" }],
  ["MgAl2O4", "What is its structure?", "structures", { formula: "MgAl2O4" }],
  ["Mn-Ni-O", "What is worth making?", "screen", { system: "Mn-Ni-O" }],
  ["Li3PS4 with LiCoO2", "Do they react?", "reaction", { first: "Li3PS4", second: "LiCoO2" }],
  ["Li3PO4", "At which voltages does it hold?", "window", { formula: "Li3PO4", element: "Li" }],
];

type Found = { results: (Answered | Schemas["Failure"])[]; passed_over?: string[] };

/** A small letter before a formula, as in c-Si, is a phase's label. */
const isSystem = (text: string) =>
  /[-–]/.test(text) && text.split(/[-–]/).every(symbolOf) && !/^[a-z][-–][A-Z]\w?$/.test(text);

export function Predict({ query: { q }, files }: Route) {
  const subject = q ?? (files.length > 0 && "files");
  const work = useWork(subject, (signal, report) =>
    q ? ofFormulas(q, signal) : ofFiles(files, signal, report),
  );
  return (
    <>
      <section class="card">
        <h1>Is it stable?</h1>
        <Form
          action="Predict"
          onSubmit={({ q = "" }) =>
            isSystem(q) ? go("screen", { system: q }) : go("predict", { q }, q ? [] : files)
          }
        >
          <Field
            name="q"
            label="A formula, several between semicolons, or a chemical system"
            value={q}
            isOptional={files.length > 0}
            placeholder="LiFePO4, or Mn-Ni-O"
          />
        </Form>
        <FileDrop
          label="Or drop structure files, tables or archives here."
          onFiles={(chosen) => go("predict", {}, chosen)}
        />
        <Status work={work} doing="Predicting" />
        <Warnings of={passedOver(work.answer?.passed_over)} />
      </section>
      {work.answer && <Results name="hullcast-results" of={work.answer.results} />}
      {!subject && <Examples of={EXAMPLES} />}
    </>
  );
}

async function ofFormulas(typed: string, signal: AbortSignal): Promise<Found> {
  // A comma before a digit may be a decimal one, and one in brackets lists elements.
  const materials = typed
    .split(/;|,(?!\d)(?![^(]*\))/)
    .filter((part) => part.trim())
    .map((part) => ({ formula: part.trim() }));
  if (materials.length > 1) return ask("predict/ehull/batch", { body: { materials }, signal });
  return { results: [await ask<Stability>("predict/ehull", { body: materials[0] ?? {}, signal })] };
}

/** One at a time, which gives the progress, and tells files of one name apart. */
async function ofFiles(files: File[], signal: AbortSignal, report: (progress: number) => void) {
  const all: Required<Found> = { results: [], passed_over: [] };
  for (const [done, file] of files.entries()) {
    if (files.length > 1) report(done / files.length);
    try {
      const found = await upload<Found>("predict/ehull/files?columns=true", [file], signal);
      all.results.push(...found.results.map((result) => ({ ...result, file })));
      all.passed_over.push(...(found.passed_over ?? []));
    } catch (error) {
      if (signal.aborted || files.length === 1) throw error;
      const detail = (error as Error).message;
      const problem = { type: "", title: "", status: 422, code: "invalid_file", detail } as const;
      all.results.push({ source: { file: file.name }, error: problem });
    }
  }
  return all;
}
