package fakemodel

import "net/http"

// Fault is an error in a vendor's shape. The bodies imitate the vendors', and were not captured from them.
type Fault int

// The faults.
const (
	NoFault Fault = iota
	// Quota is an account that has nothing left. Unlike a rate limit, it is not worth an agent's wait.
	Quota
	// Login is a key that the vendor does not know.
	Login
	// WindowFull is a request that is too long for the model.
	WindowFull
)

func writeFault(w http.ResponseWriter, api API, fault Fault) {
	// The vendors' client libraries heed these, which saves minutes of back-off.
	w.Header().Set("X-Should-Retry", "false")
	w.Header().Set("Retry-After-Ms", "1")

	switch api {
	case Chat, Responses:
		writeOpenAIFault(w, api, fault)
	case Anthropic:
		writeAnthropicFault(w, fault)
	case Gemini:
		writeGeminiFault(w, fault)
	}
}

func writeOpenAIFault(w http.ResponseWriter, api API, fault Fault) {
	write := func(status int, kind, code, message string) {
		writeJSON(w, status, object{"error": object{"type": kind, "code": code, "message": message}})
	}
	const tooLong = "This model's maximum context length is 128000 tokens, and the messages have 131072."
	switch {
	case fault == Quota:
		// Qwen Code tries again for minutes unless it reads "will reset".
		write(http.StatusTooManyRequests, "insufficient_quota", "insufficient_quota", "You exceeded your current quota. It will reset tomorrow.")
	case fault == Login:
		write(http.StatusUnauthorized, "invalid_request_error", "invalid_api_key", "Incorrect API key provided.")
	case api == Responses:
		// This API reports a full window inside a stream that began well.
		cause := object{"code": "context_length_exceeded", "message": tooLong}
		sendTyped(w, "response.failed", object{"response": object{"id": "resp_failed", "status": "failed", "error": cause}})
	default:
		write(http.StatusBadRequest, "invalid_request_error", "context_length_exceeded", tooLong)
	}
}

func writeAnthropicFault(w http.ResponseWriter, fault Fault) {
	write := func(status int, kind, message string) {
		writeJSON(w, status, object{"type": "error", "error": object{"type": kind, "message": message}})
	}
	switch fault {
	case Quota:
		write(http.StatusBadRequest, "invalid_request_error", "Your credit balance is too low to access the Anthropic API.")
	case Login:
		write(http.StatusUnauthorized, "authentication_error", "invalid x-api-key")
	default:
		write(http.StatusBadRequest, "invalid_request_error", "prompt is too long: 204800 tokens > 200000 maximum")
	}
}

func writeGeminiFault(w http.ResponseWriter, fault Fault) {
	write := func(status int, name, message string, details ...object) {
		writeJSON(w, status, object{"error": object{"code": status, "status": name, "message": message, "details": details}})
	}
	switch fault {
	case Quota:
		// "PerDay" is how Gemini CLI knows not to wait.
		write(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "You exceeded your current quota.", object{
			"@type":      "type.googleapis.com/google.rpc.QuotaFailure",
			"violations": []object{{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}},
		})
	case Login:
		write(http.StatusUnauthorized, "UNAUTHENTICATED", "Request had invalid authentication credentials.")
	default:
		write(http.StatusBadRequest, "INVALID_ARGUMENT", "The input token count (1100000) exceeds the maximum number of tokens allowed (1048576).")
	}
}
