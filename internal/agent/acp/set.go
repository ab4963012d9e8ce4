package acp

import (
	"context"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Set implements [driver.Conn].
func (c *conn) Set(ctx context.Context, nativeID string, setting driver.Setting) error {
	field, value := setting.Field, setting.Value
	var target option
	c.locked(func() {
		if s := c.sessions.open[nativeID]; s != nil && s.catalog.find(field) != nil {
			target = *s.catalog.find(field)
		}
	})

	method, params := "session/set_config_option", object{"sessionId": nativeID}
	switch {
	case target.boolean && value != "true" && value != "false":
		failure := fault.New(fault.SettingRefused, "%s refused %s %q (it offers: false, true)", c.agent.Name, field, value)
		failure.Setting = &messages.RefusedSetting{Field: field, Value: value, Offered: []string{"false", "true"}}
		return failure
	case target.boolean:
		params["configId"], params["type"], params["value"] = target.id, "boolean", value == "true"
	case target.id != "":
		params["configId"], params["value"] = target.id, value
	case field == modelField:
		method, params["modelId"] = "session/set_model", value
	case field == modeField:
		method, params["modeId"] = "session/set_mode", value
	default:
		params["configId"], params["value"] = field, value
	}

	return c.call(ctx, method, params, func(result gjson.Result) error {
		s := c.sessions.open[nativeID]
		if s == nil {
			return nil
		}
		// Success is confirmation, unless the response says otherwise.
		if !s.catalog.confirm(field, value) && (field == modelField || field == modeField) {
			s.catalog.addLegacy(field, &option{current: value, values: []string{value}})
		}
		s.catalog.merge(result)
		c.reportCatalog(nativeID, s)
		return nil
	})
}
