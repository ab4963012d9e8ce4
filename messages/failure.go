package messages

import "strings"

// Error returns the failure's message.
func (x *Failure) Error() string {
	if x.GetMessage() == "" {
		return x.GetCode().Error()
	}
	return x.GetMessage()
}

// Is lets [errors.Is] match a failure with its code, and a dead host's with any other such.
func (x *Failure) Is(target error) bool {
	if other, ok := target.(*Failure); ok {
		return x.GetHostDied() && other.GetHostDied()
	}
	code, ok := target.(FailureCode)
	return ok && code == x.GetCode()
}

// Error makes a code usable as the target of [errors.Is].
func (x FailureCode) Error() string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(x.String(), "FAILURE_CODE_")), "_", " ")
}
