// The parts of the API's messages that the page reads, as protobuf JSON gives them:
// a 64-bit number is a string, and a field that has its zero value is absent.

/**
 * @typedef {{code?: string, message?: string}} Failure
 * @typedef {{model?: string, mode?: string, options?: Record<string, string>}} Settings
 * @typedef {{mimeType?: string, data?: string}} Image
 * @typedef {{text?: string, image?: Image, file?: {name?: string, uri?: string}}} Content
 * @typedef {{text?: string, content?: Content, messageId?: string}} AgentMessage
 * @typedef {{path?: string, oldText?: string, newText?: string, linesOmitted?: string}} Diff
 * @typedef {{changes?: {path?: string, kind?: string}[], omitted?: string}} FileChanges
 * @typedef {{text?: string, status?: string}} PlanStep
 * @typedef {{value?: string, name?: string, description?: string}} Choice
 * @typedef {{name?: string, title?: string, description?: string, type?: string, required?: boolean, choices?: Choice[]}} QuestionField
 * @typedef {{id: string, text?: string, fields?: QuestionField[], automatic?: boolean, child?: ChildRequest}} Question
 * @typedef {{id?: string, name?: string, kind?: string}} PermissionOption
 * @typedef {{id: string, toolCall?: ToolCall, options?: PermissionOption[], automatic?: boolean, child?: ChildRequest}} Request
 * @typedef {{used?: string, window?: string, cost?: number, currency?: string}} Usage
 * @typedef {{input?: string, output?: string, cacheRead?: string, cacheWrite?: string}} TokenCounts
 * @typedef {{tokens?: TokenCounts, cost?: number, currency?: string, incomplete?: boolean}} Spend
 * @typedef {{session: string, name?: string}} ChildRequest
 * @typedef {{id?: string, name?: string, values?: string[], unlistedAllowed?: boolean, choices?: Choice[]}} Option
 * @typedef {{run: string, firstSeq: string, seq: string}} Rewind
 * @typedef {{kind: string, session: SessionInfo}} SessionChange
 * @typedef {{session: string, name: string, item: {seq: string, text?: string, time: string, kind?: string}}} SearchMatch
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
 * @property {string} createTime
 * @property {string} updateTime
 * @property {string} state
 * @property {string} [title]
 * @property {string} [lastRun]
 * @property {string} [instructions]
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
 * @property {Spend} [spend]
 * @property {{tokens?: string, cost?: number}} [budget]
 * @property {{model?: Option, mode?: Option, options?: Option[]}} [catalog]
 * @property {{allow?: string[], deny?: string[]}} [rules]
 * @property {Rewind[]} [rewinds]
 * @property {{id: string}} [parent]
 * @property {{id: string, name?: string, working?: boolean}[]} [children]
 * @property {{sandbox?: boolean, checkpoints?: boolean, worktree?: {branch?: string, origin?: string}}} [workspace]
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
 * @property {{text?: string, content?: Content[], steer?: boolean, origin?: string, key?: string}} [userMessage]
 * @property {object} [runStarted]
 * @property {object} [attemptStarted]
 * @property {{silence?: string}} [runStalled]
 * @property {{passed?: boolean, timedOut?: boolean, check?: string, output?: string}} [checkEnded]
 * @property {{until?: string, cause?: Failure}} [runWaiting]
 * @property {{cause?: Failure, refused?: boolean}} [attemptEnded]
 * @property {{status: string, cause?: Failure, stopReason?: string, files?: FileChanges, spend?: Spend}} [runEnded]
 * @property {{session?: {id: string, name?: string}, task?: string}} [childStarted]
 * @property {{id: string, status: string, cause?: Failure, final?: string}} [childEnded]
 * @property {{afterRun?: string, files?: FileChanges}} [checkpointTaken]
 * @property {{key?: string}} [commandDone]
 * @property {{name: string}} [sessionRenamed]
 * @property {{number: string, agent: string}} [executionStarted]
 * @property {{status: string}} [executionProgressed]
 * @property {{resumed?: boolean}} [executionReady]
 * @property {{reason?: string}} [executionStopped]
 * @property {{cause?: Failure}} [executionFailed]
 * @property {{agent: string}} [sessionCreated]
 * @property {{source?: string}} [sessionForked]
 * @property {{snapshot?: {config?: Settings}, dropped?: Record<string, string>}} [settingsChanged]
 * @property {{permissions?: string}} [policyChanged]
 * @property {object} [contextReset]
 * @property {{rewind: Rewind}} [rewound]
 * @property {{cwd?: string}} [workspaceReady]
 * @property {{agent: string, reason?: string}} [agentSwitched]
 * @property {{text?: string, items?: string, omitted?: string}} [handoffRecorded]
 * @property {{reason?: string, fromAgent?: string, toAgent?: string, detail?: string}} [transferRecorded]
 */

// What the Go package "render" takes and gives.

/**
 * @typedef {{markdown?: string, whole?: boolean, patch?: string, edits?: Diff[]}} Source
 * @typedef {{blocks?: MarkdownNode[], files?: FileDiff[], problem?: string}} Rendered
 * @typedef {{tag?: string, text?: string, children?: MarkdownNode[], href?: string, language?: string, align?: string, start?: number, task?: string}} MarkdownNode
 * @typedef {{mark: "+" | "-" | " " | "@", text?: string, number?: number}} DiffLine
 * @typedef {{path: string, note?: string, lines?: DiffLine[]}} FileDiff
 */

export {};
