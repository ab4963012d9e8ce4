package fakemodel

import (
	"fmt"
	"maps"
	"strconv"
)

// toolkit is the tools that one agent gives its model. Those that it lacks are nil.
type toolkit struct {
	agent string
	// introduction is the words by which its system prompt is known.
	introduction string

	read       func(path string) Reply
	plan       func(steps []Step) []Reply
	edit       func(path, oldLine, newLine string) Reply
	run        func(command string) Reply
	ask        func(question string, choices []string) Reply
	background func(command string) Reply
}

// reason is what the model says of each command, where the agent's tool takes a description or a justification.
const reason = "The task needs it."

var toolkits = []*toolkit{
	{
		agent: "claude", introduction: "Claude Agent SDK",
		read: oneValue("Read", "file_path", nil),
		plan: claudeTasks,
		edit: replace("Edit", "file_path", "old_string", "new_string", nil),
		run:  oneValue("Bash", "command", object{"description": reason}),
		ask:  questions("AskUserQuestion", object{"multiSelect": false}),

		background: oneValue("Bash", "command", object{"description": reason, "run_in_background": true}),
	},
	{
		agent: "cline", introduction: "You are Cline",
		read: func(path string) Reply { return Call("read_files", object{"files": []object{{"path": path}}}) },
		edit: patch,
		run:  func(command string) Reply { return Call("run_commands", object{"commands": []string{command}}) },
	},
	{
		agent: "codex", introduction: "You are Codex",
		read: func(path string) Reply { return Call("exec_command", object{"cmd": "cat " + path}) },
		plan: list("update_plan", "plan", "step", "", nil),
		edit: patch,
		run:  oneValue("exec_command", "cmd", object{"sandbox_permissions": "require_escalated", "justification": reason}),
		ask:  questions("request_user_input", object{"id": "choice"}),

		background: oneValue("exec_command", "cmd", object{"sandbox_permissions": "require_escalated", "justification": reason, "yield_time_ms": 250}),
	},
	{
		agent: "copilot", introduction: "You are GitHub Copilot",
		read: oneValue("view", "path", nil),
		// Its model plans in an SQL table, and the plan that it sends to its client is empty.
		edit: replace("edit", "path", "old_str", "new_str", nil),
		run:  oneValue("bash", "command", object{"description": reason}),

		background: oneValue("bash", "command", object{"description": reason, "mode": "async"}),
	},
	{
		agent: "gemini", introduction: "an interactive CLI agent",
		read: oneValue("read_file", "file_path", nil),
		// Only Gemini 2 models have a tool for a plan, and the client is told no more than the number of steps.
		edit: replace("replace", "file_path", "old_string", "new_string", object{"instruction": reason}),
		run:  oneValue("run_shell_command", "command", object{"description": reason}),

		background: oneValue("run_shell_command", "command", object{"description": reason, "is_background": true}),
	},
	{
		agent: "kilo", introduction: "You are Kilo",
		read: oneValue("read", "filePath", nil),
		plan: list("todowrite", "todos", "content", "", object{"priority": "high"}),
		edit: replace("edit", "filePath", "oldString", "newString", nil),
		run:  oneValue("bash", "command", object{"description": reason}),
		// It has a tool for questions, but passes none on to its client, so a call never ends.
	},
	{
		agent: "opencode", introduction: "You are opencode",
		read: oneValue("read", "filePath", nil),
		plan: list("todowrite", "todos", "content", "", object{"priority": "high"}),
		edit: replace("edit", "filePath", "oldString", "newString", nil),
		run:  oneValue("bash", "command", nil),
	},
	{
		agent: "qwen", introduction: "You are Qwen Code",
		read: oneValue("read_file", "file_path", nil),
		plan: list("todo_write", "todos", "content", "id", nil),
		edit: replace("edit", "file_path", "old_string", "new_string", nil),
		run:  oneValue("run_shell_command", "command", object{"description": reason, "is_background": false}),
		ask:  questions("ask_user_question", nil),

		background: oneValue("run_shell_command", "command", object{"description": reason, "is_background": true}),
	},
}

// In each of these shapes of a call, fixed is the arguments that never change.

func oneValue(tool, key string, fixed object) func(string) Reply {
	return func(value string) Reply { return Call(tool, with(fixed, object{key: value})) }
}

func replace(tool, pathKey, oldKey, newKey string, fixed object) func(path, oldLine, newLine string) Reply {
	return func(path, oldLine, newLine string) Reply {
		return Call(tool, with(fixed, object{pathKey: path, oldKey: oldLine, newKey: newLine}))
	}
}

func list(tool, listKey, textKey, idKey string, fixed object) func([]Step) []Reply {
	return func(steps []Step) []Reply {
		items := make([]object, len(steps))
		for i, step := range steps {
			items[i] = with(fixed, object{textKey: step.Text, "status": step.Status})
			if idKey != "" {
				items[i][idKey] = strconv.Itoa(i + 1)
			}
		}
		return []Reply{Call(tool, object{listKey: items})}
	}
}

func questions(tool string, fixed object) func(string, []string) Reply {
	return func(question string, choices []string) Reply {
		options := make([]object, len(choices))
		for i, choice := range choices {
			options[i] = object{"label": choice, "description": "Use " + choice + "."}
		}
		return Call(tool, object{"questions": []object{with(fixed, object{"question": question, "header": "Choice", "options": options})}})
	}
}

func patch(path, oldLine, newLine string) Reply {
	return Call("apply_patch", object{"input": fmt.Sprintf("*** Begin Patch\n*** Update File: %s\n@@\n-%s\n+%s\n*** End Patch\n", path, oldLine, newLine)})
}

func claudeTasks(steps []Step) []Reply {
	var calls []Reply
	for i, step := range steps {
		calls = append(calls, Call("TaskCreate", object{"subject": step.Text, "description": step.Text}))
		if step.Status != "pending" {
			calls = append(calls, Call("TaskUpdate", object{"taskId": strconv.Itoa(i + 1), "status": step.Status}))
		}
	}
	return calls
}

func with(fixed, args object) object {
	maps.Copy(args, fixed)
	return args
}
