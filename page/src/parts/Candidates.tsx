/** The candidates of a screen or a campaign, and the one that is open. */
import { useContext, useState } from "preact/hooks";
import { type Call, type Candidate, type Schemas, save, send } from "../api";
import { PhaseDiagram } from "../plots/PhaseDiagram";
import { go, type Query, useRoute } from "../routes";
import { useWork } from "../work";
import { Answer } from "./Answer";
import { Crystal } from "./Crystal";
import { FORMULA, STABILITY, textColumn } from "./columns";
import { Check } from "./Form";
import { FoundStructures } from "./FoundStructures";
import { Opened } from "./Opened";
import { Setup } from "./Setup";
import { Status } from "./Status";
import { type Column, Table } from "./Table";

const COLUMNS: Column<Candidate>[] = [
  FORMULA,
  ...STABILITY,
  textColumn("Structure", (row) => {
    const unfound = row.searched ? "none found" : "unsearched";
    return row.in_references ? "known" : (row.structure?.relaxation.space_group_symbol ?? unfound);
  }),
  { heading: "Built as", value: (row) => row.structure?.structure_type },
  { heading: "Charge neutral", value: (row) => (row.charge_neutral ? "yes" : "no") },
];

export function Filters({ query }: { query: Query }) {
  const hasList = !!useContext(Setup)?.references.computed_phases;
  return (
    <div class="checks">
      <Check name="new" label="Leave out known stable phases" query={query} />
      {hasList && <Check name="uncomputed" label="Only never computed" query={query} />}
      <Check name="neutral" label="Only charge neutral" query={query} />
    </div>
  );
}

export function filtersOf(query: Query) {
  return {
    in_references: query.new ? false : undefined,
    computed: query.uncomputed ? false : undefined,
    charge_neutral: query.neutral ? true : undefined,
  };
}

interface Props {
  name: string;
  candidates: Candidate[];
  diagram?: Schemas["Diagram"];
  zip: [path: string, call?: Call];
}

export function Candidates({ name, candidates, diagram, zip: [path, call] }: Props) {
  const { view, query } = useRoute();
  const [pointed, setPointed] = useState<Candidate>();
  const [zips, setZips] = useState(0);
  const zipping = useWork(zips, async (signal) =>
    save(await (await send(path, { ...call, signal })).blob(), `${name}.zip`),
  );
  const picked = candidates.find(({ formula }) => formula === query.open);
  const pick = ({ formula }: Candidate) => go(view, { ...query, open: formula });
  return (
    <>
      <Status work={zipping} doing="Packing the structures" />
      <div class={diagram && "pair wide-right"}>
        {diagram && (
          <PhaseDiagram
            diagram={diagram}
            candidates={candidates}
            marked={pointed ?? picked}
            onPick={pick}
            onPoint={setPointed}
          />
        )}
        <Table
          name={name}
          rows={candidates}
          columns={COLUMNS}
          picked={picked}
          pointed={pointed}
          onPick={pick}
          onPoint={setPointed}
        >
          <button type="button" onClick={() => setZips(zips + 1)}>
            Download structures
          </button>
        </Table>
      </div>
      {picked && (
        <Opened key={picked.formula} onClose={() => go(view, { ...query, open: undefined })}>
          <div class="pair">
            <Answer of={picked} />
            <div class="card">
              {picked.structure ? (
                <Crystal of={picked.structure} />
              ) : (
                <FoundStructures formula={picked.formula} />
              )}
            </div>
          </div>
        </Opened>
      )}
    </>
  );
}
