/** What the service has installed, and how to get what it lacks. */
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { ask, type Schemas } from "../api";
import { useWork } from "../work";

type Installed = Schemas["Models"] & Schemas["Ready"];

export const Setup = createContext<Installed | undefined>(undefined);

export function useSetup(isUnlocked: boolean): Installed | undefined {
  return useWork(isUnlocked, async (signal) => ({
    ...(await ask<Schemas["Models"]>("models", { signal })),
    ...(await ask<Schemas["Ready"]>("health/ready", { signal })),
  })).answer;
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
    [
      setup.models.some((model) => !model.installed),
      "The foundation potential is not installed. It makes structures' energies more accurate.",
      "hullcast models fetch",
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
