// One process runs them all, so that they share one code-server.
import "./scenarios/connection.mjs";
import "./scenarios/day.mjs";
import "./scenarios/prompts.mjs";
import "./scenarios/refusals.mjs";
import "./scenarios/terminals.mjs";
import "./scenarios/workspace.mjs";
