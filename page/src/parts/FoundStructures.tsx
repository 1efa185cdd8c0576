import { ask, type Schemas } from "../api";
import { withInterval } from "../text";
import { useWork } from "../work";
import { Crystal } from "./Crystal";
import { Status, Warnings } from "./Status";

/** The best structure of a candidate that its screen didn't search. */
export function FoundStructures({ formula }: { formula: string }) {
  const search = useWork(formula, (signal) =>
    ask<Schemas["Structures"]>("predict/structures", { body: { formula, limit: 1 }, signal }),
  );
  const [best] = search.answer?.structures ?? [];
  return (
    <>
      <Status work={search} doing="Searching for its structure" />
      {best && (
        <>
          <p>
            A search just now found this structure, at a hull distance of{" "}
            <strong>{withInterval(best.hull_distance, best.hull_distance_interval)} eV/atom</strong>
            .
          </p>
          <Crystal of={best} />
        </>
      )}
      <Warnings of={search.answer?.warnings ?? []} />
    </>
  );
}
