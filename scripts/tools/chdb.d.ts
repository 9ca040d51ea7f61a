// The part of chdb that clickhouse.js uses. Only make bench installs the package, which is 540 MB.
declare module 'chdb' {
  export class Session {
    constructor(path: string);
    query(sql: string, format?: string): string;
    insert(params: { table: string; values: Buffer; format: string; settings: object }): Promise<unknown>;
    close(): void;
  }
}
