import { useRef, useState } from "preact/hooks";
import { ask, type Schemas, send } from "../api";
import { Candidates, Filters, filtersOf } from "../parts/Candidates";
import { type Example, Examples, Field, Form } from "../parts/Form";
import { Progress, Status } from "../parts/Status";
import { amend, go, href, type Query, type Route } from "../routes";
import { CANCELLED, usePoll, useWork } from "../work";

type Job = Schemas["Job"];

const GROUPS = [
  "alkali metals",
  "alkaline earth metals",
  "3d metals",
  "4d metals",
  "5d metals",
  "transition metals",
  "lanthanides",
  "actinides",
  "pnictogens",
  "chalcogens",
  "halogens",
];
const CHOICES = ["a", "b", "c", "d", "e", "f"];
const EXAMPLES: Example[] = [
  [
    "Li × 3d metals × O",
    "Fill in the form for oxide cathodes.",
    "campaigns",
    { a: "Li", b: "3d metals", c: "O", new: "on" },
  ],
];

const nameOf = (job: Job) =>
  job.request.elements.map((choice) => [choice].flat().join(", ")).join(" × ");

function filterWords({ request }: Job): string {
  const filters = [
    request.in_references === false && "no known stable phases",
    request.computed === false && "only never computed",
    request.charge_neutral && "only charge neutral",
  ].filter(Boolean);
  return filters.length ? `Filters: ${filters.join(", ")}.` : "";
}

export function Campaigns({ query }: Route) {
  return query.id ? <Campaign key={query.id} id={query.id} /> : <NewCampaign query={query} />;
}

function NewCampaign({ query }: { query: Query }) {
  // Only a click starts one, so that reloading the page doesn't start another.
  const [sent, setSent] = useState<Query>();
  const isStarting = useRef(false);
  const starting = useWork(sent, async (signal) => {
    const elements = CHOICES.map((name) => sent?.[name]).filter(Boolean);
    // Once it is sent the job will exist, so a cancel waits for its id.
    const body = { elements, ...filtersOf(sent ?? {}) };
    try {
      const { id } = await ask<Job>("jobs/screen", { body });
      if (signal.reason === CANCELLED) await send(`jobs/${id}/cancel`, { method: "POST" });
      else if (!signal.aborted) go("campaigns", { id });
    } finally {
      isStarting.current = false;
    }
  });
  const listing = usePoll<Schemas["Jobs"]>("jobs", () => false);
  const jobs = (listing.answer?.jobs ?? []).filter((job) => job.kind === "screen");
  return (
    <>
      <section class="card">
        <h1>Screen many systems</h1>
        <p>
          A campaign takes one element from each choice. A choice is a group, or elements between
          commas.
        </p>
        <Form
          action="Start"
          onSubmit={(fields) => {
            if (isStarting.current) return;
            isStarting.current = true;
            amend({ new: undefined, uncomputed: undefined, neutral: undefined, ...fields }, true);
            setSent(fields);
          }}
        >
          <div class="choices">
            {CHOICES.map((name, place) => (
              <Field
                key={name}
                name={name}
                label={`Choice ${place + 1}`}
                value={query[name]}
                list="groups"
                isOptional={place > 1}
                placeholder={["Li", "3d metals", "P, Si, S", "O"][place]}
              />
            ))}
          </div>
          <Filters query={query} />
        </Form>
        <datalist id="groups">
          {GROUPS.map((group) => (
            <option key={group} value={group} />
          ))}
        </datalist>
        <Status work={starting} doing="Starting" />
      </section>
      {listing.error && <p class="error">{listing.error}</p>}
      {jobs.length > 0 && <h2>Campaigns so far</h2>}
      <Examples
        of={
          jobs.length
            ? jobs.map((job) => [
                nameOf(job),
                `${job.status}, started ${new Date(job.created_at).toLocaleString()}. ${filterWords(job)}`,
                "campaigns",
                { id: job.id },
              ])
            : EXAMPLES
        }
      />
    </>
  );
}

function Campaign({ id }: { id: string }) {
  const path = `jobs/${encodeURIComponent(id)}`;
  const { answer: job, error } = usePoll<Job>(path, ({ ended_at }) => !!ended_at);
  const hasEnded = !!job?.ended_at;
  const results = useWork(hasEnded && path, (signal) =>
    ask<Schemas["JobResults"]>(`${path}/results?limit=1000`, { signal }),
  );
  const [action, setAction] = useState<{ isDeletion: boolean }>();
  const acting = useWork(action, async () => {
    if (!action?.isDeletion) return void (await send(`${path}/cancel`, { method: "POST" }));
    await send(path, { method: "DELETE" });
    go("campaigns");
  });
  const [stage, count] = job?.searches.total
    ? ["structure searches", job.searches]
    : ["systems", job?.systems];
  return (
    <>
      <section class="card">
        <h1>{job ? nameOf(job) : "Campaign"}</h1>
        {job && <p>{filterWords(job)}</p>}
        {job && !hasEnded && (
          <>
            <Progress
              doing={`${count?.done} of ${count?.total} ${stage} done`}
              value={job.progress}
              onCancel={() => setAction({ isDeletion: false })}
            />
            <p>It goes on if you close this page.</p>
          </>
        )}
        {job && hasEnded && (
          <p role="status">
            It {job.status === "cancelled" ? "was cancelled" : job.status} after {job.systems.done}{" "}
            of {job.systems.total} systems and {job.searches.done} structure searches.
            {job.left_out.length > 0 && ` The models lack ${job.left_out.join(" and ")}.`}
          </p>
        )}
        {[error, job?.error, job?.warning, acting.error].filter(Boolean).map((message) => (
          <p key={message} class="error" role="alert">
            {message}
          </p>
        ))}
        <Status work={results} doing="Fetching the candidates" />
        <div class="tools">
          <a class="button" href={href("campaigns")}>
            All campaigns
          </a>
          {hasEnded && (
            <button
              type="button"
              onClick={() =>
                confirm("Delete this campaign and its results?") && setAction({ isDeletion: true })
              }
            >
              Delete
            </button>
          )}
        </div>
      </section>
      {results.answer && (
        <Candidates name={`campaign-${id.slice(0, 8)}`} candidates={results.answer.candidates} />
      )}
    </>
  );
}
