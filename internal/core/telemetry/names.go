package telemetry

import (
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

func statusName(status messages.RunStatus) string {
	return short(messages.RunStatus_name[int32(status)], "RUN_STATUS_")
}

func reasonName(reason messages.TransferReason) string {
	return short(messages.TransferReason_name[int32(reason)], "TRANSFER_REASON_")
}

func codeName(cause *messages.Failure) string {
	return short(messages.FailureCode_name[int32(cause.GetCode())], "FAILURE_CODE_")
}

func awaited(waiting *messages.RunWaiting) string {
	if waiting.GetUntil() == nil {
		return "children"
	}
	return "quota"
}

func short(name, prefix string) string { return strings.ToLower(strings.TrimPrefix(name, prefix)) }
