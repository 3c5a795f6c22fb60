import { useMutation } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import type { Progress } from "../api/messages.ts";
import type { JobContext } from "../api/queries.ts";
import {
  type Batches,
  type Column,
  encodeRows,
  type FileFormat,
  saveFile,
} from "../model/download.ts";
import { formatCount } from "../model/format.ts";
import { Notice, ProgressBar } from "./status.tsx";

interface DownloadButtonsProps<Row> {
  fileStem: string;
  columns: Column<Row>[];
  readRows: (job: JobContext) => Batches<Row>;
}

/** Saves a file only once it is complete. Unmounting cancels the download. */
export function DownloadButtons<Row>({ fileStem, columns, readRows }: DownloadButtonsProps<Row>) {
  const controller = useRef<AbortController>(null);
  const [progress, reportProgress] = useState<Progress>();
  const [rowCount, setRowCount] = useState(0);
  const download = useMutation({
    networkMode: "always",
    mutationFn: async (format: FileFormat) => {
      controller.current = new AbortController();
      const { signal } = controller.current;
      reportProgress(undefined);
      setRowCount(0);
      const rows = readRows({ signal, reportProgress });
      const content = await encodeRows(format, columns, rows, setRowCount);
      signal.throwIfAborted();
      saveFile(`${fileStem}.${format}`, content);
    },
  });
  useEffect(() => () => controller.current?.abort(), []);

  if (download.isPending) {
    const cancelDownload = () => {
      controller.current?.abort();
      download.reset();
    };
    return (
      <div className="actions">
        <span className="muted">{formatCount(rowCount, "row")}</span>
        <ProgressBar label="Downloading" progress={progress} onCancel={cancelDownload} />
      </div>
    );
  }
  return (
    <div className="actions">
      {download.error && <Notice tone="error">{download.error.message}</Notice>}
      <button type="button" className="button" onClick={() => download.mutate("csv")}>
        Download CSV
      </button>
      <button type="button" className="button" onClick={() => download.mutate("jsonl")}>
        Download JSON Lines
      </button>
    </div>
  );
}
