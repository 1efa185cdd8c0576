/** What the service has installed, and how to get what it lacks. */
import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { ask, type Schemas } from "../api";

type Installed = Schemas["Models"] & Schemas["Ready"];

export const Setup = createContext<Installed | undefined>(undefined);

/** References may be imported at any time, so it looks again at each visit and each return. */
export function useSetup(visit: string | false): Installed | undefined {
  const [setup, setSetup] = useState<Installed>();
  useEffect(() => {
    if (!visit) return;
    const look = () =>
      Promise.all([ask<Schemas["Models"]>("models"), ask<Schemas["Ready"]>("health/ready")]).then(
        ([models, ready]) => setSetup({ ...models, ...ready }),
        () => {},
      );
    look();
    addEventListener("focus", look);
    return () => removeEventListener("focus", look);
  }, [visit]);
  return setup;
}

export function SetupNotices() {
  const setup = useContext(Setup);
  if (!setup) return null;
  const { state, computed_phases } = setup.references;
  const lacks: [isMissing: boolean, effect: string, command?: string][] = [
    [
      state === "empty",
      "No reference phases are loaded, so hulls are estimates, and reactions and windows can't be found.",
      "hullcast references fetch",
    ],
    [state === "unreachable", "The database can't be read. The service's log has the cause."],
    [
      state === "loaded" && !computed_phases,
      "The list of computed phases is missing, so hullcast can't say what is new.",
      "hullcast references fetch",
    ],
  ];
  return (
    <aside class="setup" aria-label="Missing parts">
      {lacks
        .filter(([isMissing]) => isMissing)
        .map(([, effect, command]) => (
          <p key={effect}>
            {effect}{" "}
            {command && (
              <>
                On the service's machine, run <code>{command}</code>.
              </>
            )}
          </p>
        ))}
    </aside>
  );
}
