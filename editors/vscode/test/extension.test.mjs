// One process runs them all, so that they share one code-server.
import "./scenarios/confirming.mjs";
import "./scenarios/connection.mjs";
import "./scenarios/crowd.mjs";
import "./scenarios/day.mjs";
import "./scenarios/finishing.mjs";
import "./scenarios/leaving.mjs";
import "./scenarios/prompts.mjs";
import "./scenarios/refusals.mjs";
import "./scenarios/reviews.mjs";
import "./scenarios/terminals.mjs";
import "./scenarios/text.mjs";
import "./scenarios/trash.mjs";
import "./scenarios/unsaved.mjs";
import "./scenarios/workspace.mjs";
