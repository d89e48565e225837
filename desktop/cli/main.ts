#!/usr/bin/env node
import { version } from "../../package.json";

if (process.argv[2] === "--version" || process.argv[2] === "version") console.log(version);
else await (await import("./program.ts")).runProgram(process.argv.slice(2));
