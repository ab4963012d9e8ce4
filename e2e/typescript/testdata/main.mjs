// Prints a line with every session's name and state, each time that the manual's client shows them.
import { follow } from "./out/feed.js";
import { SessionState } from "./out/gen/agentruntime/v1/session_pb.js";

await follow(process.argv[2], process.env.AGENTRUNTIME_TOKEN, (sessions) => {
  console.log(sessions.map(({ name, state }) => `${name}=${SessionState[state]}`).sort().join(" "));
});
