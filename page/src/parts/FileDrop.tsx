import { useEffect, useState } from "preact/hooks";
import { useRoute } from "../routes";

/** Files may be dropped anywhere, since a miss would make the browser leave the page. */
export function FileDrop({ label, onFiles }: { label: string; onFiles(files: File[]): void }) {
  const { files } = useRoute();
  const [isDragging, setDragging] = useState(false);
  const choose = (chosen?: FileList | null) => chosen?.length && onFiles([...chosen]);
  useEffect(() => {
    const listening = new AbortController();
    for (const kind of ["dragover", "dragleave", "drop"] as const) {
      addEventListener(
        kind,
        (event) => {
          if (!event.dataTransfer?.types.includes("Files")) return;
          event.preventDefault();
          setDragging(kind === "dragover");
          if (kind === "drop") choose(event.dataTransfer.files);
        },
        listening,
      );
    }
    return () => listening.abort();
  });
  return (
    <label class={isDragging ? "files dragging" : "files"}>
      {label}{" "}
      <input type="file" multiple onChange={({ currentTarget }) => choose(currentTarget.files)} />{" "}
      <strong>{files.length > 1 ? `${files.length} files` : files[0]?.name}</strong>
    </label>
  );
}
