// The parts of the API's messages that the page reads, as protobuf JSON gives them:
// a 64-bit number is a string, and a field that has its zero value is absent.

/**
 * @typedef {{code?: string, message?: string}} Failure
 * @typedef {{model?: string, mode?: string, options?: Record<string, string>}} Settings
 * @typedef {{text?: string, image?: {mimeType?: string}, file?: {name?: string, uri?: string}}} Content
 * @typedef {{text?: string, content?: Content}} AgentMessage
 * @typedef {{id?: string, title?: string, kind?: string, status?: string, json?: string}} ToolCall
 * @typedef {{id?: string, name?: string, kind?: string}} PermissionOption
 * @typedef {{id: string, toolCall?: ToolCall, options?: PermissionOption[], automatic?: boolean}} Request
 * @typedef {{used?: string, window?: string, cost?: number, currency?: string}} Usage
 */

/**
 * @typedef {object} SessionInfo
 * @property {string} id
 * @property {string} name
 * @property {string} agent
 * @property {string} cwd
 * @property {string} lastSeq
 * @property {string} updateTime
 * @property {string} [profile]
 * @property {string} [node]
 * @property {string} [permissions]
 * @property {Record<string, string>} [labels]
 * @property {Settings} [config]
 * @property {{status?: string, cause?: Failure}} [execution]
 * @property {{id: string, status: string}[]} [runs]
 * @property {Request[]} [requests]
 * @property {Usage} [usage]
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
 * @property {object} [otherUpdate]
 * @property {Request} [permissionRequested]
 * @property {{id: string, outcome?: string}} [permissionResolved]
 * @property {{text?: string, content?: Content[], steer?: boolean}} [userMessage]
 * @property {object} [runStarted]
 * @property {object} [attemptStarted]
 * @property {{silence?: string}} [runStalled]
 * @property {{cause?: Failure, refused?: boolean}} [attemptEnded]
 * @property {{status: string, cause?: Failure, stopReason?: string}} [runEnded]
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
 * @property {{agent: string, reason?: string}} [agentSwitched]
 * @property {{text?: string, items?: string, omitted?: string}} [handoffRecorded]
 * @property {{reason?: string, fromAgent?: string, toAgent?: string, detail?: string}} [transferRecorded]
 */

export {};
