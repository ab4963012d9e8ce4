// The parts of the API's messages that the page reads, as protobuf JSON gives them:
// a 64-bit number is a string, and a field that has its zero value is absent.

/**
 * @typedef {{code?: string, message?: string}} Failure
 * @typedef {{model?: string, mode?: string, options?: Record<string, string>}} Settings
 * @typedef {{text?: string, image?: {mimeType?: string}, file?: {name?: string, uri?: string}}} Content
 * @typedef {{text?: string, content?: Content, messageId?: string}} AgentMessage
 * @typedef {{path?: string, oldText?: string, newText?: string, linesOmitted?: string}} Diff
 * @typedef {{changes?: {path?: string, kind?: string}[], omitted?: string}} FileChanges
 * @typedef {{text?: string, status?: string}} PlanStep
 * @typedef {{value?: string, name?: string, description?: string}} Choice
 * @typedef {{name?: string, title?: string, description?: string, type?: string, required?: boolean, choices?: Choice[]}} QuestionField
 * @typedef {{id: string, text?: string, fields?: QuestionField[], automatic?: boolean}} Question
 * @typedef {{id?: string, name?: string, kind?: string}} PermissionOption
 * @typedef {{id: string, toolCall?: ToolCall, options?: PermissionOption[], automatic?: boolean}} Request
 * @typedef {{used?: string, window?: string, cost?: number, currency?: string}} Usage
 */

/**
 * @typedef {object} ToolCall
 * @property {string} [id]
 * @property {string} [title]
 * @property {string} [kind]
 * @property {string} [status]
 * @property {string} [json]
 * @property {string} [command]
 * @property {string} [directory]
 * @property {string} [input]
 * @property {string} [reason]
 * @property {string} [plan]
 * @property {string} [mcpServer]
 * @property {string} [mcpTool]
 * @property {string} [output]
 * @property {string} [outputOmitted]
 * @property {boolean} [outputContinues]
 * @property {number} [exitCode]
 * @property {string[]} [paths]
 * @property {Diff[]} [diffs]
 * @property {PlanStep[]} [steps]
 */

/**
 * @typedef {object} SessionInfo
 * @property {string} id
 * @property {string} name
 * @property {string} agent
 * @property {string} cwd
 * @property {string} lastSeq
 * @property {string} updateTime
 * @property {string} state
 * @property {string} [profile]
 * @property {string} [node]
 * @property {string} [permissions]
 * @property {Record<string, string>} [labels]
 * @property {Settings} [config]
 * @property {{status?: string, cause?: Failure}} [execution]
 * @property {{id: string, status: string}[]} [runs]
 * @property {Request[]} [requests]
 * @property {Question[]} [questions]
 * @property {boolean} [backgroundWork]
 * @property {Usage} [usage]
 * @property {{sandbox?: boolean, worktree?: {branch?: string}}} [workspace]
 */

/**
 * @typedef {object} LogEvent
 * @property {string} seq
 * @property {string} time
 * @property {string} [run]
 * @property {number} [attempt]
 * @property {AgentMessage} [agentMessage]
 * @property {AgentMessage} [agentThought]
 * @property {ToolCall} [toolCall]
 * @property {ToolCall} [toolCallUpdate]
 * @property {{kind?: string, plan?: {steps?: PlanStep[]}, notice?: {severity?: string, text?: string}}} [otherUpdate]
 * @property {Request} [permissionRequested]
 * @property {{id: string, outcome?: string, rule?: string}} [permissionResolved]
 * @property {Question} [questionAsked]
 * @property {{id: string, outcome?: string, values?: Record<string, unknown>}} [questionAnswered]
 * @property {object} [promptSent]
 * @property {{text?: string, content?: Content[], steer?: boolean, origin?: string}} [userMessage]
 * @property {object} [runStarted]
 * @property {object} [attemptStarted]
 * @property {{silence?: string}} [runStalled]
 * @property {{passed?: boolean, timedOut?: boolean, check?: string}} [checkEnded]
 * @property {{until?: string, cause?: Failure}} [runWaiting]
 * @property {{cause?: Failure, refused?: boolean}} [attemptEnded]
 * @property {{status: string, cause?: Failure, stopReason?: string, files?: FileChanges}} [runEnded]
 * @property {{number: string, agent: string}} [executionStarted]
 * @property {{status: string}} [executionProgressed]
 * @property {{resumed?: boolean}} [executionReady]
 * @property {{reason?: string}} [executionStopped]
 * @property {{cause?: Failure}} [executionFailed]
 * @property {{agent: string}} [sessionCreated]
 * @property {object} [sessionForked]
 * @property {{snapshot?: {config?: Settings}, dropped?: Record<string, string>}} [settingsChanged]
 * @property {{permissions?: string}} [policyChanged]
 * @property {object} [contextReset]
 * @property {{rewind: {run: string, firstSeq: string}}} [rewound]
 * @property {{cwd?: string}} [workspaceReady]
 * @property {{agent: string, reason?: string}} [agentSwitched]
 * @property {{text?: string, items?: string, omitted?: string}} [handoffRecorded]
 * @property {{reason?: string, fromAgent?: string, toAgent?: string, detail?: string}} [transferRecorded]
 */

export {};
