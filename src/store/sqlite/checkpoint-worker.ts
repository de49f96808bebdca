import { parentPort, workerData } from "node:worker_threads";
import Sqlite from "better-sqlite3";

parentPort?.on("message", () => {
  const connection = new Sqlite(workerData as string, { fileMustExist: true });
  try {
    connection.pragma("wal_checkpoint(PASSIVE)");
  } finally {
    connection.close();
  }
  parentPort?.postMessage("done");
});
